import type { Item } from "../protocol/items.ts";
import { eventsOfItem } from "./items.ts";
import type { State, Window } from "./state.ts";
import { sum, sumTokens, textTokens } from "./tokens.ts";

/** A dialect may put a short assistant line before the engine's text. */
const SPACER_TOKENS = 12;

export const engineTextTokens = (text: string): number => textTokens(text) + SPACER_TOKENS;

export const itemTokens = (item: Item): number =>
  item.kind === "round" ? item.results.reduce((total, result) => total + result.tokens, item.tokens) : item.tokens;

export const tokensOf = (items: readonly Item[]): number => sum(items.map(itemTokens));

/** Our own count of a request, tools included. */
export const estimateOf = (state: State, items: readonly Item[]): number =>
  state.system.tokens + (state.tools?.tokens ?? 0) + tokensOf(items);

/** The budget in our own tokens. */
export const budgetOf = ({ budget }: { readonly budget: number }, window: Window): number => budget / window.scale;

/** Our own tokens as the provider is expected to count them. */
export const scaled = (window: Window, tokens: number): number => Math.ceil(tokens * window.scale);

/** What the provider counts for an item's media, beyond our estimate. */
export function offsetOf({ offsets }: Window, item: Item): number {
  if (offsets.length === 0) return 0;
  const shown =
    item.kind === "quotes"
      ? item.quotes.filter(({ keep }) => keep === undefined).map(({ id }) => id)
      : eventsOfItem(item);
  return sumTokens(offsets.filter(({ id }) => shown.includes(id)));
}

/** The offsets whose messages are still in view. */
export const offsetsIn = (window: Window): Window["offsets"] =>
  window.offsets.filter((offset) => window.items.some((item) => offsetOf({ ...window, offsets: [offset] }, item) > 0));

/** The size of a request with these items, as the provider is expected to count it. */
export const expectedSize = (state: State, window: Window, items: readonly Item[]): number =>
  scaled(window, estimateOf(state, items)) +
  window.setupOffset +
  (window.offsets.length === 0 ? 0 : sum(items.map((item) => offsetOf(window, item))));

/** The size of a window's request as the provider will count it. A measurement holds only for the view it measured. */
export function sizeOf(state: State, window: Window): number {
  const { measured, scale } = window;
  if (!measured || Math.max(window.rewrittenAt, state.setupAt) > measured.seq)
    return expectedSize(state, window, window.items);
  return Math.ceil(measured.reported + (estimateOf(state, window.items) - measured.estimate) * scale);
}

/** The request's tokens by part, for an error that must say what is too large. */
export function breakdownOf(state: State, window: Window, pinned: ReadonlySet<number>): Record<string, number> {
  const size = (items: readonly Item[]): number =>
    sum(items.map((item) => itemTokens(item) + offsetOf(window, item) / window.scale));
  const of = (...kinds: Item["kind"][]): number =>
    size(window.items.filter(({ id, kind }) => kinds.includes(kind) && !pinned.has(id)));
  const parts = {
    system: state.system.tokens,
    tools: state.tools?.tokens ?? 0,
    ...(pinned.size > 0 && { pinned: size(window.items.filter(({ id }) => pinned.has(id))) }),
    header: of("header"),
    user: of("said", "quotes"),
    stubs: of("fold", "checkpoint"),
    rounds: of("round"),
    notes: of("record", "context", "late"),
  };
  return Object.fromEntries(Object.entries(parts).map(([part, tokens]) => [part, scaled(window, tokens)]));
}
