import type { Item, RoundItem, ShownResult } from "../protocol/items.ts";
import { mapStrings } from "../protocol/json.ts";
import type { MessagePart, View, ViewPart } from "../protocol/view.ts";
import { neutralise } from "./fence.ts";
import { memoised } from "./memoised.ts";
import { isWhole, quotesText } from "./quotes.ts";
import { currentSystem, currentTools, eventAt, type Scene } from "./scene.ts";
import { shownTexts } from "./shape.ts";
import { type Window, windowOf } from "./state.ts";
import { stubOf, stubText } from "./stubs.ts";
import { promptFor, toolSpecs } from "./tools.ts";

/** Items and results never change, so each is rendered once. */
const renderedItems = new WeakMap<Item, ViewPart>();
const renderedResults = new WeakMap<ShownResult, MessagePart>();

/** What the model is sent in a window. It decides nothing: every choice was made by an event. */
export function project(scene: Scene, window: Window = windowOf(scene.state)): View {
  const { state } = scene;
  const { texts } = scene.settings;
  const offered = state.tools?.offered ?? [];
  const parts: ViewPart[] = [];
  for (const item of window.items) {
    if (item.kind === "round") for (const part of roundParts(scene, item)) parts.push(part);
    else parts.push(memoised(renderedItems, item, () => partOf(scene, item)));
  }
  return {
    system: currentSystem(scene),
    prompt: promptFor(texts, offered),
    parts,
    hostTools: currentTools(scene),
    engineTools: toolSpecs(texts, offered),
    spacer: texts.spacer,
    engaged:
      state.managed ||
      parts.some((part) => part.kind !== "message" || eventAt(scene, part.id, "message").origin === "engine"),
  };
}

const messagePart = (scene: Scene, id: number, voided = false): MessagePart => ({
  kind: "message",
  id,
  raw: eventAt(scene, id, "message").raw,
  content: scene.content(id),
  voided,
});

function partOf(scene: Scene, item: Exclude<Item, RoundItem>): ViewPart {
  const { id } = item;
  switch (item.kind) {
    case "said":
      return messagePart(scene, id);
    case "quotes": {
      const withMedia = item.quotes.filter((quote) => isWhole(quote) && scene.content(quote.id).mediaTokens > 0);
      const mediaFrom = withMedia.map((quote) => eventAt(scene, quote.id, "message").raw);
      return { kind: "quotes", id, text: quotesText(scene, item), mediaFrom };
    }
    case "fold":
    case "checkpoint": {
      const text = stubText(scene.settings.texts, item.kind, stubOf(scene, item));
      return { kind: item.kind, id, text };
    }
    default:
      return { kind: item.kind, id, text: eventAt(scene, id, "noted").text, attached: item.attached };
  }
}

function roundParts(scene: Scene, round: RoundItem): MessagePart[] {
  const { managed, setupAt } = scene.state;
  const reply = messagePart(scene, round.id, managed && (round.voided === true || round.id < setupAt));
  const results = round.results.map((result) =>
    managed ? memoised(renderedResults, result, () => resultPart(scene, result)) : messagePart(scene, result.id),
  );
  if (results.length < 2 || results.every(({ id }) => eventAt(scene, id, "message").origin === "host")) {
    return [reply, ...results];
  }
  // The engine answers before the host does, and some backends pair results by position.
  const positions = new Map(reply.content.calls.map(({ id }, at) => [id, at] as const).reverse());
  const position = ({ content }: MessagePart): number => positions.get(content.results[0]?.callId ?? "") ?? -1;
  return [reply, ...results.sort((a, b) => position(a) - position(b))];
}

function resultPart(scene: Scene, { id, cuts }: ShownResult): MessagePart {
  const stored = messagePart(scene, id);
  if (eventAt(scene, id, "message").origin === "engine") return stored;
  // Documents and search results count as media, yet the model reads their text.
  const part = stored.content.mediaTokens > 0 ? { ...stored, raw: mapStrings(stored.raw, neutralise) } : stored;
  const shown = shownTexts(part.content, cuts);
  return shown.every((text, at) => text === part.content.results[at]?.text) ? part : { ...part, shown };
}

/** The view with a message of the engine's at its end, for one request that the log does not keep. */
export const endingWith = (view: View, text: string): View => ({
  ...view,
  engaged: true,
  parts: [...view.parts, { kind: "context", id: 0, text }],
});
