import { placeholders, type Query, sql, type TermIndex } from "../database.ts";
import type { Log, SearchOptions } from "../store.ts";
import { ordinal, position } from "../tables.ts";
import { type Batch, type Chunk, chunksOf, nextBatch, progressOf, split, windowTerm } from "./indexing.ts";

/** The most chunks that one look-up lists, so that a common term costs no more than a rare one. */
export const PAGE = 256;
const LOCATED_AT_ONCE = 32;

/** The chunks of one log, or of one of its windows. */
export interface Corpus {
  readonly size: number;
  /** Up to `PAGE` chunks that hold all of `terms`, newest first, from number `through` down. */
  holding(terms: readonly string[], through?: number): Query<number[]>;
  /** The first such page for each term alone. */
  holdingEach(terms: readonly string[]): Query<number[][]>;
  /** The chunks, a few at a time and in the order given. */
  locate(numbers: readonly number[]): Iterable<Query<Chunk[]>>;
}

/** What the stored index lacks is indexed in memory, which is how a read-only store finds its newest messages. */
export function* corpusOf(index: TermIndex, log: Log, { window, unsaved = [] }: SearchOptions): Query<Corpus> {
  const stored = yield* progressOf(log);
  const batches: Batch[] = [];
  for (let batch = yield* nextBatch(log, stored); batch; batch = yield* nextBatch(log, batch.to)) batches.push(batch);
  const recent = batches.flatMap((batch) => batch.chunks.map(split));
  for (const entry of unsaved) {
    for (const chunk of chunksOf(log, entry, stored.chunks + recent.length)) recent.push(split(chunk));
  }
  const size = stored.chunks + recent.length;
  const scope = window === undefined ? [] : [windowTerm(window)];

  function* locate(numbers: readonly number[]): Query<Chunk[]> {
    const rows = yield* sql<Chunk>(
      `SELECT ${ordinal()} AS number, seq, start FROM casement_chunks WHERE position IN (${placeholders(numbers.length)})`,
      ...numbers.map((number) => position(log.key, number)),
    );
    return numbers.flatMap((n) => recent[n - stored.chunks - 1] ?? rows.find((row) => row.number === n) ?? []);
  }

  function* lookUp(sets: readonly (readonly string[])[], through: number): Query<number[][]> {
    const scoped = sets.map((terms) => [...terms, ...scope]);
    const older = yield* index.holding(log.key, scoped, Math.min(through, stored.chunks), PAGE);
    return scoped.map((all, at) => {
      const newer = recent.filter(
        (chunk) => chunk.number <= through && all.every((term) => chunk.terms.includes(term)),
      );
      return [...newer.map((chunk) => chunk.number).reverse(), ...(older[at] ?? [])].slice(0, PAGE);
    });
  }

  return {
    size,
    *holding(terms, through = size) {
      return (yield* lookUp([terms], through))[0] ?? [];
    },
    holdingEach: (terms) =>
      lookUp(
        terms.map((term) => [term]),
        size,
      ),
    *locate(numbers) {
      for (let from = 0; from < numbers.length; from += LOCATED_AT_ONCE) {
        yield locate(numbers.slice(from, from + LOCATED_AT_ONCE));
      }
    },
  };
}

export interface Candidates {
  /** For each term that the corpus holds, rarest first: the rarer, the heavier. */
  readonly weights: ReadonlyMap<string, number>;
  /** Chunks by the weight of the terms that they are known to hold, and then newest first. */
  readonly ranked: readonly number[];
  /** The first page of chunks that hold every one of those terms. */
  readonly complete: readonly number[];
}

/** BM25's inverse document frequency. A full page is extrapolated from how far back it reaches. */
function rarity(holders: readonly number[], size: number): number {
  const count = holders.length < PAGE ? holders.length : (PAGE * size) / (size - (holders.at(-1) ?? 1) + 1);
  return Math.log(1 + (size - count + 0.5) / (count + 0.5));
}

export function* candidatesFor(corpus: Corpus, terms: readonly string[]): Query<Candidates> {
  const found: { readonly term: string; readonly weight: number; readonly holders: Set<number> }[] = [];
  const pages = yield* corpus.holdingEach(terms);
  for (const [at, term] of terms.entries()) {
    const holders = pages[at] ?? [];
    if (holders.length > 0) found.push({ term, weight: rarity(holders, corpus.size), holders: new Set(holders) });
  }
  found.sort((a, b) => b.weight - a.weight);

  // A full page misses older chunks. Those that matter hold other terms too: all, or failing that the rarer ones.
  for (let count = found.length; count > 1; count = Math.min(count - 1, Math.ceil(count * 0.6))) {
    const rarest = found.slice(0, count);
    if (rarest.every(({ holders }) => holders.size < PAGE)) break;
    const together = yield* corpus.holding(rarest.map(({ term }) => term));
    for (const { holders } of rarest) for (const number of together) holders.add(number);
    if (together.length >= LOCATED_AT_ONCE) break;
  }

  const scores = new Map<number, number>();
  for (const { weight, holders } of found) {
    for (const number of holders) scores.set(number, (scores.get(number) ?? 0) + weight);
  }
  const ranked = [...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0]).map(([number]) => number);
  return {
    weights: new Map(found.map(({ term, weight }) => [term, weight])),
    ranked: ranked.slice(0, PAGE * 4),
    complete: ranked.slice(0, PAGE).filter((number) => found.every(({ holders }) => holders.has(number))),
  };
}
