import * as Effect from "effect/Effect";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Entry } from "../../protocol/events.ts";
import { type Database, insert, type Query, sql } from "../database.ts";
import { readEvents } from "../events.ts";
import { deleted } from "../logs.ts";
import type { Log } from "../store.ts";
import { digest, position } from "../tables.ts";
import { distinctTerms, wordsOf } from "./terms.ts";
import { chunkAt, chunkStarts, searchableText } from "./text.ts";

export const EVENTS_PER_BATCH = 128;
/** A batch ends with the message that takes it past this, so that its transaction stays short. */
const CHUNKS_PER_BATCH = 512;

/** A stretch of a message, numbered from 1 in its log. */
export interface Chunk {
  readonly number: number;
  readonly seq: number;
  readonly start: number;
}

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
  readonly chunks: readonly (Chunk & { readonly terms: readonly string[] })[];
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
export function chunksOf(log: Log, { seq, event }: Entry, after: number): Batch["chunks"] {
  if (event.type !== "message" || event.origin !== "host") return [];
  const text = searchableText(log.format, event);
  const window = windowTerm(event.window);
  return chunkStarts(text).map((start, at) => {
    return { number: after + at + 1, seq, start, terms: [window, ...distinctTerms(wordsOf(chunkAt(text, start)))] };
  });
}

/** What the index lacks next, or undefined if it is complete. */
export function* nextBatch(log: Log, from: Progress): Query<Batch | undefined> {
  const chunks: Batch["chunks"][number][] = [];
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

/** Does nothing if another process got there first. */
function* saveBatch(database: Database, log: Log, { from, to, chunks }: Batch): Query<void> {
  const claimed = yield* sql(
    "UPDATE casement_logs SET indexed_through = ?, chunks = ? WHERE key = ? AND indexed_through = ? RETURNING key",
    to.through,
    to.chunks,
    log.key,
    from.through,
  );
  if (claimed.length === 0) return;
  const rows = chunks.map(({ number, seq, start }) => [position(log.key, number), seq, start]);
  yield* insert("casement_chunks", rows);
  yield* database.terms.add(log.key, chunks);
}

/** Indexes until the log's end, or for at most `batches` transactions. Text is split while no lock is held. */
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
    yield* database.write(() => saveBatch(database, log, batch));
    if (batch.isLast) return;
    yield* Effect.yieldNow;
  }
});
