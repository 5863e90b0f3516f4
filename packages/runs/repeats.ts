/**
 * A child that is given its last task again repeats its answer, so that a call which broke off can be made again at no
 * cost. But once that answer has been used, the task is asked anew: the world may have changed.
 */
import * as Effect from "effect/Effect";
import { runsIn } from "../engine/ledger/records.ts";
import type { Transaction } from "../engine/log/transaction.ts";
import type { Entry } from "../protocol/events.ts";

const childIn = ({ event }: Entry): string | undefined => (event.type === "child_started" ? event.runId : undefined);

/** Whether the tool call that was under way at `seq` has returned or still runs, with all its children complete. */
const wentWell = Effect.fnUntraced(function* (tx: Transaction, entries: readonly Entry[], seq: number) {
  const { store, log } = tx.base;
  const [before] = yield* store.read(log, { types: ["message"], through: seq, newestFirst: true, limit: 1 });
  const [result] = yield* store.read(log, { types: ["message"], after: seq, limit: 1 });
  if (result?.event.type === "message" && (result.event.origin !== "host" || result.event.failed)) return false;
  const during = entries.filter((entry) => entry.seq > (before?.seq ?? 0) && entry.seq < (result?.seq ?? Infinity));
  const children = new Set(during.map(childIn));
  return runsIn(during, tx.now).every(({ runId, status }) => status === "completed" || !children.has(runId));
});

/** Those of these child runs whose last answer was given to a call that went well. */
export const answeredAmong = Effect.fnUntraced(function* (tx: Transaction, runIds: readonly string[]) {
  const entries = runIds.length > 0 ? yield* tx.entriesOf("child_started", "run_updated") : [];
  return yield* Effect.filter(runIds, (runId) => {
    const start = entries.findLast((entry) => childIn(entry) === runId);
    return start ? wentWell(tx, entries, start.seq) : Effect.succeed(false);
  });
});
