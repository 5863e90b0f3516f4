import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import type { Usage } from "../../protocol/content.ts";
import type { RunLimits, RunRecord } from "../../protocol/runs.ts";

export type LimitCode =
  | "agent_run_token_limit_exceeded"
  | "agent_call_tree_token_limit_exceeded"
  | "agent_loop_step_limit_exceeded"
  | "agent_tool_call_limit_exceeded";

/** The next step would have passed one of a run's limits, and was not taken. */
export class LimitReached extends Data.TaggedError("LimitReached")<{
  readonly code: LimitCode;
  readonly message: string;
}> {
  readonly retryable = false;
}

/** A reply with less room than this would only be cut off. */
const LEAST_OUTPUT = 64;

/** What a run has spent, and may still spend. Tokens count toward every run above it too. */
export class Ledger {
  record: RunRecord;
  readonly limits: RunLimits;
  readonly parent: Ledger | undefined;
  /** In epoch milliseconds. Never later than the parent's. */
  readonly deadline: number | undefined;
  /** Held for calls in flight in this run and those under it, so that runs side by side cannot overspend together. */
  #reserved = 0;

  constructor(
    start: Pick<RunRecord, "runId" | "role"> & Partial<RunRecord>,
    limits: RunLimits,
    parent?: Ledger,
    deadline?: number,
  ) {
    const counts = { steps: 0, toolCalls: 0, selfTokens: 0, treeTokens: 0, inputTokens: 0, cachedTokens: 0 };
    const times = { lastActivity: Date.now(), aliveUntil: 0 };
    this.record = { ...counts, ...times, attempt: 1, status: "running", parentRunId: parent?.record.runId, ...start };
    this.limits = limits;
    this.parent = parent;
    this.deadline = parent?.deadline === undefined ? deadline : Math.min(parent.deadline, deadline ?? parent.deadline);
  }

  update(change: Partial<RunRecord>): void {
    this.record = { ...this.record, ...change, lastActivity: Date.now() };
  }

  #lineage(): Ledger[] {
    return this.parent ? [this, ...this.parent.#lineage()] : [this];
  }

  /** The tokens left under the tightest limit, and that limit's name. */
  room(): { tokens: number; code: LimitCode } {
    const left = (limit: number | undefined, spent: number): number => (limit ?? Number.POSITIVE_INFINITY) - spent;
    const own = left(this.limits.maxRunTokens, this.record.selfTokens);
    const trees = this.#lineage().map((run) =>
      left(run.limits.maxCallTreeTokens, run.record.treeTokens + run.#reserved),
    );
    const tree = Math.min(...trees);
    return own <= tree
      ? { tokens: own, code: "agent_run_token_limit_exceeded" }
      : { tokens: tree, code: "agent_call_tree_token_limit_exceeded" };
  }

  /**
   * One model call as a step of the run, if the limits leave room for it. `call` gets the most output that it may ask
   * for. `usageOf` says what a reply or a failure spent; where it cannot, the input's size is charged.
   */
  step<A, E>(
    size: { readonly input: number; readonly output: number },
    call: (maxOutputTokens: number) => Effect.Effect<A, E>,
    usageOf: (outcome: A | E) => Usage | undefined,
  ): Effect.Effect<A, E | LimitReached> {
    return Effect.suspend((): Effect.Effect<A, E | LimitReached> => {
      const { steps } = this.record;
      if (steps >= (this.limits.maxLoopSteps ?? Number.POSITIVE_INFINITY)) {
        return Effect.fail(
          new LimitReached({ code: "agent_loop_step_limit_exceeded", message: `It took ${steps} steps` }),
        );
      }
      const { tokens, code } = this.room();
      const output = Math.min(size.output, tokens - size.input);
      if (output < Math.min(size.output, LEAST_OUTPUT)) {
        const message = `The next request has ${size.input} tokens, and ${Math.max(0, tokens)} are left`;
        return Effect.fail(new LimitReached({ code, message }));
      }
      let usage: Usage | undefined;
      const note = (outcome: A | E): Effect.Effect<void> =>
        Effect.sync(() => {
          usage = usageOf(outcome);
        });
      this.#reserve(size.input + output);
      this.update({ steps: steps + 1 });
      const settle = Effect.sync(() => {
        this.#reserve(-(size.input + output));
        this.#spend(usage ?? { input: size.input, cached: 0, output: 0, reasoning: 0 });
      });
      return call(output).pipe(Effect.tap(note), Effect.tapError(note), Effect.ensuring(settle));
    });
  }

  #reserve(tokens: number): void {
    for (const run of this.#lineage()) run.#reserved += tokens;
  }

  #spend({ input, cached, output }: Usage): void {
    const { selfTokens, inputTokens, cachedTokens } = this.record;
    this.update({
      selfTokens: selfTokens + input + output,
      inputTokens: inputTokens + input,
      cachedTokens: cachedTokens + cached,
    });
    for (const run of this.#lineage()) run.update({ treeTokens: run.record.treeTokens + input + output });
  }
}
