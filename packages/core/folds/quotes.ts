import { dequal } from "dequal/lite";
import type { Event } from "../../protocol/events.ts";
import { messageId, rangeId } from "../../protocol/ids.ts";
import type { Item, Quote, QuotesItem } from "../../protocol/items.ts";
import { type DecisionContext, eventAt, missedWords, serves } from "../decision-context.ts";
import { neutralise, tagged } from "../fence.ts";
import { isWords } from "../items.ts";
import { budgetOf, engineTextTokens, tokensOf } from "../pressure.ts";
import { sliceText } from "../slice.ts";
import { liveRequest, type Window, windowOf } from "../state.ts";
import { sum } from "../tokens.ts";
import { justReadBack } from "./read-back.ts";
import { excessOf, fit, fitsAnyShare } from "./user-share.ts";

type Range = NonNullable<QuotesItem["collapsed"]>;
export type Quoted = Pick<QuotesItem, "quotes" | "collapsed">;

/** Whether it is a transient message that a reply has followed. One with an effect is still needed for that. */
export function hasExpired(ctx: DecisionContext, id: number): boolean {
  const { transient, effects } = ctx.content(id);
  return transient === true && !effects && id < (ctx.state.round?.id ?? 0);
}

/** Quotes the user's messages that a window has missed, and then those in `more`. */
export function catchUp(ctx: DecisionContext, window = windowOf(ctx.state), more: readonly number[] = []): Event[] {
  const { state } = ctx;
  const missed = missedWords(state, window).concat(more);
  const dropped = { first: window.lastUserSeq + 1, last: state.wordsDroppedThrough };
  if (missed.length === 0) return [];
  const words = quoted(ctx, window, missed, dropped.last >= dropped.first ? [dropped] : []);
  return [{ type: "caught_up", window: window.id, item: quotesItem(ctx, state.seq + 1, words) }];
}

/** Shows a user's message with its attachments once more, unless the view has them. */
export function attachmentsAgain(ctx: DecisionContext, id: number): Event[] {
  const { state } = ctx;
  const window = windowOf(state);
  const { role, mediaTokens } = ctx.content(id);
  const shows = (item: Item): boolean =>
    item.kind === "quotes" ? item.quotes.some((quote) => quote.id === id && isWhole(quote)) : item.id === id;
  if (role !== "user" || mediaTokens === 0 || window.items.some(shows)) return [];
  const quotes = [{ id, label: id <= state.answeredThrough ? "answered" : "open" } as const];
  return [{ type: "caught_up", window: window.id, item: quotesItem(ctx, state.seq + 1, { quotes }) }];
}

/** What must stay in view of the user's words when `items` leave it, with the reply that the live request answers.
 * `share` scales their room. */
export function wordsIn(ctx: DecisionContext, window: Window, items: readonly Item[], share = 1): Quoted {
  const reply = liveRequest(ctx.state, window)?.reply;
  const ids = items.flatMap((item): number[] => {
    if (item.kind === "said") return [item.id];
    if (item.kind === "quotes")
      return item.quotes.filter((q) => q.label !== "reply" || q.id === reply).map((q) => q.id);
    if (item.kind !== "round") return [];
    const asides = item.results.map(({ id }) => id).filter((id) => eventAt(ctx, id, "message").aside);
    return item.id === reply && ctx.content(reply).text ? [reply, ...asides] : asides;
  });
  const ranges = items.flatMap((item) => (item.kind === "quotes" && item.collapsed ? [item.collapsed] : []));
  return quoted(
    ctx,
    window,
    [...new Set(ids)].sort((a, b) => a - b),
    ranges,
    share,
  );
}

/** The item for these quotes, or none if there is nothing to say. It takes its place by its first message. */
export function quotesItems(ctx: DecisionContext, words: Quoted): QuotesItem[] {
  const id = words.quotes[0]?.id ?? words.collapsed?.first;
  if (id === undefined) return [];
  // Most quotes pass through a checkpoint unchanged, and need not be counted again.
  const old = windowOf(ctx.state).items.find((item) => item.id === id);
  const isSame = old?.kind === "quotes" && !old.collapsed && !words.collapsed && dequal(old.quotes, words.quotes);
  return [isSame ? old : quotesItem(ctx, id, words)];
}

const quotesItem = (ctx: DecisionContext, id: number, { quotes, collapsed }: Quoted): QuotesItem => ({
  kind: "quotes",
  id,
  quotes,
  ...(collapsed && { collapsed }),
  tokens:
    engineTextTokens(quotesText(ctx, { quotes, collapsed })) +
    sum(quotes.filter(isWhole).map(({ id }) => ctx.content(id).mediaTokens)),
});

export const isWhole = (quote: Quote): boolean =>
  quote.keep === undefined && (quote.label === "open" || quote.label === "answered");

/** As much of a message's text as its quote shows. */
export function quotedText(ctx: DecisionContext, { id, keep }: Quote): string {
  const { text } = ctx.content(id);
  return keep === undefined ? text : `${sliceText(text, 0, keep)}\n${ctx.settings.texts.clipped(messageId(id))}`;
}

/** Splits quotes at each system message, which keeps its own role. Those between are shown together as the user's. */
export function splitAtSystem(ctx: DecisionContext, { quotes, collapsed }: Quoted): (Quoted | Quote)[] {
  const pieces: (Quoted | Quote)[] = [];
  let from = 0;
  let note = collapsed;
  const endRun = (end: number): void => {
    const hasNote = note !== undefined && note.first < (quotes[end]?.id ?? Infinity);
    if (end > from || hasNote) pieces.push({ quotes: quotes.slice(from, end), collapsed: hasNote ? note : undefined });
    if (hasNote) note = undefined;
    from = end + 1;
  };
  for (const [at, quote] of quotes.entries()) {
    if (ctx.content(quote.id).role !== "system") continue;
    endRun(at);
    pieces.push(quote);
  }
  endRun(quotes.length);
  return pieces;
}

export function quotesText(ctx: DecisionContext, { quotes, collapsed }: Quoted): string {
  const { texts } = ctx.settings;
  const entries = quotes.map((quote) => {
    const { id, label } = quote;
    const shown = quotedText(ctx, quote);
    return { id, text: `${texts.quote(messageId(id), label)}\n${label === "reply" ? neutralise(shown) : shown}` };
  });
  if (collapsed) {
    const text = texts.collapsed(rangeId(collapsed.first, collapsed.last), serves(ctx, "history_search"));
    entries.splice(entries.findLastIndex(({ id }) => id <= collapsed.first) + 1, 0, { id: collapsed.first, text });
  }
  return tagged("user", entries.map(({ text }) => text).join("\n\n"));
}

/** Fits messages to their share of the budget. Those that are dropped join the `ranges` that were before. */
function quoted(
  ctx: DecisionContext,
  window: Window,
  ids: readonly number[],
  ranges: readonly Range[],
  share = 1,
): Quoted {
  const current = ids.filter((id) => !hasExpired(ctx, id));
  const { quotes, dropped } = fit(ctx, window, current, budgetOf(ctx.settings, window) * share);
  const hidden = [...dropped, ...ranges.flatMap(({ first, last }) => [first, last])].sort((a, b) => a - b);
  const [first, last] = [hidden[0], hidden.at(-1)];
  return { quotes, collapsed: first && last ? { first, last } : undefined };
}

/** What fitting the user's messages to their share would take off a window's view, roughly. */
export function excessUserTokens(ctx: DecisionContext, window: Window): number {
  const unseen = justReadBack(window);
  const words = window.items.filter((item) => isWords(item) && !unseen.includes(item));
  if (fitsAnyShare(ctx, window, tokensOf(words))) return 0;
  const whole: number[] = [];
  for (const item of words) {
    if (item.kind !== "quotes") whole.push(item.id);
    else for (const { id, keep } of item.quotes) if (keep === undefined) whole.push(id);
  }
  return excessOf(ctx, window, whole);
}
