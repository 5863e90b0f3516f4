import type * as Effect from "effect/Effect";
import type { StoreFailure, StoreFailureCode } from "../protocol/errors.ts";

export type Value = string | number | bigint | null;

export interface Statement {
  /** SQL with a `?` for each value. */
  readonly text: string;
  readonly values: readonly Value[];
}

/**
 * Work that yields statements and is handed their rows. It is written once for both databases: SQLite runs it to its
 * end in one go, so nothing else gets into its transaction, and PostgreSQL awaits each statement.
 */
export type Query<A> = Generator<Statement, A, unknown[]>;

export function* sql<Row = never>(text: string, ...values: readonly Value[]): Query<Row[]> {
  return (yield { text, values }) as Row[];
}

export const placeholders = (count: number): string => Array(count).fill("?").join(", ");

const ROWS_PER_INSERT = 32;

export function* insert(into: string, rows: readonly (readonly Value[])[]): Query<void> {
  for (let from = 0; from < rows.length; from += ROWS_PER_INSERT) {
    const some = rows.slice(from, from + ROWS_PER_INSERT);
    const tuples = some.map((row) => `(${placeholders(row.length)})`);
    yield* sql(`INSERT INTO ${into} VALUES ${tuples.join(", ")}`, ...some.flat());
  }
}

/** Thrown inside a query to roll it back. The database adds its own name to make a `StoreFailure`. */
export class QueryFault extends Error {
  readonly code: StoreFailureCode;

  constructor(code: StoreFailureCode, problem: string) {
    super(problem);
    this.code = code;
  }
}

/** Which of a log's numbered chunks hold which terms. */
export interface TermIndex {
  add(log: number, chunks: readonly { readonly number: number; readonly terms: readonly string[] }[]): Query<void>;
  /** For each set of terms, the chunks that hold all of it, newest first, from number `through` down. */
  holding(log: number, sets: readonly (readonly string[])[], through: number, limit: number): Query<number[][]>;
  remove(log: number): Query<void>;
}

/** All that differs between SQLite and PostgreSQL. A query may be started again, so it has no other effects. */
export interface Database {
  /** What errors call it. */
  readonly name: string;
  /** Each statement sees all that was committed before it. */
  read<A>(query: () => Query<A>): Effect.Effect<A, StoreFailure>;
  /** One durable transaction. */
  write<A>(query: () => Query<A>): Effect.Effect<A, StoreFailure>;
  /** Ends a SELECT whose rows no other writer may touch until this transaction is over. */
  readonly forUpdate: string;
  readonly terms: TermIndex;
  /** Clears what deleted rows left behind in the files. */
  readonly scrub: Effect.Effect<void, StoreFailure>;
  readonly close: Effect.Effect<void>;
}
