import type { Item } from "../protocol/items.ts";
import type { Settings } from "./scene.ts";
import type { State, Window } from "./state.ts";
import { sum, textTokens } from "./tokens.ts";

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
export const budgetOf = ({ budget }: Settings, window: Window): number => budget / window.scale;

/** Our own tokens as the provider is expected to count them. */
export const scaled = (window: Window, tokens: number): number => Math.ceil(tokens * window.scale);

/** The size of a window's request as the provider will count it. A measurement holds only for the view it measured. */
export function sizeOf(state: State, window: Window): number {
  const { measured, scale } = window;
  const estimate = estimateOf(state, window.items);
  if (!measured || Math.max(window.rewrittenAt, state.setupAt) > measured.seq) return scaled(window, estimate);
  return Math.ceil(measured.reported + (estimate - measured.estimate) * scale);
}

/** The request's tokens by part, for an error that must say what is too large. */
export function breakdownOf(state: State, window: Window): Record<string, number> {
  const of = (...kinds: Item["kind"][]): number => tokensOf(window.items.filter((item) => kinds.includes(item.kind)));
  const parts = {
    system: state.system.tokens,
    tools: state.tools?.tokens ?? 0,
    header: of("header"),
    user: of("said", "quotes"),
    stubs: of("fold", "checkpoint"),
    rounds: of("round"),
    notes: of("record", "context", "late"),
  };
  return Object.fromEntries(Object.entries(parts).map(([part, tokens]) => [part, scaled(window, tokens)]));
}
