import { Validator } from "@cfworker/json-schema";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Result from "effect/Result";
import { klona } from "klona/json";
import { oneLine } from "../core/slice.ts";
import type { Texts } from "../core/texts.ts";
import { withGuard } from "../core/tools.ts";
import { transact } from "../engine/handle.ts";
import { LimitReached } from "../engine/ledger/ledger.ts";
import { silenceOf } from "../engine/model/watch.ts";
import { append } from "../engine/step/append.ts";
import { openCalls } from "../engine/step/calls.ts";
import type { Call } from "../protocol/content.ts";
import type { JsonObject } from "../protocol/json.ts";
import { parseObject } from "../providers/stream/parse.ts";
import { Halted, messageOf } from "./endings.ts";
import type { ToolContext } from "./options.ts";
import type { Run } from "./run.ts";

const IDLE_TIMEOUT_MS = 10 * 60_000;
const LONGEST_PROBLEM = 600;

interface Outcome {
  readonly text: string;
  readonly failed: boolean;
}

const failure = (text: string): Outcome => ({ text, failed: true });

/** JSON would throw for a bigint, leave out an error's message, and give `{}` for a map or a set. */
function asJson(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Error) return { ...value, message: value.message };
  return value instanceof Map || value instanceof Set ? [...value] : value;
}

/** Never throws: the tool has run, and a model that is told otherwise would run it again. */
function resultText(texts: Texts, value: unknown): string {
  if (typeof value === "string") return value;
  return Result.getOrElse(
    Result.try(() => JSON.stringify(value, asJson) ?? ""),
    (thrown) => texts.resultNotShown(messageOf(thrown)),
  );
}

/** Runs a tool until it ends or falls silent. Children that it leaves behind are cancelled. */
const supervised = Effect.fnUntraced(function* (run: Run, call: Call, execute: (context: ToolContext) => unknown) {
  const { ledger, options, handle } = run;
  const idleMs = options.model.idleTimeoutMs ?? IDLE_TIMEOUT_MS;
  const scope = yield* Effect.scope;
  const state = { heardAt: ledger.now(), batches: 0, over: false };
  const hear = (batches = 0): void => {
    if (state.over) return;
    state.heardAt = ledger.now();
    state.batches += batches;
    ledger.update({ waitingFor: `${state.batches > 0 ? "children of tool" : "tool"}: ${call.name}` });
  };
  yield* Effect.addFinalizer(() => Effect.sync(() => Object.assign(state, { over: true })));

  const runChildren: ToolContext["runChildren"] = (children) => {
    hear(1);
    const records = Effect.runPromise(Effect.flatMap(Effect.forkIn(run.runChildren(children), scope), Fiber.join));
    const ended = (): void => hear(-1);
    records.then(ended, ended);
    return records;
  };

  // Children have idle limits of their own, so waiting for them is not silence.
  const silence = Effect.gen(function* () {
    yield* silenceOf(idleMs, () => (state.batches > 0 ? 0 : ledger.now() - state.heardAt));
    const message = `The tool ${call.name} was silent for ${idleMs} ms (idleTimeoutMs)`;
    return yield* new Halted({ code: "idle_timeout", message });
  });

  const runEffect = Effect.runPromiseWith(yield* Effect.context());
  const outcome = Effect.promise(async (signal): Promise<Outcome> => {
    try {
      const { runId } = ledger.record;
      const given = await execute({ signal, runId, callId: call.id, activity: () => hear(), runChildren });
      const value = Effect.isEffect(given) ? await runEffect(given as Effect.Effect<unknown>, { signal }) : given;
      return { text: resultText(handle.settings.texts, value), failed: false };
    } catch (thrown) {
      return failure(handle.settings.texts.toolFailed(messageOf(thrown)));
    }
  });
  hear();
  return yield* Effect.raceFirst(silence, outcome);
}, Effect.scoped);

/** What is wrong with the arguments, if anything. Throws if the schema is at fault, as by a `$ref` to nothing. */
function mismatch(parameters: JsonObject, args: JsonObject): string | undefined {
  // The validator writes on the schema that it is given.
  const { errors } = new Validator(klona(parameters), "2020-12").validate(args);
  const problems = errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
  return errors.length > 0 ? oneLine(problems.join(" "), LONGEST_PROBLEM) : undefined;
}

function outcomeOf(run: Run, call: Call): Effect.Effect<Outcome, Halted> {
  const { texts } = run.handle.settings;
  const { tools = [] } = run.options;
  const tool = tools.find(({ name }) => name === call.name);
  const names = tools.map(({ name }) => name);
  if (!tool) return Effect.succeed(failure(texts.unknownTool(call.name, names)));
  const args = parseObject(call.arguments.trim() || "{}");
  if (!args) return Effect.succeed(failure(texts.argumentsNotJson));
  const isGuarded = run.handle.guardedTools.includes(tool.name);
  const checked = Result.try(() => mismatch(isGuarded ? withGuard(texts, tool.parameters) : tool.parameters, args));
  if (Result.isFailure(checked)) return Effect.succeed(failure(texts.toolFailed(messageOf(checked.failure))));
  if (checked.success) return Effect.succeed(failure(texts.argumentsMismatch(checked.success)));
  return supervised(run, call, (context) => tool.execute(args, context));
}

/** Runs the open calls in order, and stores each result at once. `unstarted` holds the calls that have yet to begin. */
export const runTools = Effect.fnUntraced(function* (run: Run, unstarted: Call[]) {
  const { handle, ledger } = run;
  const store = (call: Call, { text, failed }: Outcome) =>
    append(handle, [handle.format.result(call.id, text, failed, call.name)], undefined, { failed });
  const calls = yield* transact(handle, (tx) => Effect.sync(() => openCalls(tx)));
  unstarted.push(...calls);
  for (const call of calls) {
    const { toolCalls } = ledger.record;
    if (toolCalls === ledger.limits.maxToolCalls) {
      const message = `It asked for more tool calls than the ${toolCalls} allowed`;
      return yield* new LimitReached({ code: "agent_tool_call_limit_exceeded", message });
    }
    // A tool that blocks the thread keeps the deadline's timer from firing.
    if (ledger.now() >= (run.workUntil ?? Number.POSITIVE_INFINITY)) return yield* Effect.never;
    ledger.update({ toolCalls: toolCalls + 1, waitingFor: `tool: ${call.name}` });
    yield* run.save();
    unstarted.shift();
    const outcome = yield* outcomeOf(run, call);
    ledger.update({ waitingFor: "context" });
    yield* Effect.catchTag(store(call, outcome), "InvalidInput", ({ problem }) =>
      store(call, failure(handle.settings.texts.toolFailed(problem))),
    );
  }
});
