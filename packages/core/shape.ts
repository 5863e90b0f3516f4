import type { Content } from "../protocol/content.ts";
import { messageId } from "../protocol/ids.ts";
import type { Cut, Item, ShownResult } from "../protocol/items.ts";
import { neutralise } from "./fence.ts";
import { memoised } from "./memoised.ts";
import { budgetOf } from "./pressure.ts";
import { findRepeats, type LineIndex, lineIndex } from "./repeats.ts";
import { eventAt, type Scene, serves } from "./scene.ts";
import type { Window } from "./state.ts";
import { countTokens, lengthWithin, messageTokens } from "./tokens.ts";

/** How much of a result is shown: past `over` tokens it becomes a preview of `keep`. */
export interface PreviewRule {
  readonly over: number;
  readonly keep: number;
}

export function usualPreview({ settings }: Scene, window: Window): PreviewRule {
  const budget = budgetOf(settings, window);
  return { over: budget / 4, keep: budget / 8 };
}

const cutMarker = (text: string): string => `<casement-cut>${text}</casement-cut>`;

/** The text of each result as the model sees it. */
export function shownTexts({ results }: Content, cuts: readonly Cut[] = []): string[] {
  const cutsOf = results.map((): Cut[] => []);
  for (const cut of cuts) cutsOf[cut.result]?.push(cut);
  return results.map(({ text }, result) => {
    let shown = "";
    let at = 0;
    for (const cut of cutsOf[result] ?? []) {
      shown += neutralise(text.slice(at, cut.from)) + cut.text;
      at = cut.to;
    }
    return shown + neutralise(text.slice(at));
  });
}

const indexes = new WeakMap<ShownResult, LineIndex[]>();

/** Without a bound, each of thousands of parallel results would be compared with all before it. */
const RESULTS_COMPARED = 128;

/** What a pointer may point at: the host's newest results, as these items show them. */
function sourcesIn(scene: Scene, items: readonly Item[]): LineIndex[] {
  const results = items.flatMap((item) => (item.kind === "round" ? item.results.slice(-RESULTS_COMPARED) : []));
  const sources: LineIndex[] = [];
  for (const result of results.slice(-RESULTS_COMPARED)) {
    const index = memoised(indexes, result, () => {
      const fromHost = eventAt(scene, result.id, "message").origin === "host";
      return fromHost ? shownTexts(scene.content(result.id), result.cuts).map(lineIndex) : [];
    });
    for (const source of index) sources.push(source);
  }
  return sources.slice(-RESULTS_COMPARED);
}

export interface Incoming {
  readonly id: number;
  readonly content: Content;
  readonly tokens: number;
}

/** How a host's tool message is shown after the items `before` it: oversized results previewed, repeats pointed at. */
export function shape(scene: Scene, message: Incoming, before: readonly Item[], rule: PreviewRule): ShownResult {
  const { id, content, tokens } = message;
  const { texts } = scene.settings;
  const cuts = content.results.flatMap(({ text }, result): Cut[] => {
    const size = content.results.length === 1 || tokens <= rule.over ? tokens - content.mediaTokens : countTokens(text);
    if (size > rule.over) {
      const from = lengthWithin(text, rule.keep * 0.7);
      const to = text.length - lengthWithin(text, rule.keep * 0.3, "end");
      const note = texts.preview(messageId(id), Math.round(size - rule.keep), serves(scene, "fold_read"));
      return from < to ? [{ result, from, to, text: `\n${cutMarker(note)}\n` }] : [];
    }
    return findRepeats(text, () => sourcesIn(scene, before)).map(({ from, to }) => ({
      result,
      from,
      to,
      text: cutMarker(texts.pointer(messageId(id))),
    }));
  });
  if (cuts.length === 0) return { id, tokens };
  const results = shownTexts(content, cuts).map((text) => ({ callId: "", text, failed: false }));
  return { id, tokens: messageTokens({ ...content, results }), cuts };
}

/** Shapes the results of `items` again for their new place, which restores text whose earlier copy is gone. */
export function reshape(scene: Scene, kept: readonly Item[], items: readonly Item[], rule: PreviewRule): Item[] {
  const view = [...kept];
  for (const item of items) {
    if (item.kind !== "round") {
      view.push(item);
      continue;
    }
    const results: ShownResult[] = [];
    for (const result of item.results) {
      const { origin, tokens } = eventAt(scene, result.id, "message");
      const message = { id: result.id, tokens, content: scene.content(result.id) };
      results.push(origin === "engine" ? result : shape(scene, message, [...view, { ...item, results }], rule));
    }
    view.push({ ...item, results });
  }
  return view.slice(kept.length);
}
