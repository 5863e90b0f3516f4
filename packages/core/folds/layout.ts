import type { Item, Quote } from "../../protocol/items.ts";
import { type DecisionContext, eventAt } from "../decision-context.ts";
import { isRound, isStub } from "../items.ts";
import type { Window } from "../state.ts";
import { type Quoted, quotesItems, wordsIn } from "./quotes.ts";
import { justReadBack } from "./read-back.ts";

/** A stretch of a view that is being rewritten: an item that stays, items that give way to a stub, or quotes. */
export type Segment =
  | { readonly kind: "kept"; readonly item: Item }
  | { readonly kind: "hidden"; readonly items: readonly Item[]; readonly through?: number }
  | ({ readonly kind: "quoted" } & Quoted);

/** Neighbours of one kind become one segment. */
function joined(segments: readonly Segment[]): Segment[] {
  const result: Segment[] = [];
  for (const next of segments) {
    const last = result.pop();
    if (last?.kind === "hidden" && next.kind === "hidden") {
      result.push({ kind: "hidden", items: last.items.concat(next.items), through: next.through ?? last.through });
    } else if (last?.kind === "quoted" && next.kind === "quoted") {
      const collapsed = last.collapsed ?? next.collapsed;
      result.push({ kind: "quoted", quotes: last.quotes.concat(next.quotes), collapsed });
    } else result.push(...(last ? [last] : []), next);
  }
  return result;
}

/**
 * Splits items into what stays and what is hidden, all in their order. The user's words in a hidden round are quoted
 * just after it. With `merges`, stubs are hidden too, and the user's messages are fitted to their share.
 */
export function segmentsOf(
  ctx: DecisionContext,
  window: Window,
  items: readonly Item[],
  hide: ReadonlySet<number>,
  merges: boolean,
  userShare = 1,
): Segment[] {
  const isHidden = (item: Item): boolean =>
    item.kind === "round" || item.kind === "said" ? hide.has(item.id) : merges && isStub(item);
  const unseen = hide.has(window.items.findLast(isRound)?.id ?? 0) ? [] : justReadBack(window);
  const isMerged = (item: Item): boolean => merges && !unseen.includes(item);
  const toFit = items.filter((item) => (item.kind === "round" ? isHidden(item) : isMerged(item) && !isHidden(item)));
  const { quotes, collapsed } = wordsIn(ctx, window, toFit, userShare);
  const quoteOf = new Map(quotes.map((quote): [number, Quote] => [quote.id, quote]));
  const quoted = (ids: readonly { readonly id: number }[]): Segment[] => {
    const found = ids.flatMap(({ id }) => quoteOf.get(id) ?? []);
    for (const { id } of found) quoteOf.delete(id);
    return found.length > 0 ? [{ kind: "quoted", quotes: found }] : [];
  };

  let note = collapsed;
  const segments = items.flatMap((item): Segment[] => {
    const isDue = note && (item.id >= note.first || item === items.at(-1)) && !isStub(item) && item.kind !== "header";
    const before: Segment[] = isDue ? [{ kind: "quoted", quotes: [], collapsed: note }] : [];
    if (isDue) note = undefined;
    if (isHidden(item)) {
      return [
        ...before,
        { kind: "hidden", items: [item] },
        ...quoted(item.kind === "round" ? [item, ...item.results] : []),
      ];
    }
    if (item.kind === "quotes" && isMerged(item)) return [...before, ...quoted(item.quotes)];
    const quote = quoteOf.get(item.id);
    const isShortened = merges && item.kind === "said" && (!quote || quote.keep !== undefined);
    return [...before, ...(isShortened ? quoted([item]) : [{ kind: "kept", item } as const])];
  });
  return joined(note ? [...segments, { kind: "quoted", quotes: [], collapsed: note }] : segments);
}

/**
 * Gives rounds that have left the view a hidden segment in their place, `through` the last of them. A checkpoint may
 * tell of one again although no stub stands for it any more. `ids` are in order.
 */
export function withPlacesFor(ids: readonly number[], segments: readonly Segment[]): Segment[] {
  const end = segments.findLastIndex(({ kind }) => kind === "hidden");
  let placed = 0;
  const placeBefore = (id: number): Segment[] => {
    const through = ids.findLast((one) => one < id) ?? 0;
    const isNew = through > placed;
    placed = Math.max(placed, id);
    return isNew ? [{ kind: "hidden", items: [], through }] : [];
  };
  const spaced = segments.flatMap((segment, at): Segment[] => {
    if (at > end || segment.kind === "hidden") return [segment];
    if (segment.kind === "kept") {
      const { kind, id } = segment.item;
      return [...(kind === "round" || kind === "said" ? placeBefore(id) : []), segment];
    }
    const { quotes, collapsed } = segment;
    const singles = quotes.flatMap((quote): Segment[] => [
      ...placeBefore(quote.id),
      { kind: "quoted", quotes: [quote] },
    ]);
    return collapsed ? [{ kind: "quoted", quotes: [], collapsed }, ...singles] : singles;
  });
  return joined(spaced);
}

/** The new view, given the stub of each hidden segment. One may have none, if nothing of it is kept. */
export function itemsOf(
  ctx: DecisionContext,
  segments: readonly Segment[],
  stubOf: (hidden: Segment) => Item | undefined,
): Item[] {
  const stubs = segments.map((segment) => (segment.kind === "hidden" ? stubOf(segment) : undefined));
  const placed = segments.flatMap((segment, at): Segment[] => {
    const stub = stubs[at];
    if (segment.kind === "hidden") return stub ? [{ kind: "kept", item: stub }] : [];
    const next = segments[at + 1];
    const losesAnswer = next?.kind === "hidden" && next.items.length > 0 && !stubs[at + 1];
    return [losesAnswer && segment.kind === "kept" ? labelled(ctx, segment.item) : segment];
  });
  return withoutStubs(ctx, placed);
}

/** The items of what stays and of what is quoted. */
export const withoutStubs = (ctx: DecisionContext, segments: readonly Segment[]): Item[] =>
  joined(segments.filter(({ kind }) => kind !== "hidden")).flatMap((segment): readonly Item[] => {
    if (segment.kind === "quoted") return quotesItems(ctx, segment);
    return segment.kind === "kept" ? [segment.item] : [];
  });

/** With nothing of its answer after it, a request would look open. */
function labelled(ctx: DecisionContext, item: Item): Segment {
  const { id } = item;
  const { answeredThrough, pins } = ctx.state;
  const isAnswered = item.kind === "said" && id <= answeredThrough && eventAt(ctx, id, "message").role === "user";
  return isAnswered && !pins.includes(id) && !ctx.content(id).effects
    ? { kind: "quoted", quotes: [{ id, label: "answered" }] }
    : { kind: "kept", item };
}

export const hiddenIn = (segments: readonly Segment[]) => segments.filter((segment) => segment.kind === "hidden");
