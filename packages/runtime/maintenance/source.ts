import { originalText } from "../../core/commands/reads.ts";
import { newestRoundAt } from "../../core/compaction/apply-plan.ts";
import { dueRewrite } from "../../core/compaction/compact.ts";
import { eventsOfItem, isHistory, isRound, isStub, isWords } from "../../core/items.ts";
import type { Plan } from "../../core/policy.ts";
import { expectedSize, itemTokens, sizeOf, tokensOf } from "../../core/pressure.ts";
import { project } from "../../core/project.ts";
import { eventAt, type Scene, type Settings } from "../../core/scene.ts";
import { oneLine } from "../../core/slice.ts";
import type { Window } from "../../core/state.ts";
import { lastMessageIn, messagesIn, stubOf, stubText } from "../../core/stubs.ts";
import type { View } from "../../protocol/view.ts";

/** Enough of a message to tell its language. */
const SAMPLE_LENGTH = 400;
/** Within this share of the budget, a rewrite is near. */
const NEAR = 0.15;
const NEWEST_TOKENS = 3000;

/** How much the view may grow before a narrative that is begun now is needed. */
export function growthAhead({ budget }: Settings, { items, scale }: Window): number {
  const largest = items.filter(isRound).reduce((most, round) => Math.max(most, itemTokens(round)), 0);
  return Math.max(budget * NEAR, largest * scale);
}

/** What a narrative would cover: a window's history, usually without its newest round. */
export interface NarrativeSource {
  readonly window: Window;
  /** The view of that history, which the provider has cached. */
  readonly view: View;
  readonly viewTokens: number;
  /** How much of that view a checkpoint can hide. */
  readonly historyTokens: number;
  /** The messages that no checkpoint stands for, the user's among them, and the last that is part of a round. */
  readonly messages: readonly number[];
  readonly through: number;
  /** Present if earlier narratives stay in view, and this one goes on from them. */
  readonly from?: number;
  /** What stands for the messages before those: a narrative, or a whole checkpoint that its narrative falls short of. */
  readonly earlier: { readonly narrative: string; readonly checkpoint: string };
  /** The start of each user message in the view. */
  readonly userTexts: readonly string[];
}

/** Without its newest round, a writer may call undone what that round did. But the round is not in the cache yet. */
function isCheapToInclude({ state, settings }: Scene, window: Window): boolean {
  const newest = tokensOf(window.items.slice(newestRoundAt(window)));
  return newest <= NEWEST_TOKENS && sizeOf(state, window) <= settings.budget;
}

/** The next rewrite, if it wants a narrative. Unless it is due now, that depends on the size of results yet to come. */
function narratedPlan(scene: Scene, window: Window): Plan | undefined {
  const planAt = (ahead: number) => dueRewrite(scene, window, true, ahead)?.plan;
  const due = planAt(0);
  const ahead = growthAhead(scene.settings, window);
  return (due ? [due] : [ahead, ahead / 2].map(planAt)).find((plan) => plan?.narrate);
}

/** Undefined if the window's next rewrite needs no narrative. */
export function narrativeSourceOf(scene: Scene, window: Window, isInRequest: boolean): NarrativeSource | undefined {
  const isRequested = scene.state.checkpointsRequested.includes(window.id);
  const plan = isRequested ? { checkpoint: true } : narratedPlan(scene, window);
  if (!plan) return undefined;

  const items =
    isInRequest && isCheapToInclude(scene, window) ? window.items : window.items.slice(0, newestRoundAt(window));
  const hidden = messagesIn(scene, items);
  if (hidden.length === 0) return undefined;
  // The rounds in view may all be older than a checkpoint's end, as pinned ones are.
  const through = lastMessageIn(scene, items.filter(isHistory));

  const words = items.filter(isWords).flatMap(eventsOfItem);
  const previous = window.checkpoint && eventAt(scene, window.checkpoint.id, "checkpointed");
  const isNarrated =
    previous?.narrative &&
    previous.narrative.from === undefined &&
    previous.narrative.through >= previous.coveredThrough;
  const narrative = isNarrated ? previous.narrative : undefined;
  const narrated = items
    .filter(isStub)
    .reduce((last, item) => Math.max(last, stubOf(scene, item).narrative?.through ?? 0), 0);
  const from = plan.checkpoint ? undefined : narrated + 1;
  const read = from === undefined ? (narrative?.through ?? 0) : narrated;
  return {
    window,
    view: project(scene, { ...window, items }),
    viewTokens: expectedSize(scene.state, window, items),
    historyTokens: tokensOf(items.filter(isHistory)),
    messages: [...new Set([...words, ...hidden])].filter((id) => id > read && id <= through).sort((a, b) => a - b),
    through,
    from,
    earlier: {
      narrative: from === undefined ? (narrative?.text ?? "") : "",
      checkpoint:
        from === undefined && previous && !narrative ? stubText(scene.settings.texts, "checkpoint", previous) : "",
    },
    userTexts: words
      .map((id) => scene.content(id))
      .flatMap(({ role, text }) => (role === "user" ? oneLine(text, SAMPLE_LENGTH) : [])),
  };
}

/** All the text that a view shows, for checking what a narrative cites. */
export function textOf({ texts }: Scene["settings"], { system, prompt, hostTools, engineTools, parts }: View): string {
  const shown = parts.map((part) => (part.kind === "message" ? originalText(texts, part.content) : part.text));
  return [JSON.stringify([system, hostTools, engineTools]), prompt, ...shown].join("\n");
}
