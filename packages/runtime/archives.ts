import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { apply } from "../core/apply.ts";
import { eventsInReach } from "../core/scene.ts";
import { BrokenLog, initialState } from "../core/state.ts";
import { Archive, PROTOCOL_VERSION } from "../protocol/archive.ts";
import { check } from "../protocol/check.ts";
import { InvalidInput, type StoreFailure } from "../protocol/errors.ts";
import type { Entry } from "../protocol/events.ts";
import { seqOf } from "../protocol/ids.ts";
import { objectIn } from "../protocol/json.ts";
import type { Format, StoredFormatName } from "../wire/format.ts";
import { formats } from "../wire/formats.ts";
import { unknownId } from "./commands.ts";
import type { Handle } from "./handle.ts";
import { StoredFormatSchema } from "./options.ts";
import { entriesOf } from "./queries.ts";

/** A reply's calls to the engine, with their effects, span no more events than this. */
const LONGEST_ROUND = 1000;

export function exportArchive(handle: Handle): Effect.Effect<Archive, StoreFailure> {
  const { id, format } = handle.journal.log;
  return Effect.map(entriesOf(handle), (entries) => ({ casement: PROTOCOL_VERSION, id, format, entries }));
}

/** Replays the entries, so that an archive which would not open is never stored. */
function checkLog(format: Format, entries: readonly Entry[]): Result.Result<void, InvalidInput> {
  let state = initialState;
  for (const [at, { seq, event }] of entries.entries()) {
    const place = `archive.entries[${at}]`;
    if (seq !== at + 1) return Result.fail(new InvalidInput({ place, problem: `Expected seq ${at + 1}, got ${seq}` }));
    const checked = Result.all("raw" in event ? event.raw.map((item) => format.check(item, place)) : []);
    if (Result.isFailure(checked)) return Result.fail(checked.failure);
    try {
      state = apply(state, event);
    } catch (error) {
      if (!(error instanceof BrokenLog)) throw error;
      return Result.fail(new InvalidInput({ place, problem: `The log is damaged: ${error.message}` }));
    }
  }
  const missing = state.windows.flatMap((window) => eventsInReach(state, window)).find((seq) => !entries[seq - 1]);
  if (missing === undefined) return Result.void;
  return Result.fail(
    new InvalidInput({ place: "archive", problem: `A view names event ${missing}, which is missing` }),
  );
}

export const checkArchive = (input: unknown): Result.Result<Archive & { format: StoredFormatName }, InvalidInput> =>
  Result.gen(function* () {
    const version = objectIn(input).casement;
    if (typeof version === "number" && version > PROTOCOL_VERSION) {
      const problem = `It has format version ${version}, and this Casement reads up to version ${PROTOCOL_VERSION}`;
      return yield* Result.fail(new InvalidInput({ place: "archive", problem }));
    }
    const archive = yield* check(Archive, input, "archive");
    const format = yield* check(StoredFormatSchema, archive.format, "archive.format");
    yield* checkLog(formats[format], archive.entries);
    return { ...archive, format };
  });

/** Where a fork at this message ends: with the message, or with the engine's last answer to its calls. */
export const forkPoint = Effect.fnUntraced(function* (handle: Handle, id: string) {
  const { store, log } = handle.journal;
  const seq = seqOf(id) ?? 0;
  const [first, ...rest] = yield* store.read(log, { after: Math.max(0, seq - 1), limit: LONGEST_ROUND });
  if (first?.seq !== seq || first.event.type !== "message") yield* unknownId(handle, id);
  let end = seq;
  for (const { seq, event } of rest) {
    if (event.type !== "message") continue;
    if (event.origin === "host" || event.outcome?.code === "interrupted") break;
    end = seq;
  }
  return end;
});
