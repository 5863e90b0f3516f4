/**
 * A citation may name its source by its place among those of the request. A view has fewer sources than the history,
 * and in another order, so each such index is carried from one to the other by the source's content.
 */
import { neutralise } from "../core/fence.ts";
import { fieldCache, memoised } from "../core/memoised.ts";
import type { Cited } from "../protocol/content.ts";
import { isObject, type JsonObject, objectsIn, withSortedKeys } from "../protocol/json.ts";

type Items = readonly JsonObject[];

/** The index that a citation is to have. Undefined leaves the citation off. */
export type NewIndex = (kind: string, index: number) => number | undefined;

/** How a format cites by place. */
export interface Citations {
  /** The messages of a request. */
  messages(request: JsonObject): Items;
  /** The parts of an item that citations count, in order. Each kind has its own count. */
  sources(item: JsonObject): { readonly kind: string; readonly part: JsonObject }[];
  /** Takes an item, a whole response or an event of its stream. Gives that same object if no index changes. */
  renumbered(item: JsonObject, newIndex: NewIndex): JsonObject;
}

/** For `renumbered`: the holder with a change made to the object at `path`, or the holder itself if there is none. */
export function within(
  holder: JsonObject,
  [field, ...path]: readonly string[],
  change: (inner: JsonObject) => JsonObject,
): JsonObject {
  if (field === undefined) return change(holder);
  const inner = holder[field];
  const changed = isObject(inner) && within(inner, path, change);
  return changed && changed !== inner ? { ...holder, [field]: changed } : holder;
}

/** Likewise for each entry of a list, which `change` may leave out. A list that this empties is left out too. */
export function withEach(holder: JsonObject, field: string, change: (entry: JsonObject) => JsonObject | undefined) {
  const entries = objectsIn(holder[field]);
  const changed = entries.map(change);
  if (entries.every((entry, at) => entry === changed[at])) return holder;
  const { [field]: _, ...rest } = holder;
  return changed.some(isObject) ? { ...holder, [field]: changed.filter(isObject) } : rest;
}

export type Source = Pick<Cited, "kind" | "digest">;

const MARKERS = new Set(["cache_control", "providerOptions"]);

/** Leaves out what a view or a store may change in a source. */
function essence(key: string, value: unknown): unknown {
  if (MARKERS.has(key) || value === null) return undefined;
  if (typeof value === "string") return neutralise(value).toWellFormed();
  return isObject(value) ? withSortedKeys(value) : value;
}

/** 64 bits, to tell one conversation's sources apart. Logs hold these, so neither this nor `essence` can change. */
function hashOf(text: string): string {
  let [low, high] = [0x811c9dc5, text.length];
  for (let at = 0; at < text.length; at++) {
    low = Math.imul(low ^ text.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ low, 0x5bd1e995);
  }
  return `${(low >>> 0).toString(36)}-${(high >>> 0).toString(36)}`;
}

const digests = fieldCache<JsonObject, string>();

const digestOf = (part: JsonObject): string => memoised(digests, part, () => hashOf(JSON.stringify(part, essence)));

export const sourcesIn = (citations: Citations, items: Items): Source[] =>
  items.flatMap((item) => citations.sources(item)).map(({ kind, part }) => ({ kind, digest: digestOf(part) }));

/** Whether any of the items cites by place. */
export const hasCitations = (citations: Citations, items: Items): boolean =>
  items.some((item) => citations.renumbered(item, () => undefined) !== item);

const ofKind = (sources: readonly Source[], kind: string): Source[] => sources.filter((source) => source.kind === kind);

const placesOf = (sources: readonly Source[], { kind, digest }: Source): number[] =>
  ofKind(sources, kind).flatMap((source, at) => (source.digest === digest ? [at] : []));

function citedAt(sources: readonly Source[], kind: string, index: number): Cited | undefined {
  const source = ofKind(sources, kind)[index];
  return source && { ...source, index, later: placesOf(sources, source).filter((at) => at > index).length };
}

/** Copies of a source are told apart from the newest, since the oldest are hidden first. */
function indexIn(sources: readonly Source[], cited: Cited | undefined): number | undefined {
  const places = cited ? placesOf(sources, cited) : [];
  return cited && (places.at(-1 - cited.later) ?? places[0]);
}

/** What a reply's indexes name among `sources`, which end with the reply's own. */
export function citedBy(citations: Citations, reply: Items, sources: readonly Source[]): Cited[] {
  const found = new Map<string, Cited>();
  const note: NewIndex = (kind, index) => {
    const cited = citedAt(sources, kind, index);
    if (cited) found.set(`${kind} ${index}`, cited);
    return index;
  };
  for (const item of reply) citations.renumbered(item, note);
  return [...found.values()];
}

/** The messages with the indexes of each that has `cites` counting these messages, as far as its own end. */
export function withCitationsInView<Turn extends { readonly items: Items; readonly cites?: readonly Cited[] }>(
  citations: Citations,
  turns: readonly Turn[],
): readonly Turn[] {
  if (!turns.some(({ cites, items }) => cites && hasCitations(citations, items))) return turns;
  const sources: Source[] = [];
  return turns.map((turn) => {
    const { items, cites } = turn;
    sources.push(...sourcesIn(citations, items));
    if (!cites) return turn;
    const newIndex: NewIndex = (kind, index) =>
      indexIn(
        sources,
        cites.find((cited) => cited.kind === kind && cited.index === index),
      );
    return { ...turn, items: items.map((item) => citations.renumbered(item, newIndex)) };
  });
}

/** Gives a reply, or an event of its stream, with the indexes that the host's history calls for. */
export type Renumber = (item: JsonObject) => JsonObject;

/** For the reply to `request`. `history` gives the host's sources, and is asked only if the reply cites. */
export function renumberer(citations: Citations, request: JsonObject, history: () => readonly Source[]): Renumber {
  let both: readonly [readonly Source[], readonly Source[]] | undefined;
  const newIndex: NewIndex = (kind, index) => {
    both ??= [sourcesIn(citations, citations.messages(request)), history()];
    const [sent, held] = both;
    const cited = citedAt(sent, kind, index);
    // Past the request's sources come those that the server fetched within this reply.
    return cited ? indexIn(held, cited) : index - ofKind(sent, kind).length + ofKind(held, kind).length;
  };
  return (item) => citations.renumbered(item, newIndex);
}
