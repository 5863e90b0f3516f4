/** Keeps a view within the providers' limits on images and bytes, which screenshots reach long before any budget. */
import type { Files } from "../../protocol/content.ts";
import type { Item, Quote } from "../../protocol/items.ts";
import type { DecisionContext, Settings } from "../decision-context.ts";
import { isRound } from "../items.ts";
import { fieldCache, memoised } from "../memoised.ts";
import { isWhole, quotesItems } from "./quotes.ts";

/** Anthropic takes 100 images on any model, and Bedrock and Gemini take requests of 20 MB. */
const USUAL_LIMIT: Files = { count: 100, bytes: 18e6 };
const NO_LIMIT: Files = { count: Infinity, bytes: Infinity };
/** A rewrite goes down to this share of the limit, so that the next file does not call for another. */
const LEFT = 1 / 2;

/** What is hidden from a model with no read tool is lost to it, so only a provider's refusal sets a limit there. */
const fileLimitOf = ({ fileLimit, tools }: Settings): Files => fileLimit ?? (tools === "none" ? NO_LIMIT : USUAL_LIMIT);

/** The limit to keep once a provider has refused these files, for their count or their bytes. */
export function limitBelow(refused: Files, measure: keyof Files, limit = USUAL_LIMIT): Files {
  return refused[measure] > 0 ? { ...limit, [measure]: Math.min(limit[measure], refused[measure] - 1) } : limit;
}

export const sumFiles = (all: readonly (Files | undefined)[]): Files => ({
  count: all.reduce((total, files) => total + (files?.count ?? 0), 0),
  bytes: all.reduce((total, files) => total + (files?.bytes ?? 0), 0),
});

/** The ids of the messages whose files an item shows. */
function shownBy(item: Item): number[] {
  if (isRound(item)) return [item, ...item.results].map(({ id }) => id);
  if (item.kind === "quotes") return item.quotes.filter(isWhole).map(({ id }) => id);
  return item.kind === "said" ? [item.id] : [];
}

const filesOf = (ctx: DecisionContext, ids: readonly number[]): Files =>
  sumFiles(ids.map((id) => ctx.content(id).files));

const exceeds = ({ count, bytes }: Files, limit: Files, share = 1): boolean =>
  count > limit.count * share || bytes > limit.bytes * share;

/** Every step asks about the whole view, so each item is looked at once. */
const filesByItem = fieldCache<Item, Files>();
const NO_FILES: Files = { count: 0, bytes: 0 };
const nonEmpty = (files: Files): Files => (files.count + files.bytes > 0 ? files : NO_FILES);

export function hasTooManyFiles(ctx: DecisionContext, items: readonly Item[]): boolean {
  const all = items.map((item) => memoised(filesByItem, item, () => nonEmpty(filesOf(ctx, shownBy(item)))));
  return exceeds(sumFiles(all.filter((files) => files !== NO_FILES)), fileLimitOf(ctx.settings));
}

/** Whether a message's files may join the items that cannot be hidden to make room. */
export function hasRoomForFiles(ctx: DecisionContext, staying: readonly Item[], id: number): boolean {
  const ids = staying.flatMap(shownBy);
  return filesOf(ctx, ids).count === 0 || !exceeds(filesOf(ctx, [...ids, id]), fileLimitOf(ctx.settings));
}

/** Whether the items are over the limit, and hold a file that need not stay. */
export const mustShedFiles = (
  ctx: DecisionContext,
  items: readonly Item[],
  required: () => ReadonlySet<number>,
): boolean =>
  hasTooManyFiles(ctx, items) &&
  items.some((item) => filesOf(ctx, shownBy(item)).count > 0 && !required().has(item.id));

/** The first of `candidates` that must go for enough of the files in `items` to go. */
function toShed<Candidate>(
  ctx: DecisionContext,
  items: readonly Item[],
  candidates: readonly Candidate[],
  idsOf: (candidate: Candidate) => number[],
  share = LEFT,
): Candidate[] {
  let left = filesOf(ctx, items.flatMap(shownBy));
  return candidates.filter((candidate) => {
    const { count, bytes } = filesOf(ctx, idsOf(candidate));
    if (count === 0 || !exceeds(left, fileLimitOf(ctx.settings), share)) return false;
    left = { count: left.count - count, bytes: left.bytes - bytes };
    return true;
  });
}

/** The ids of the oldest rounds with files. They go before the user's own attachments. */
export function roundsToShed(ctx: DecisionContext, items: readonly Item[], required: ReadonlySet<number>): number[] {
  const rounds = items.filter((item) => isRound(item) && !required.has(item.id));
  return toShed(ctx, items, rounds, shownBy).map(({ id }) => id);
}

/**
 * The items with the user's oldest attachments left out, if they are still too many. The words stay, as quotes. Those in
 * `unseen` go only if the limit itself cannot be met otherwise.
 */
export function withFewerAttachments(
  ctx: DecisionContext,
  items: readonly Item[],
  required: ReadonlySet<number>,
  unseen: readonly Item[],
): readonly Item[] {
  const spared = new Set([...required, ...unseen.map(({ id }) => id)]);
  return downTo(ctx, downTo(ctx, items, spared, LEFT), required, 1);
}

function downTo(
  ctx: DecisionContext,
  items: readonly Item[],
  required: ReadonlySet<number>,
  share: number,
): readonly Item[] {
  if (!hasTooManyFiles(ctx, items)) return items;
  const messages = items.filter((item) => !isRound(item) && !required.has(item.id)).flatMap(shownBy);
  const shed = new Set(
    toShed(
      ctx,
      items,
      messages.filter((id) => !required.has(id)),
      (id) => [id],
      share,
    ),
  );
  const bare = (quote: Quote): Quote =>
    shed.has(quote.id) ? { ...quote, keep: ctx.content(quote.id).text.length } : quote;
  return items.flatMap((item) => {
    if (isRound(item) || !shownBy(item).some((id) => shed.has(id))) return [item];
    if (item.kind === "quotes") return quotesItems(ctx, { ...item, quotes: item.quotes.map(bare) });
    const label = item.id <= ctx.state.answeredThrough ? "answered" : "open";
    return quotesItems(ctx, { quotes: [bare({ id: item.id, label })] });
  });
}
