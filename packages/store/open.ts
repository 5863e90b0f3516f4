import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import { StoreFailure } from "../protocol/errors.ts";
import type { Entry } from "../protocol/events.ts";
import type { Database, Query } from "./database.ts";
import { appendEvents, copyEvents, findMarks, pickEvents, readEvents, readSnapshot, saveSnapshot } from "./events.ts";
import { addLog, findLog, listLogs, lockLog, removeLog } from "./logs.ts";
import { EVENTS_PER_BATCH, indexBacklog } from "./search/indexing.ts";
import { search } from "./search/search.ts";
import { openSqlite } from "./sqlite.ts";
import type { Log, Store } from "./store.ts";
import { turnsOn } from "./turns.ts";

function storeOn(database: Database): Store {
  const { read, write } = database;
  const turns = turnsOn(database);

  const writeNow = <A>(query: (now: number) => Query<A>): Effect.Effect<A, StoreFailure> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => write(() => query(now)));

  /** Indexing never fails a call: the events are safe without it, and a search makes up in memory for what it lacks. */
  const index = (log: Log, batches?: number): Effect.Effect<void> =>
    Effect.ignore(indexBacklog(database, log, batches));

  /** Only a write that fills a batch indexes. It does one batch more than it filled, to work off any backlog. */
  function indexAfter(log: Log, entries: readonly Entry[]): Effect.Effect<void> {
    const filled = entries.filter(({ seq }) => seq % EVENTS_PER_BATCH === 0).length;
    return filled === 0 ? Effect.void : index(log, filled + 1);
  }

  const scrub = Effect.mapError(database.scrub, ({ code, message, cause }) => {
    const outcome = "The conversation is deleted, but traces of it may remain until the next delete";
    return new StoreFailure({ code, message: `${message}. ${outcome}`, cause });
  });

  return {
    find: (address) => read(() => findLog(address)),
    create: (address, format, entries = []) =>
      writeNow(function* (now) {
        const log = yield* addLog(address, format, now);
        if (log) yield* appendEvents(log, entries);
        return log;
      }).pipe(Effect.tap((log) => (log ? indexAfter(log, entries) : Effect.void))),
    fork: (source, seq, address) =>
      writeNow(function* (now) {
        yield* lockLog(database, source);
        const log = yield* addLog(address, source.format, now);
        if (log) yield* copyEvents(source, seq, log);
        return log;
      }),
    list: (namespace) => read(() => listLogs(namespace)),
    delete: (...logs) =>
      write(function* () {
        for (const log of logs) yield* removeLog(database, log);
      }).pipe(Effect.andThen(scrub)),

    read: (log, span) => read(() => readEvents(log, span)),
    pick: (log, seqs) => read(() => pickEvents(log, seqs)),
    commit: (log, entries, snapshot) =>
      turns
        .write(log, function* () {
          const appended = yield* appendEvents(log, entries);
          if (appended && snapshot) yield* saveSnapshot(log, snapshot);
          return appended;
        })
        .pipe(Effect.tap((appended) => (appended ? indexAfter(log, entries) : Effect.void))),
    inTurn: turns.inTurn,
    snapshot: (log) => read(() => readSnapshot(log)),

    marks: (within, names, limit = 1) => read(() => findMarks(within, names, limit)),
    search: (log, query, options) =>
      index(log).pipe(Effect.andThen(read(() => search(database.terms, log, query, options)))),
    close: database.close,
  };
}

function refusingWrites(database: Database): Database {
  const message = `${database.name}: the store was opened read-only`;
  return { ...database, write: () => Effect.fail(new StoreFailure({ code: "store_read_only", message })) };
}

/** `db` is a `postgres://` or `postgresql://` URL, `:memory:`, or the path of a SQLite file. */
export function openStore(
  db: string,
  { readOnly = false }: { readonly readOnly?: boolean } = {},
): Effect.Effect<Store, StoreFailure> {
  const scheme = /^([a-z][\w+.:-]+):\/\//i.exec(db)?.[1];
  // Taken for a path, such a URL would be printed with its password.
  if (scheme && !/^postgres(ql)?$/i.test(scheme)) {
    const message = `Cannot open a ${scheme} URL. Give a postgres:// URL, or the path of a SQLite file`;
    return Effect.fail(new StoreFailure({ code: "store_unavailable", message }));
  }
  const opening = scheme
    ? Effect.flatMap(
        Effect.promise(() => import("./postgres.ts")),
        ({ openPostgres }) => openPostgres(db, readOnly),
      )
    : openSqlite(db, readOnly);
  return Effect.map(opening, (database) => storeOn(readOnly ? refusingWrites(database) : database));
}
