import type { Item, RoundItem } from "../protocol/items.ts";

export const isRound = (item: Item): item is RoundItem => item.kind === "round";

/** It stands for hidden rounds. */
export const isStub = ({ kind }: Item): boolean => kind === "fold" || kind === "checkpoint";

/** A narrative that stands apart from its stub. */
export const isNarrative = (item: Item): boolean => "shows" in item && item.shows === "narrative";

/** The model's own past, whole or as a stub: what a checkpoint can cover. */
export const isHistory = (item: Item): boolean => isRound(item) || isStub(item);

/** What a fold can hide. Folds nest, and a checkpoint stays where it is. */
export const isFoldable = (item: Item): boolean => isRound(item) || foldsIn(item).length > 0;

/** What the user or the host said, in its own place or quoted. */
export const isWords = ({ kind }: Item): boolean => kind === "said" || kind === "quotes";

/** The item, with any reasoning in it marked as written for another view. */
export const voided = (item: Item): Item => (isRound(item) ? { ...item, voided: true } : item);

/** The folds that an item is or carries. */
export function foldsIn(item: Item): readonly number[] {
  if (isRound(item)) return item.folds ?? [];
  return item.kind === "fold" && !isNarrative(item) ? [item.id] : [];
}

/** The events that must be loaded to show an item. */
export function eventsOfItem(item: Item): number[] {
  if (item.kind === "quotes") return item.quotes.map((quote) => quote.id);
  if (item.kind !== "round") return [item.id];
  const seqs = [item.id];
  for (const { id } of item.results) seqs.push(id);
  return item.folds ? seqs.concat(item.folds) : seqs;
}
