/** The AI SDK keeps signatures, item ids and cache markers in `providerOptions`, under each provider's name. */
import { type Json, type JsonObject, objectIn, objectsIn } from "../protocol/json.ts";
import { turnsToMark } from "./anthropic-cache.ts";
import type { Turn } from "./grammar.ts";

const CACHE_MARKERS = ["cacheControl", "cache_control", "cachePoint"];

/** The values of these options on a message or a part, for whichever provider. */
export const optionsIn = (node: JsonObject, names: readonly string[]): Json[] =>
  Object.values(objectIn(node.providerOptions)).flatMap((options) =>
    names.flatMap((name) => objectIn(options)[name] ?? []),
  );

function keepingOptions(node: JsonObject, keeps: (name: string) => boolean): JsonObject {
  const providers = Object.entries(objectIn(node.providerOptions)).flatMap(([provider, options]) => {
    const kept = Object.entries(objectIn(options)).filter(([name]) => keeps(name));
    return kept.length > 0 ? [[provider, Object.fromEntries(kept)]] : [];
  });
  return Object.fromEntries(providers);
}

export function withoutOptions(node: JsonObject, names: readonly string[]): JsonObject {
  if (optionsIn(node, names).length === 0) return node;
  return { ...node, providerOptions: keepingOptions(node, (name) => !names.includes(name)) };
}

function unmarked(message: JsonObject): JsonObject {
  const bare = withoutOptions(message, CACHE_MARKERS);
  if (!Array.isArray(bare.content)) return bare;
  return { ...bare, content: objectsIn(bare.content).map((part) => withoutOptions(part, CACHE_MARKERS)) };
}

/**
 * Stored messages keep a cache marker long after the host has moved it, and a provider takes only four. So the newest
 * one is put on the last stub and the newest user message, and the others go.
 */
export function withMovedMarkers(turns: readonly Turn[]): readonly Turn[] {
  const nodes = turns.flatMap(({ items }) => items.flatMap((message) => [message, ...objectsIn(message.content)]));
  const newest = nodes.findLast((node) => optionsIn(node, CACHE_MARKERS).length > 0);
  if (!newest) return turns;
  const markers = Object.entries(keepingOptions(newest, (name) => CACHE_MARKERS.includes(name)));
  const marked = (message: JsonObject): JsonObject => {
    const own = objectIn(message.providerOptions);
    const added = markers.map(([provider, marker]) => [provider, { ...objectIn(own[provider]), ...objectIn(marker) }]);
    return { ...message, providerOptions: { ...own, ...Object.fromEntries(added) } };
  };
  const places = turnsToMark(turns);
  return turns.map((turn, at) => {
    const items = turn.items.map(unmarked);
    return { ...turn, items: places.includes(at) ? items.map(marked) : items };
  });
}
