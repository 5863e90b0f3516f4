import * as Schema from "effect/Schema";
import { type Event, Forecast, type Narrative, type RewriteReason } from "../../protocol/events.ts";
import type { Item } from "../../protocol/items.ts";
import type { DecisionContext } from "../decision-context.ts";
import { isHistory, isRound, isStub } from "../items.ts";
import { isEngineRound } from "../notes.ts";
import type { Plan } from "../policy.ts";
import { rewrite } from "../rewrite.ts";
import { type PreviewRule, usualPreview } from "../shape.ts";
import { readyNarrative, type Window } from "../state.ts";
import { countTokens } from "../tokens.ts";
import { checkpointed } from "./checkpoint.ts";
import { hasTooManyFiles, roundsToShed, withFewerAttachments } from "./files.ts";
import { folded } from "./folds.ts";
import { Pending } from "./job.ts";
import { partOf } from "./parts.ts";
import { hasExpired } from "./quotes.ts";
import { justReadBack } from "./read-back.ts";
import { requiredFor } from "./situation.ts";
import { sized, stubOf } from "./stubs.ts";

/** A policy's plan, or one of the engine's own for when that is not enough. */
export interface RewritePlan extends Plan {
  readonly reason: RewriteReason;
  /** A checkpoint may cover more than a waiting narrative does, and leaves it out if it has no room. */
  readonly isTight?: boolean;
  /** Scales the room for the user's earlier messages. */
  readonly userShare?: number;
  readonly preview?: PreviewRule;
}

/** Where what the model has not seen begins: at the newest round, or else after the last stub. */
export function newestRoundAt({ items }: Window): number {
  const at = items.findLastIndex(isHistory);
  if (at < 0) return items[0]?.kind === "header" ? 1 : 0;
  return items[at]?.kind === "round" ? at : at + 1;
}

/** The events that carry out a plan. Nothing moves: each stub takes the place of what it hides. */
export function applyPlan(ctx: DecisionContext, window: Window, plan: RewritePlan): Event[] {
  const pending = new Pending(ctx);
  const required = requiredFor(ctx, window);
  const isHeavy = hasTooManyFiles(ctx, window.items);
  const hide = new Set(plan.hide);
  const kept = window.items.filter(({ id }) => !hide.has(id));
  for (const id of isHeavy ? roundsToShed(ctx, kept, required) : []) hide.add(id);
  const clip = new Set(plan.clip);
  const isClipped = (item: Item): boolean => {
    const part = partOf(ctx, item);
    return part.kind === "round" && part.exchanges.some(({ id }) => clip.has(id));
  };
  const firstChange = window.items.findIndex((item) => hide.has(item.id) || isClipped(item));
  const start = plan.checkpoint || isHeavy ? 0 : Math.max(0, firstChange);
  const rest = withoutSpentNotes(ctx, window, start, plan.checkpoint === true);

  const narrative = narrativeFor(window, plan);
  const job = { pending, window, hide, narrative, digestTokens: plan.digestTokens, userShare: plan.userShare };
  const changed = plan.checkpoint ? checkpointed(job, rest, plan.isTight === true) : folded(job, rest);
  const placed = [...window.items.slice(0, start), ...withNarrativeInPlace(pending.ctx, changed, ctx.state.seq)];
  const items = withFewerAttachments(pending.ctx, placed, required, justReadBack(window));
  const preview = { ...(plan.preview ?? usualPreview(ctx, window)), clip };
  const rewritten = rewrite(pending.ctx, window, plan.reason, items, { preview, from: start });
  // A host's own policy may give anything, such as NaN, and the log must stay readable.
  const { forecast } = plan;
  return [...pending.events, Schema.is(Forecast)(forecast) ? { ...rewritten, forecast } : rewritten];
}

/** The waiting narrative, if the plan has room for it. One of the whole past is otherwise left for a checkpoint. */
function narrativeFor(window: Window, plan: RewritePlan): Narrative | undefined {
  const ready = readyNarrative(window);
  if (plan.isTight) return countTokens(ready?.text ?? "") > plan.digestTokens ? undefined : ready;
  return plan.checkpoint || plan.narrate || ready?.from !== undefined ? ready : undefined;
}

/** Moves a narrative that is newer than `since` to after the last kept round that it tells of, short of the newest. */
function withNarrativeInPlace(ctx: DecisionContext, items: readonly Item[], since: number): readonly Item[] {
  const at = items.findLastIndex((item) => item.id > since && isStub(item) && stubOf(ctx, item).narrative);
  const stub = items[at];
  if (stub?.kind !== "fold" && stub?.kind !== "checkpoint") return items;
  const through = stubOf(ctx, stub).narrative?.through ?? 0;
  const last = items
    .slice(0, Math.max(0, items.findLastIndex(isRound)))
    .findLastIndex((item) => isRound(item) && item.id <= through);
  if (last <= at) return items;
  const narrative = sized(ctx, { kind: stub.kind, id: stub.id, tokens: 0, shows: "narrative" });
  return items.with(at, sized(ctx, { ...stub, shows: "record" })).toSpliced(last + 1, 0, narrative);
}

/** A new state record follows every rewrite, and the text for a step is spent once a reply for the host or another text follows it. */
function withoutSpentNotes(ctx: DecisionContext, window: Window, start: number, dropsLate: boolean): Item[] {
  const unseenAt = newestRoundAt(window);
  const stepAt = window.items.findLastIndex((item) => isHistory(item) && !isEngineRound(ctx, item));
  const isSpent = ({ kind, id }: Item, at: number): boolean =>
    kind === "record" ||
    (kind === "said" && hasExpired(ctx, id)) ||
    (kind === "context" && at < stepAt) ||
    (kind === "late" && dropsLate && at < unseenAt);
  return window.items
    .filter((item, at) => at >= start && !isSpent(item, at))
    .filter((item, at, items) => item.kind !== "context" || items[at + 1]?.kind !== "context");
}
