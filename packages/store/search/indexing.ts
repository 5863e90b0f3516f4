import * as Effect from "effect/Effect";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Entry } from "../../protocol/events.ts";
import { type Database, insert, type Query, sql } from "../database.ts";
import { readEvents } from "../events.ts";
import { deleted } from "../logs.ts";
import type { Log } from "../store.ts";
import { digest, ordinal, position, range } from "../tables.ts";
import { distinctTerms, wordsOf } from "./terms.ts";
import { chunkAt, chunkStarts, searchableText } from "./text.ts";

export const EVENTS_PER_BATCH = 128;
/** A batch ends with the message that takes it past this. */
const CHUNKS_PER_BATCH = 512;
/** One message may be thousands of chunks. Other calls and other writers wait for no more than this many. */
const CHUNKS_PER_WRITE = 192;

/** A stretch of a message, numbered from 1 in its log. */
export interface Chunk {
  readonly number: number;
  readonly seq: number;
  readonly start: number;
}

/** A chunk that the index lacks. Splitting it is the slow part, and so is put off. */
export interface NewChunk extends Chunk {
  terms(): string[];
}

export interface SplitChunk extends Chunk {
  readonly terms: readonly string[];
}

export const split = (chunk: NewChunk): SplitChunk => ({ ...chunk, terms: chunk.terms() });

/** The index holds `chunks` chunks, from the events up to `through`. */
export interface Progress {
  readonly through: number;
  readonly chunks: number;
}

export interface Batch {
  readonly from: Progress;
  readonly to: Progress;
  /** It reaches the log's end. */
  readonly isLast: boolean;
  readonly chunks: readonly NewChunk[];
}

/** Every chunk holds its window's term. No word gives one, since words lose their underscores. */
export const windowTerm = (window: string): string => `_${digest(window)}`;

export function* progressOf(log: Log): Query<Progress> {
  const [progress] = yield* sql<Progress>(
    "SELECT indexed_through AS through, chunks FROM casement_logs WHERE key = ?",
    log.key,
  );
  if (progress === undefined) throw deleted(log);
  return progress;
}

/** An entry's chunks, numbered on from `after`. Only the host's messages have any. */
export function chunksOf(log: Log, { seq, event }: Entry, after: number): NewChunk[] {
  if (event.type !== "message" || event.origin !== "host") return [];
  const text = searchableText(log.format, event);
  const window = windowTerm(event.window);
  return chunkStarts(text).map((start, at) => ({
    number: after + at + 1,
    seq,
    start,
    terms: () => [window, ...distinctTerms(wordsOf(chunkAt(text, start)))],
  }));
}

/** What the index lacks next, or undefined if it is complete. */
export function* nextBatch(log: Log, from: Progress): Query<Batch | undefined> {
  const chunks: NewChunk[] = [];
  let { through } = from;
  const entries = yield* readEvents(log, { after: through, limit: EVENTS_PER_BATCH });
  for (const entry of entries) {
    if (chunks.length >= CHUNKS_PER_BATCH) break;
    through = entry.seq;
    for (const chunk of chunksOf(log, entry, from.chunks + chunks.length)) chunks.push(chunk);
  }
  if (entries.length === 0) return undefined;
  const isLast = entries.length < EVENTS_PER_BATCH && through === entries.at(-1)?.seq;
  return { from, to: { through, chunks: from.chunks + chunks.length }, isLast, chunks };
}

/** False if another process has finished the batch. Chunks past the progress count for nothing until it moves. */
function* save(
  database: Database,
  log: Log,
  from: Progress,
  to: Progress,
  chunks: readonly SplitChunk[],
): Query<boolean> {
  const claimed = yield* sql(
    "UPDATE casement_logs SET indexed_through = ?, chunks = ? WHERE key = ? AND indexed_through = ? RETURNING key",
    to.through,
    to.chunks,
    log.key,
    from.through,
  );
  if (claimed.length === 0) return false;
  const [held] = yield* sql<{ number: number }>(
    `SELECT ${ordinal()} AS number FROM casement_chunks WHERE position BETWEEN ? AND ? ORDER BY position DESC LIMIT 1`,
    ...range(log.key),
  );
  const lacking = chunks.filter(({ number }) => number > (held?.number ?? 0));
  const rows = lacking.map(({ number, seq, start }) => [position(log.key, number), seq, start]);
  yield* insert("casement_chunks", rows);
  yield* database.terms.add(log.key, lacking);
  return true;
}

/** Text is split while no lock is held. */
const saveBatch = Effect.fnUntraced(function* (database: Database, log: Log, { from, to, chunks }: Batch) {
  for (let end = CHUNKS_PER_WRITE; ; end += CHUNKS_PER_WRITE) {
    const some = chunks.slice(end - CHUNKS_PER_WRITE, end).map(split);
    const isLast = end >= chunks.length;
    const isOurs = yield* database.write(() => save(database, log, from, isLast ? to : from, some));
    if (isLast || !isOurs) return;
    yield* Effect.yieldNow;
  }
});

/** Indexes until the log's end, or for at most `batches`. */
export const indexBacklog = Effect.fnUntraced(function* (
  database: Database,
  log: Log,
  batches = Number.POSITIVE_INFINITY,
): Effect.fn.Return<void, StoreFailure> {
  for (let done = 0; done < batches; done++) {
    const batch = yield* database.read(function* () {
      return yield* nextBatch(log, yield* progressOf(log));
    });
    if (batch === undefined) return;
    yield* saveBatch(database, log, batch);
    if (batch.isLast) return;
    yield* Effect.yieldNow;
  }
});
