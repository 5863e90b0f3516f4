import type { Event } from "../protocol/events.ts";
import { messageId, rangeId } from "../protocol/ids.ts";
import type { Item, Quote, QuotesItem } from "../protocol/items.ts";
import { neutralise, tagged } from "./fence.ts";
import { engineTextTokens } from "./pressure.ts";
import { eventAt, missedWords, type Scene, serves } from "./scene.ts";
import { sliceText } from "./slice.ts";
import { liveRequest, type Window, windowOf } from "./state.ts";
import { countTokens, lengthWithin, sum } from "./tokens.ts";

type Range = NonNullable<QuotesItem["collapsed"]>;
type Quoted = Pick<QuotesItem, "quotes" | "collapsed">;

const SHARE_OF_BUDGET = 1 / 8;
const LABEL_TOKENS = 10;
const SHORTEST_CLIP = 60;

/** Quotes the user's messages that a window has missed, and then those in `more`. */
export function catchUp(scene: Scene, window = windowOf(scene.state), more: readonly number[] = []): Event[] {
  const { state } = scene;
  const missed = missedWords(state, window).concat(more);
  const dropped = { first: window.heardThrough + 1, last: state.wordsDroppedThrough };
  if (missed.length === 0) return [];
  const quoted = fit(scene, window, missed, dropped.last >= dropped.first ? [dropped] : []);
  return [{ type: "caught_up", window: window.id, item: quotesItem(scene, state.seq + 1, quoted) }];
}

/** What must stay in view of the user's words when `items` leave it, with the reply that the live request answers. */
export function wordsIn(scene: Scene, window: Window, items: readonly Item[]): Quoted {
  const reply = liveRequest(scene.state, window)?.reply;
  const ids = items.flatMap((item): number[] => {
    if (item.kind === "said") return [item.id];
    if (item.kind === "quotes")
      return item.quotes.filter((q) => q.label !== "reply" || q.id === reply).map((q) => q.id);
    if (item.kind !== "round") return [];
    const asides = item.results.map(({ id }) => id).filter((id) => eventAt(scene, id, "message").aside);
    return item.id === reply && scene.content(reply).text ? [reply, ...asides] : asides;
  });
  const ranges = items.flatMap((item) => (item.kind === "quotes" && item.collapsed ? [item.collapsed] : []));
  return fit(
    scene,
    window,
    [...new Set(ids)].sort((a, b) => a - b),
    ranges,
  );
}

/** The item for these quotes, or none if there is nothing to say. It takes its place by its first message. */
export function quotesItems(scene: Scene, quoted: Quoted): QuotesItem[] {
  const id = quoted.quotes[0]?.id ?? quoted.collapsed?.first;
  return id === undefined ? [] : [quotesItem(scene, id, quoted)];
}

const quotesItem = (scene: Scene, id: number, { quotes, collapsed }: Quoted): QuotesItem => ({
  kind: "quotes",
  id,
  quotes,
  ...(collapsed && { collapsed }),
  tokens:
    engineTextTokens(quotesText(scene, { quotes, collapsed })) +
    sum(quotes.filter(isWhole).map(({ id }) => scene.content(id).mediaTokens)),
});

export const isWhole = (quote: Quote): boolean =>
  quote.keep === undefined && (quote.label === "open" || quote.label === "answered");

export function quotesText(scene: Scene, { quotes, collapsed }: Quoted): string {
  const { texts } = scene.settings;
  const entries = quotes.map(({ id, label, keep }) => {
    const { text } = scene.content(id);
    const shown = keep === undefined ? text : `${sliceText(text, 0, keep)}\n${texts.clipped(messageId(id))}`;
    return { id, text: `${texts.quote(messageId(id), label)}\n${label === "reply" ? neutralise(shown) : shown}` };
  });
  if (collapsed) {
    const text = texts.collapsed(rangeId(collapsed.first, collapsed.last), serves(scene, "history_search"));
    entries.splice(entries.findLastIndex(({ id }) => id <= collapsed.first) + 1, 0, { id: collapsed.first, text });
  }
  return tagged("user", entries.map(({ text }) => text).join("\n\n"));
}

interface Candidate {
  readonly id: number;
  readonly label: Quote["label"];
  readonly tokens: number;
}

function candidate(scene: Scene, id: number, isRequest: boolean): Candidate {
  const { role, tokens } = eventAt(scene, id, "message");
  const label = id <= scene.state.answeredThrough ? "answered" : "open";
  if (role === "user") return { id, tokens, label };
  const other = role === "assistant" ? "reply" : "aside";
  return { id, label: isRequest ? label : other, tokens: countTokens(scene.content(id).text) };
}

/** Fits messages to their share of the budget: the longest are clipped first, then the oldest collapse. */
function fit(scene: Scene, window: Window, ids: readonly number[], ranges: readonly Range[]): Quoted {
  const { opening } = scene.state;
  const live = liveRequest(scene.state, window)?.id;
  const share = Math.floor((scene.settings.budget * SHARE_OF_BUDGET) / window.scale);
  // A user may break in with a new request beside a tool's result.
  const breakIn = ids.findLast((id) => id > (live ?? 0) && eventAt(scene, id, "message").aside);
  const isLive = (id: number): boolean => id === live || id === breakIn;
  const all = ids.map((id) => candidate(scene, id, isLive(id)));
  const isEarlier = ({ id, label }: Candidate): boolean => !isLive(id) && id !== opening && label !== "reply";
  const openingTokens = opening === live ? 0 : (all.find(({ id }) => id === opening)?.tokens ?? 0);
  const room = Math.max(share / 2, share - openingTokens);

  const dropped = firstToCollapse(all.filter(isEarlier), room);
  const kept = all.filter(({ id }) => !dropped.has(id));
  const cap = largestCap(kept.filter(isEarlier), room);
  const quotes = kept.map((message): Quote => {
    const { id, label, tokens } = message;
    const most = isEarlier(message) ? cap : share;
    if (isLive(id) || tokens <= most) return { id, label };
    return { id, label, keep: lengthWithin(scene.content(id).text, most - LABEL_TOKENS) };
  });
  const hidden = [...dropped, ...ranges.flatMap(({ first, last }) => [first, last])].sort((a, b) => a - b);
  const [first, last] = [hidden[0], hidden.at(-1)];
  return { quotes, collapsed: first && last ? { first, last } : undefined };
}

const costAt = (cap: number, { tokens }: Candidate): number => LABEL_TOKENS + Math.min(cap, tokens);

/** Those that do not fit even when clipped. Asides go before the user's own messages. */
function firstToCollapse(messages: readonly Candidate[], room: number): Set<number> {
  const inOrder = messages.toSorted((a, b) => Number(b.label === "aside") - Number(a.label === "aside"));
  let excess = sum(messages.map((message) => costAt(SHORTEST_CLIP, message))) - room;
  const dropped = new Set<number>();
  for (const message of inOrder) {
    if (excess <= 0) break;
    dropped.add(message.id);
    excess -= costAt(SHORTEST_CLIP, message);
  }
  return dropped;
}

/** The size to which the longest must be clipped for all to fit. */
function largestCap(messages: readonly Candidate[], room: number): number {
  const sizes = messages.map(({ tokens }) => tokens).sort((a, b) => a - b);
  let left = room - LABEL_TOKENS * sizes.length;
  for (const [at, size] of sizes.entries()) {
    const evenShare = Math.floor(left / (sizes.length - at));
    if (size > evenShare) return Math.max(SHORTEST_CLIP, evenShare);
    left -= size;
  }
  return Number.POSITIVE_INFINITY;
}
