import { dequal } from "dequal/lite";
import type { EventOf, RewriteReason } from "../protocol/events.ts";
import type { Item } from "../protocol/items.ts";
import { isRound, voided } from "./items.ts";
import { expectedSize, sizeOf } from "./pressure.ts";
import type { Scene } from "./scene.ts";
import { type PreviewRule, reshape, usualPreview } from "./shape.ts";
import { type Window, windowOf } from "./state.ts";

type Rewritten = EventOf<"rewritten">;

const rewritten = (
  { settings }: Scene,
  window: Window,
  change: Omit<Rewritten, "type" | "window" | "budget">,
): Rewritten => ({
  type: "rewritten",
  window: window.id,
  ...change,
  budget: settings.budget,
});

const isSame = (item: Item, old: Item | undefined): boolean =>
  item === old || (item.kind === "quotes" && JSON.stringify(item) === JSON.stringify(old));

/**
 * The event that turns a window's view into `items`. Their common start is kept as it is. After it, earlier state
 * records go, results are shaped again and reasoning is void. `reshaping` starts that earlier, if a result changes.
 */
export function rewrite(
  scene: Scene,
  window: Window,
  reason: RewriteReason,
  items: readonly Item[],
  reshaping?: { readonly preview: PreviewRule; readonly from: number },
): Rewritten {
  const { preview = usualPreview(scene, window), from = Infinity } = reshaping ?? {};
  const isReshaped = (item: Item): boolean => isRound(item) && !dequal(item, reshape(scene, item, preview));
  const differs = items.findIndex((item, at) => !isSame(item, window.items[at]) || (at >= from && isReshaped(item)));
  const keep = differs < 0 ? items.length : differs;
  const kept = items.slice(0, keep);
  const rest = items
    .slice(keep)
    .filter((item) => item.kind !== "record")
    .map((item) => reshape(scene, voided(item), preview));
  const before = sizeOf(scene.state, window);
  const after = expectedSize(scene.state, window, [...kept, ...rest]);
  return rewritten(scene, window, { reason, keep, items: rest, before, after });
}

/** The rewrite that a new system prompt or new tools amount to. `before` is the request's size under the old ones. */
export function setupRewrite(scene: Scene, window: Window, before: number): Rewritten {
  const after = expectedSize(scene.state, window, window.items);
  return rewritten(scene, window, { reason: "setup", keep: window.items.length, items: [], before, after });
}

/** The rewrite that voids the reasoning of the active window's rounds after `seq`, unless it is void already. */
export function voidReasoningAfter(scene: Scene, seq: number): Rewritten[] {
  const window = windowOf(scene.state);
  const keep = window.items.findIndex((item) => isRound(item) && item.id > seq && !item.voided);
  if (keep < 0) return [];
  const items = window.items.slice(keep).map(voided);
  const size = sizeOf(scene.state, window);
  return [rewritten(scene, window, { reason: "setup", keep, items, before: size, after: size })];
}
