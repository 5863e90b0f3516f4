import * as Effect from "effect/Effect";
import pg from "pg";
import { StoreFailure, type StoreFailureCode } from "../protocol/errors.ts";
import { type Database, insert, type Query, QueryFault, type Statement, sql, type TermIndex } from "./database.ts";
import { checkVersion, FORMAT_VERSION, ordinal, position, range, tables } from "./tables.ts";

const SCHEMA = `
  ${tables({ serial: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", integer: "BIGINT" })}
  CREATE TABLE casement_terms (position BIGINT PRIMARY KEY, terms TSVECTOR NOT NULL);
  CREATE INDEX casement_terms_inverted ON casement_terms USING gin (terms) WITH (gin_pending_list_limit = 256);
  CREATE TABLE casement_format (version BIGINT NOT NULL);
  INSERT INTO casement_format VALUES (${FORMAT_VERSION});
`;

/** Literals bypass the server's own parser. Each term carries its log, so a look-up meets no other log's rows. */
const lexemes = (log: number, terms: readonly string[]): string[] => terms.map((term) => `'${log}:${term}'`);

const terms: TermIndex = {
  add: (log, chunks) =>
    insert(
      "casement_terms",
      chunks.map(({ number, terms }) => [position(log, number), lexemes(log, terms).join(" ")]),
    ),
  // One round trip, with a subquery for each set: a common term and a rare one need different plans.
  *holding(log, sets, through, limit) {
    const newest = `to_json(ARRAY(
      SELECT ${ordinal()} FROM casement_terms WHERE terms @@ ?::tsquery AND position BETWEEN ? AND ?
      ORDER BY position DESC LIMIT ?
    ))`;
    const [row] = yield* sql<{ found: number[][] }>(
      `SELECT json_build_array(${sets.map(() => newest).join(", ")}) AS found`,
      ...sets.flatMap((terms) => [lexemes(log, terms).join(" & "), ...range(log, 1, through), limit]),
    );
    return row?.found ?? [];
  },
  *remove(log) {
    yield* sql("DELETE FROM casement_terms WHERE position BETWEEN ? AND ?", ...range(log));
  },
};

/** By SQLSTATE. */
const CAUSES: readonly (readonly [RegExp, StoreFailureCode])[] = [
  [/^(40001|40P01|55P03|53300)/, "store_busy"],
  [/^(25006|42501)/, "store_read_only"],
  [/^(XX00[12]|42P01|42P07|42703)/, "store_corrupt"],
  [/^53100/, "store_full"],
];

/** The URL without its credentials, which may also be in its query. */
function nameOf(url: string): string {
  const parsed = URL.parse(url);
  // An "@" further on means that an unescaped password was read as something else.
  const isClear = parsed !== null && !`${parsed.pathname}${parsed.search}${parsed.hash}`.includes("@");
  return isClear ? `${parsed.protocol}//${parsed.host}${parsed.pathname}` : "PostgreSQL";
}

/** The driver's error is not kept as the cause, since it can hold the client and so the password. */
function failure(url: string, cause: unknown): StoreFailure {
  const { code: reported = "", message } = cause as NodeJS.ErrnoException;
  const [, code = "store_unavailable"] = CAUSES.find(([pattern]) => pattern.test(reported)) ?? [];
  return new StoreFailure({
    code: cause instanceof QueryFault ? cause.code : code,
    message: `${nameOf(url)}: ${message || reported}`,
  });
}

function numbered({ text, values }: Statement): pg.QueryConfig {
  let count = 0;
  return { text: text.replaceAll("?", () => `$${++count}`), values: [...values] };
}

async function run<A>(client: pg.PoolClient, query: Query<A>): Promise<A> {
  let step = query.next();
  while (!step.done) step = query.next((await client.query(numbered(step.value))).rows);
  return step.value;
}

/** Settings are made for the transaction, not the session, so that they hold behind a pooler too. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL lock_timeout = '2min';
  SET LOCAL idle_in_transaction_session_timeout = '1min';
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;

function* transaction<A>(query: Query<A>): Query<A> {
  yield* sql(BEGIN);
  const result = yield* query;
  yield* sql("COMMIT");
  return result;
}

/** Whether the tables are there. Throws if they are of a newer version. */
function* hasTables(): Query<boolean> {
  const found = yield* sql(
    "SELECT 1 FROM pg_tables WHERE tablename = 'casement_format' AND schemaname = ANY (current_schemas(false))",
  );
  if (found.length === 0) return false;
  for (const { version } of yield* sql<{ version: number }>("SELECT version FROM casement_format")) {
    checkVersion(version);
  }
  return true;
}

function* ensureTables(readOnly: boolean): Query<void> {
  if (yield* hasTables()) return;
  if (readOnly) throw new QueryFault("store_unavailable", "the database holds no store");
  yield* sql(`${BEGIN}; SELECT pg_advisory_xact_lock(hashtext('casement'))`);
  if (!(yield* hasTables())) yield* sql(SCHEMA);
  yield* sql("COMMIT");
}

const ignore = (): void => {};

function database(url: string): Database {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    types,
    connectionTimeoutMillis: 30_000,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // A dropped connection fails its own query and leaves the pool. Unheard, its error event would end the process.
  pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  const running = new Set<Promise<unknown>>();
  let closed: Promise<void> | undefined;

  async function borrow<A>(query: Query<A>): Promise<A> {
    const client = await pool.connect();
    try {
      const result = await run(client, query);
      client.release();
      return result;
    } catch (error) {
      await client.query("ROLLBACK").then(() => client.release(), client.release);
      throw error;
    }
  }

  const perform = <A>(query: () => Query<A>): Effect.Effect<A, StoreFailure> =>
    Effect.tryPromise({
      try: async () => {
        if (closed) throw new QueryFault("store_closed", "the store is closed");
        const work = borrow(query());
        running.add(work);
        return work.finally(() => running.delete(work));
      },
      catch: (cause) => failure(url, cause),
    });

  return {
    name: nameOf(url),
    read: perform,
    // An interrupted caller would not know whether its write was committed.
    write: (query) => Effect.uninterruptible(perform(() => transaction(query()))),
    forUpdate: "FOR UPDATE",
    terms,
    scrub: perform(function* () {
      yield* sql(
        "VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) casement_logs, casement_events, casement_snapshots, casement_terms",
      );
    }),
    close: Effect.promise(() => {
      // The pool would leave those that still wait for a connection waiting for ever.
      closed ??= Promise.allSettled(running).then(() => pool.end());
      return closed;
    }),
  };
}

export function openPostgres(url: string, readOnly: boolean): Effect.Effect<Database, StoreFailure> {
  return Effect.suspend(() => {
    const opened = database(url);
    return opened
      .read(() => ensureTables(readOnly))
      .pipe(
        Effect.onError(() => opened.close),
        Effect.as(opened),
      );
  });
}
