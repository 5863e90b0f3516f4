import * as Effect from "effect/Effect";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Entry, Event } from "../../protocol/events.ts";
import type { RunRecord } from "../../protocol/runs.ts";
import { type Handle, transact } from "../handle.ts";
import type { ModelFailure } from "../model/model.ts";
import type { Ledger } from "./ledger.ts";

const HEARTBEAT_MS = 10_000;
/** A run that has missed this many heartbeats is lost. */
const MISSED_BEATS = 3;

const write = (handle: Handle, event: () => Event): Effect.Effect<void, StoreFailure> =>
  transact(handle, (draft) => Effect.sync(() => draft.emit(event())));

export const saveRun = (handle: Handle, ledger: Ledger): Effect.Effect<void, StoreFailure> =>
  write(handle, () => ({
    type: "run_updated",
    run: { ...ledger.record, aliveUntil: Date.now() + HEARTBEAT_MS * MISSED_BEATS },
  }));

/** Keeps a run's record fresh in the log while `work` runs. `work` sets the final status, unless it is interrupted. */
export const recorded = <A, E>(handle: Handle, ledger: Ledger, work: Effect.Effect<A, E>) =>
  Effect.gen(function* () {
    yield* saveRun(handle, ledger);
    const heartbeat = Effect.forever(Effect.delay(saveRun(handle, ledger), HEARTBEAT_MS));
    const cancel = Effect.suspend(() => {
      ledger.update({ status: "cancelled", reason: "cancelled", waitingFor: undefined });
      return Effect.ignore(saveRun(handle, ledger));
    });
    const result = yield* Effect.onInterrupt(Effect.raceFirst(work, heartbeat), () => cancel);
    ledger.update({ waitingFor: undefined });
    yield* saveRun(handle, ledger);
    return result;
  });

/** Keeps a failed request for diagnosis. */
export const keepFailure = (handle: Handle, { code, message, request }: ModelFailure, run?: Ledger) =>
  write(handle, () => ({ type: "call_failed", runId: run?.record.runId, code, message, request: request.body }));

/** Each run's latest record, in the order that they started. */
export function runsIn(entries: readonly Entry[], now: number): RunRecord[] {
  const latest = new Map(
    entries.flatMap(({ event }) => (event.type === "run_updated" ? [[event.run.runId, event.run]] : [])),
  );
  return [...latest.values()].map((run) =>
    run.status === "running" && run.aliveUntil < now
      ? { ...run, status: "lost", reason: "process_died", waitingFor: undefined }
      : run,
  );
}
