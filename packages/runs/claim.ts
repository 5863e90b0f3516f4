import { randomUUID } from "node:crypto";
import * as Effect from "effect/Effect";
import { type Handle, transact } from "../engine/handle.ts";
import type { Ledger } from "../engine/ledger/ledger.ts";
import { copyUpward, runEvent, runsIn } from "../engine/ledger/records.ts";
import type { Transaction } from "../engine/log/transaction.ts";
import { RunInProgress, type StoreFailure } from "../protocol/errors.ts";

/** A run's hold on its conversation. */
export interface Claim {
  readonly ledger: Ledger;
  /** Fails if another run has taken the conversation, which it may do when this one's lease has lapsed. */
  readonly stillHeld: Effect.Effect<void, RunInProgress | StoreFailure>;
  /** Writes the run's record, in one transaction with what `also` emits, if the conversation is still held. */
  save(also?: (tx: Transaction) => void): Effect.Effect<void, RunInProgress | StoreFailure>;
}

/** The runs that have worked on this conversation itself, the latest last. Refuses if one still does. */
export const earlierRuns = Effect.fnUntraced(function* (tx: Transaction) {
  const { id } = tx.base.log;
  const runs = runsIn(yield* tx.entriesOf("run_updated"), tx.now).filter((run) => run.conversationId === id);
  const running = runs.find(({ status }) => status === "running");
  if (!running) return runs.sort((a, b) => a.lastActivity - b.lastActivity);
  const message = `Run "${running.runId}" is at work on conversation "${id}". Wait for it, or use another conversation`;
  return yield* new RunInProgress({ message });
});

/** Takes the conversation for a run that answers the message `request`, once the transaction commits. */
export function claim(handle: Handle, tx: Transaction, ledger: Ledger, request: number): Claim {
  const { store, log } = handle.journal;
  const token = randomUUID();
  tx.emit({ type: "run_claimed", token, runId: ledger.record.runId, request }, runEvent(ledger));

  const newestClaim = store.read(log, { types: ["run_claimed"], newestFirst: true, limit: 1 });
  const stillHeld = Effect.flatMap(newestClaim, ([newest]) => {
    if (newest?.event.type === "run_claimed" && newest.event.token === token) return Effect.void;
    const message = `Run "${ledger.record.runId}" seemed lost, and another has taken over conversation "${log.id}"`;
    return Effect.fail(new RunInProgress({ message }));
  });
  const save: Claim["save"] = (also) =>
    transact(handle, (next) =>
      Effect.map(stillHeld, () => {
        also?.(next);
        next.emit(runEvent(ledger));
      }),
    ).pipe(Effect.andThen(copyUpward(handle, ledger)));
  return { ledger, stillHeld, save };
}
