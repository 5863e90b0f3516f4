/** `fold_read` shows a user's attachments again in a quote after its round. That quote is part of the round's answer. */
import type { Item } from "../../protocol/items.ts";
import { isRound } from "../items.ts";
import type { Window } from "../state.ts";

/** Those of the newest round, which the model has yet to see. Only they are written between a reply and its results. */
export function justReadBack({ items }: Window): Item[] {
  const at = items.findLastIndex(isRound);
  const round = items[at];
  if (round?.kind !== "round") return [];
  const end = round.results.at(-1)?.id ?? 0;
  return items.slice(at + 1).filter(({ kind, id }) => kind === "quotes" && id > round.id && id < end);
}
