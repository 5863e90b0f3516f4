import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import type { StoreFailure } from "../protocol/errors.ts";
import type { Database } from "./database.ts";
import { appendEvents, copyEvents, findMarks, pickEvents, readEvents, readSnapshot, saveSnapshot } from "./events.ts";
import { addLog, findLog, listLogs, lockLog, removeLog } from "./logs.ts";
import { openSqlite } from "./sqlite.ts";
import type { Store } from "./store.ts";

function storeOn(database: Database): Store {
  return {
    find: (address) => database.read(() => findLog(address)),
    create: (address, format, entries = []) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) =>
        database.write(function* () {
          const log = yield* addLog(address, format, now);
          if (log) yield* appendEvents(log, entries);
          return log;
        }),
      ),
    fork: (source, seq, address) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) =>
        database.write(function* () {
          yield* lockLog(database, source);
          const log = yield* addLog(address, source.format, now);
          if (log) yield* copyEvents(source, seq, log);
          return log;
        }),
      ),
    list: (namespace) => database.read(() => listLogs(namespace)),
    delete: (log) =>
      Effect.andThen(
        database.write(() => removeLog(database, log)),
        database.scrub,
      ),

    read: (log, span) => database.read(() => readEvents(log, span)),
    pick: (log, seqs) => database.read(() => pickEvents(log, seqs)),
    commit: (log, entries, snapshot) =>
      database.write(function* () {
        yield* lockLog(database, log);
        const appended = yield* appendEvents(log, entries);
        if (appended && snapshot) yield* saveSnapshot(log, snapshot);
        return appended;
      }),
    snapshot: (log) => database.read(() => readSnapshot(log)),

    marks: (within, names, limit = 1) => database.read(() => findMarks(within, names, limit)),
    search: () => Effect.die("Search is not built"),
    close: database.close,
  };
}

export const openStore = (
  db: string,
  { readOnly = false }: { readonly readOnly?: boolean } = {},
): Effect.Effect<Store, StoreFailure> => Effect.map(openSqlite(db, readOnly), storeOn);
