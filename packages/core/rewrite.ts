import type { EventOf, RewriteReason } from "../protocol/events.ts";
import type { Item } from "../protocol/items.ts";
import { estimateOf, sizeOf } from "./pressure.ts";
import type { Scene } from "./scene.ts";
import { type PreviewRule, reshape, usualPreview } from "./shape.ts";
import type { Window } from "./state.ts";

const isSame = (item: Item, old: Item | undefined): boolean =>
  item === old || (item.kind === "quotes" && JSON.stringify(item) === JSON.stringify(old));

/**
 * The event that turns a window's view into `items`. Their common start is kept as it is. After it, earlier state
 * records go, results are shaped again and reasoning is void. A `preview` rule reshapes from the first result on.
 */
export function rewrite(
  scene: Scene,
  window: Window,
  reason: RewriteReason,
  items: readonly Item[],
  preview?: PreviewRule,
): EventOf<"rewritten"> {
  const differs = items.findIndex((item, at) => !isSame(item, window.items[at]) || (preview && item.kind === "round"));
  const keep = differs < 0 ? items.length : differs;
  const kept = items.slice(0, keep);
  const moved = items
    .slice(keep)
    .filter((item) => item.kind !== "record")
    .map((item) => (item.kind === "round" ? { ...item, voided: true } : item));
  const rest = reshape(scene, kept, moved, preview ?? usualPreview(scene, window));
  const after = Math.ceil(estimateOf(scene.state, [...kept, ...rest]) * window.scale);
  return {
    type: "rewritten",
    window: window.id,
    reason,
    keep,
    items: rest,
    before: sizeOf(scene.state, window),
    after,
    budget: scene.settings.budget,
  };
}
