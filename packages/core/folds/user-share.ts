import type { Content } from "../../protocol/content.ts";
import type { Quote } from "../../protocol/items.ts";
import { type DecisionContext, eventAt } from "../decision-context.ts";
import { isInstruction } from "../instructions.ts";
import { fieldCache, memoised } from "../memoised.ts";
import { budgetOf } from "../pressure.ts";
import { liveRequest, type Window } from "../state.ts";
import { countTokens, lengthWithin, sum, sumTokens } from "../tokens.ts";
import { stillInEffect } from "./pins.ts";
import { justReadBack } from "./read-back.ts";

/** Shares of the budget. Instructions get less, down to the ordinary share, when open requests take much of theirs. */
const SHARES = { open: 0.6, instruction: 1 / 3, ordinary: 1 / 8 };
/** A turn's task is among its first few messages, which a harness may pad with its setup. */
const TASK_MESSAGES = 3;
const LABEL_TOKENS = 10;
const SHORTEST_CLIP = 60;

interface Candidate {
  readonly id: number;
  readonly label: Quote["label"];
  readonly tokens: number;
  /** `whole` is never shortened. Each other kind has its share. */
  readonly standing: "whole" | keyof typeof SHARES;
}

const wordsSizes = fieldCache<Content, number>();

/** The size of a message's own text, without its calls or results. */
const wordsTokens = (content: Content): number => memoised(wordsSizes, content, () => countTokens(content.text));

function candidatesOf(ctx: DecisionContext, window: Window, ids: readonly number[]): Candidate[] {
  const { opening, answeredThrough, pins } = ctx.state;
  const live = liveRequest(ctx.state, window)?.id ?? 0;
  // A user may break in with a new request beside a tool's result.
  const breakIn = ids.findLast((id) => id > live && eventAt(ctx, id, "message").aside);
  const inEffect = stillInEffect(ctx, ids);
  return ids.map((id) => {
    const { role, tokens, skill } = eventAt(ctx, id, "message");
    const content = ctx.content(id);
    const isRequest = role === "user" || id === breakIn;
    const other = role === "assistant" ? "reply" : "aside";
    const label = isRequest ? (id <= answeredThrough ? "answered" : "open") : other;
    const standingOf = (): Candidate["standing"] => {
      if (id === live || id === breakIn || pins.includes(id) || inEffect.has(id)) return "whole";
      if (label === "open") return "open";
      return id === opening || role === "system" || label === "reply" || skill || isInstruction(content)
        ? "instruction"
        : "ordinary";
    };
    const standing = standingOf();
    return { id, label, standing, tokens: role === "user" || role === "system" ? tokens : wordsTokens(content) };
  });
}

/** Each group of messages, with the tokens that it may take. */
function groupsOf(budget: number, all: readonly Candidate[]): [Candidate[], number][] {
  const of = (kind: Candidate["standing"]): Candidate[] => all.filter(({ standing }) => standing === kind);
  const leftBy = (group: readonly Candidate[]): number =>
    Math.max(budget * SHARES.ordinary, budget * SHARES.open - sumTokens(group));
  // What piles up during a turn, such as a harness's notes, must not clip the task that began it.
  const [task, later] = [of("open").slice(0, TASK_MESSAGES), of("open").slice(TASK_MESSAGES)];
  return [
    [task, budget * SHARES.open],
    [later, leftBy(task)],
    [of("instruction"), Math.min(budget * SHARES.instruction, leftBy(of("open")))],
    [of("ordinary"), budget * SHARES.ordinary],
  ];
}

/** By how much these messages exceed their shares. */
export function excessOf(ctx: DecisionContext, window: Window, ids: readonly number[]): number {
  const groups = groupsOf(budgetOf(ctx.settings, window), candidatesOf(ctx, window, ids));
  return sum(groups.map(([group, room]) => Math.max(0, sumTokens(group) + group.length * LABEL_TOKENS - room)));
}

/** Whether messages of this size fit whichever shares they fall under. */
export const fitsAnyShare = (ctx: DecisionContext, window: Window, tokens: number): boolean =>
  tokens <= budgetOf(ctx.settings, window) * SHARES.ordinary;

/** Fits messages to their shares of `budget`: the longest are clipped first, then the oldest are dropped. */
export function fit(
  ctx: DecisionContext,
  window: Window,
  ids: readonly number[],
  budget: number,
): { quotes: Quote[]; dropped: number[] } {
  const all = candidatesOf(ctx, window, ids).map((candidate) => asBilled(window, candidate));
  const dropped = repeatedAsides(ctx, all);
  const caps = new Map<number, number>();
  for (const [group, room] of groupsOf(budget, all)) {
    const live = group.filter(({ id }) => !dropped.has(id));
    for (const id of firstToDrop(live, room, ctx.state.opening)) dropped.add(id);
    const kept = live.filter(({ id }) => !dropped.has(id));
    const cap = largestCap(kept, room);
    for (const one of kept) {
      if (one.tokens > cap || hasLostMedia(ctx, window, one))
        caps.set(one.id, Math.min(cap, one.tokens + LABEL_TOKENS));
    }
  }
  const quotes = all
    .filter(({ id }) => !dropped.has(id))
    .map(({ id, label }): Quote => {
      const cap = caps.get(id);
      return cap === undefined
        ? { id, label }
        : { id, label, keep: lengthWithin(ctx.content(id).text, cap - LABEL_TOKENS) };
    });
  return { quotes, dropped: [...dropped] };
}

/** Once a request is answered, its attachments claim room at the size that the provider was seen to count. */
function asBilled({ offsets, scale }: Window, candidate: Candidate): Candidate {
  const offset = candidate.label === "answered" ? offsets.find(({ id }) => id === candidate.id) : undefined;
  return offset ? { ...candidate, tokens: candidate.tokens + Math.round(offset.tokens / scale) } : candidate;
}

/** Attachments that have left the view do not return unasked, since their true size is no longer known. */
function hasLostMedia(ctx: DecisionContext, window: Window, { id, label }: Candidate): boolean {
  if (label !== "answered" || ctx.content(id).mediaTokens === 0) return false;
  const unseen = justReadBack(window);
  const quotes = window.items.flatMap((item) =>
    item.kind === "quotes" && !unseen.includes(item) ? item.quotes.filter((quote) => quote.id === id) : [],
  );
  return quotes.length > 0 && quotes.every(({ keep }) => keep !== undefined);
}

/** A harness may put the same reminder beside every result. The newest copy is enough. */
function repeatedAsides(ctx: DecisionContext, messages: readonly Candidate[]): Set<number> {
  const newest = new Map(messages.map(({ id }) => [ctx.content(id).text, id]));
  const isRepeated = ({ id, label, standing }: Candidate): boolean =>
    label === "aside" && standing !== "whole" && newest.get(ctx.content(id).text) !== id;
  return new Set(messages.filter(isRepeated).map(({ id }) => id));
}

const costAt = (cap: number, { tokens }: Candidate): number => LABEL_TOKENS + Math.min(cap, tokens);

/** Those that do not fit even when clipped. Asides go before the user's own messages, and the opening request stays. */
function firstToDrop(messages: readonly Candidate[], room: number, opening: number | undefined): number[] {
  const inOrder = messages.toSorted((a, b) => Number(b.label === "aside") - Number(a.label === "aside"));
  let excess = sum(messages.map((message) => costAt(SHORTEST_CLIP, message))) - room;
  const dropped: number[] = [];
  for (const message of inOrder.filter(({ id, label }) => id !== opening && label !== "reply")) {
    if (excess <= 0) break;
    dropped.push(message.id);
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
