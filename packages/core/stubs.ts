import type { EventOf } from "../protocol/events.ts";
import { foldId, messageId, rangeId } from "../protocol/ids.ts";
import type { Fact, Item } from "../protocol/items.ts";
import { fenced, neutralise, tagged } from "./fence.ts";
import { foldsIn, isFoldable } from "./items.ts";
import { engineTextTokens, tokensOf } from "./pressure.ts";
import { eventAt, type Scene, serves } from "./scene.ts";
import type { Window } from "./state.ts";
import type { Texts } from "./texts.ts";

type Stub = Pick<EventOf<"checkpointed">, "title" | "facts" | "narrative">;

/** A fold's or a checkpoint's text. What was taken from tools is inside the fence. */
export function stubText(texts: Texts, kind: "fold" | "checkpoint", { title, facts, narrative }: Stub): string {
  const line = ({ id, text }: Fact, previous?: Fact): string =>
    id === previous?.id ? text : `${messageId(id)} ${text}`;
  const excerpts = facts.filter((fact) => fact.kind !== "summary").map((fact, at, all) => line(fact, all[at - 1]));
  const lines = [
    title,
    ...(narrative ? [texts.narrative(messageId(narrative.through)), narrative.text] : []),
    ...facts.filter((fact) => fact.kind === "summary").map((fact) => line(fact)),
    ...(excerpts.length > 0 ? [texts.excerpts, fenced(excerpts.join("\n"))] : []),
  ];
  return tagged(kind, neutralise(lines.join("\n")));
}

/** The messages that these items show or stand for, in order. The user's own are never counted as hidden. */
export function messagesIn(scene: Scene, items: readonly Item[]): number[] {
  const own = items.flatMap((item) => (item.kind === "round" ? [item.id, ...item.results.map(({ id }) => id)] : []));
  const nested = items.flatMap(foldsIn).flatMap((id) => eventAt(scene, id, "folded").messages);
  return [...own, ...nested].sort((a, b) => a - b);
}

/** The event that folds `items`. It must be the scene's next event. */
export function foldEvent(
  scene: Scene,
  window: Window,
  items: readonly Item[],
  by: EventOf<"folded">["by"],
  facts: readonly Fact[],
): EventOf<"folded"> {
  const { texts } = scene.settings;
  const hidden = items.filter(isFoldable);
  const messages = messagesIn(scene, hidden);
  const range = rangeId(messages[0] ?? 0, messages.at(-1) ?? 0);
  const title = texts.fold(foldId(scene.state.seq + 1), range, serves(scene, "fold_read"));
  const tokens = engineTextTokens(stubText(texts, "fold", { title, facts }));
  const sourceTokens = tokensOf(hidden);
  return { type: "folded", window: window.id, by, title, facts, tokens, sourceTokens, items: hidden, messages };
}
