import { isRound } from "../items.ts";
import { requiredIn } from "../pins.ts";
import type { Situation } from "../policy.ts";
import { budgetOf, estimateOf, offsetOf } from "../pressure.ts";
import { excessUserTokens } from "../quotes.ts";
import type { Scene } from "../scene.ts";
import { liveRequest, type Window } from "../state.ts";
import { sumTokens } from "../tokens.ts";
import { partOf } from "./parts.ts";

/** The ids of the items that no plan may hide. */
export function requiredFor(scene: Scene, window: Window): Set<number> {
  const newest = window.items.findLast(isRound);
  const live = liveRequest(scene.state, window);
  return new Set([...requiredIn(scene, window), ...(newest ? [newest.id] : []), ...(live ? [live.id] : [])]);
}

/** The newest reply came after the last request, so by its time the cache is if anything older than it seems. */
function cacheExpired(scene: Scene, window: Window): boolean {
  const { cacheSeconds = Infinity } = scene.settings.prices;
  const newest = window.items.findLast(isRound);
  return newest !== undefined && scene.now - scene.timeOf(newest.id) > cacheSeconds * 1000;
}

export function situationOf(scene: Scene, window: Window, canNarrate: boolean): Situation {
  const { state, settings } = scene;
  return {
    parts: window.items.map((item) => {
      const part = partOf(scene, item);
      const offset = offsetOf(window, item);
      return offset === 0 ? part : { ...part, tokens: part.tokens + offset / window.scale };
    }),
    required: requiredFor(scene, window),
    setupTokens: estimateOf(state, []) + window.setupOffset / window.scale,
    budget: budgetOf(settings, window),
    excessUserTokens: excessUserTokens(scene, window),
    prices: settings.prices,
    cacheExpired: cacheExpired(scene, window),
    changesSetup: !state.managed && settings.tools === "recall",
    canNarrate,
    steps: window.steps,
    answeredThrough: state.answeredThrough,
    hiddenTokens: sumTokens(window.recentFolds),
  };
}
