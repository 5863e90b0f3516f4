import { randomUUID } from "node:crypto";
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { RunRecord } from "../../protocol/runs.ts";
import type { Draft } from "../draft.ts";
import { type Handle, transact } from "../handle.ts";
import type { Ledger } from "./ledger.ts";
import { copyUpward, runEvent, runsIn } from "./records.ts";

/** Another run has the conversation. */
export class RunInProgress extends Data.TaggedError("RunInProgress")<{ readonly message: string }> {
  readonly code = "run_in_progress";
  readonly retryable = true;
}

/** A run's hold on its conversation. */
export interface Claim {
  readonly ledger: Ledger;
  /**
   * Writes the run's record, in one transaction with what `also` emits. Fails once another run has the conversation,
   * as it may after this one has seemed lost.
   */
  save(also?: (draft: Draft) => void): Effect.Effect<void, RunInProgress | StoreFailure>;
}

const HOLDER = "run:holder";

/** The runs that have worked on this conversation itself, the latest last. Refuses if one still does. */
export const earlierRuns = Effect.fnUntraced(function* (draft: Draft) {
  const { id } = draft.base.log;
  const runs = runsIn(yield* draft.entriesOf("run_updated"), Date.now()).filter((run) => run.conversationId === id);
  const running = runs.find(({ status }) => status === "running");
  if (!running) return runs.sort((a: RunRecord, b: RunRecord) => a.lastActivity - b.lastActivity);
  const message = `Run "${running.runId}" is at work on conversation "${id}". Wait for it, or use another conversation`;
  return yield* new RunInProgress({ message });
});

/** Takes the conversation for a run, once the draft commits. */
export function claim(handle: Handle, draft: Draft, ledger: Ledger): Claim {
  const { store, log } = handle.journal;
  const token = randomUUID();
  draft.emit({ type: "marked", mark: HOLDER, data: token }, runEvent(ledger));

  const write = Effect.fnUntraced(function* (next: Draft, also?: (draft: Draft) => void) {
    const [holder] = yield* store.marks(log, [HOLDER]);
    if (holder?.entry.event.type !== "marked" || holder.entry.event.data !== token) {
      const message = `Run "${ledger.record.runId}" seemed lost, and another has taken over conversation "${log.id}"`;
      return yield* new RunInProgress({ message });
    }
    also?.(next);
    next.emit(runEvent(ledger));
  });
  return {
    ledger,
    save: (also) =>
      Effect.andThen(
        transact(handle, (next) => write(next, also)),
        copyUpward(handle, ledger),
      ),
  };
}
