import { originalText } from "../../core/commands/reads.ts";
import { newestRoundAt } from "../../core/policy/plan.ts";
import { estimateOf } from "../../core/pressure.ts";
import { project } from "../../core/project.ts";
import { eventAt, type Scene } from "../../core/scene.ts";
import { liveRequest, type Window } from "../../core/state.ts";
import { messagesIn } from "../../core/stubs.ts";
import type { View } from "../../protocol/view.ts";

/** What a narrative would cover: a window's history before its newest round. */
export interface Source {
  readonly window: Window;
  /** The request that led to the newest round, which the provider has cached. */
  readonly view: View;
  readonly viewTokens: number;
  readonly viewText: string;
  /** The messages since the last checkpoint, the user's among them, and the last that is part of a round. */
  readonly messages: readonly number[];
  readonly through: number;
  /** The last checkpoint's narrative, or "". */
  readonly earlier: string;
  readonly userText: string;
}

export function sourceOf(scene: Scene, window: Window): Source | undefined {
  const items = window.items.slice(0, newestRoundAt(window));
  const hidden = messagesIn(scene, items);
  const through = hidden.at(-1);
  if (through === undefined) return undefined;

  const words = items.flatMap((item) => {
    if (item.kind === "quotes") return item.quotes.map(({ id }) => id);
    return item.kind === "said" ? [item.id] : [];
  });
  const view = project(scene, { ...window, items });
  const shown = view.parts.map((part) =>
    part.kind === "message" ? originalText(scene.settings.texts, part.content) : part.text,
  );
  const live = liveRequest(scene.state, window)?.id ?? 0;
  const request = words.includes(live) ? live : words.at(-1);
  return {
    window,
    view,
    viewTokens: Math.ceil(estimateOf(scene.state, items) * window.scale),
    viewText: [JSON.stringify([view.system, view.hostTools, view.engineTools]), ...shown].join("\n"),
    messages: [...new Set([...words.filter((id) => id < through), ...hidden])].sort((a, b) => a - b),
    through,
    earlier: (window.checkpoint && eventAt(scene, window.checkpoint.id, "checkpointed").narrative?.text) ?? "",
    userText: request === undefined ? "" : scene.content(request).text,
  };
}
