import * as Result from "effect/Result";
import { ContextOverflow } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { foldsIn, isRound } from "../items.ts";
import { stateRecord } from "../notes.ts";
import { breakdownOf, budgetOf, sizeOf, tokensOf } from "../pressure.ts";
import { advance, type Scene } from "../scene.ts";
import { usualPreview } from "../shape.ts";
import { type Window, windowOf } from "../state.ts";
import { carryOut, newestRoundAt, type Plan } from "./plan.ts";
import { checkpointIsNext, foldPays, roomForStubs, stubTokens, TAIL } from "./timing.ts";

/** Shares of the room that the budget leaves for stubs. */
const STUB = 0.3;
const THIN_STUB = 0.1;
const CHECKPOINT = 0.7;
/** Shares of what is hidden. Whoever asks for a checkpoint wants room, and gets more of it. */
const DIGEST = 1 / 2;
const REQUESTED_DIGEST = 1 / 8;
/** When the budget is out of reach, a rewrite must still free this share of it, or every step would have one. */
const LEAST_RELIEF = 1 / 4;

/** Ways to get under the budget, cheapest first. None touches what the model has not seen. */
function gentlePlans({ state, settings }: Scene, window: Window): Plan[] {
  const room = roomForStubs(state, settings, window);
  const stub = room * Math.max(THIN_STUB, Math.min(STUB, 1 + THIN_STUB - stubTokens(window) / room));
  const fold: Plan = { reason: "budget", tail: budgetOf(settings, window) * TAIL, stub, share: DIGEST };
  const checkpoint: Plan = { ...fold, reason: "checkpoint", checkpoint: room * CHECKPOINT };
  const tight: Plan = { ...checkpoint, tail: 0, stub: room / 32, checkpoint: room / 16, pastNarrative: true };
  return checkpointIsNext(state, settings, window) ? [checkpoint, tight] : [fold, checkpoint, tight];
}

/** Ways to get under the context limit when the newest round is itself too large. */
function lastResorts(scene: Scene, window: Window): Plan[] {
  const bare: Plan = {
    reason: "checkpoint",
    tail: 0,
    stub: 0,
    share: REQUESTED_DIGEST,
    checkpoint: 0,
    pastNarrative: true,
  };
  const { keep } = usualPreview(scene, window);
  const previews = [1, 4, 16, 64].map((by): Plan => ({ ...bare, preview: { over: keep / by + 50, keep: keep / by } }));
  return [...previews, { ...bare, checkpoint: keep / 4, hideNewest: true }, { ...bare, hideNewest: true }];
}

/** The size of the request that would be sent, with its state record. */
export function sizeToSend(scene: Scene, id: string): number {
  const { state } = advance(scene, stateRecord(scene, windowOf(scene.state, id)));
  return sizeOf(state, windowOf(state, id));
}

/** Whether the active window is over the budget, or would be cheaper folded. */
export const rewriteIsDue = (scene: Scene): boolean =>
  sizeToSend(scene, scene.state.active) > scene.settings.budget ||
  foldPays(scene.state, scene.settings, windowOf(scene.state));

/**
 * The rewrite that is due: one that brings the active window's request under the budget, or failing that under the
 * limit. The folds in hindsight must be loaded.
 */
export function relieve(scene: Scene): Result.Result<Event[], ContextOverflow> {
  const { budget, contextLimit } = scene.settings;
  const window = windowOf(scene.state);
  const size = sizeToSend(scene, window.id);

  let smallest = { events: [] as Event[], size };
  /** Tries plans in order until one reaches the goal. `smallest` keeps the best, whether or not any does. */
  const attempt = (plans: readonly Plan[], goal: number): boolean =>
    plans.some((plan) => {
      const events = carryOut(scene, window, plan);
      const after = sizeToSend(advance(scene, events), window.id);
      if (after < smallest.size) smallest = { events, size: after };
      return smallest.events.length > 0 && smallest.size <= goal;
    });

  if (attempt(gentlePlans(scene, window), budget)) return Result.succeed(smallest.events);
  if (size <= contextLimit) return Result.succeed(size - smallest.size >= budget * LEAST_RELIEF ? smallest.events : []);
  if (smallest.size <= contextLimit || attempt(lastResorts(scene, window), contextLimit)) {
    return Result.succeed(smallest.events);
  }
  const { state } = advance(scene, smallest.events);
  const breakdown = breakdownOf(state, windowOf(state));
  return Result.fail(new ContextOverflow({ tokens: smallest.size, contextLimit, breakdown }));
}

/** Whether there is a fold to cover, or enough history for a checkpoint to pay. */
export function isWorthCompressing(window: Window): boolean {
  const past = window.items.slice(0, newestRoundAt(window));
  const rounds = past.filter(isRound);
  return window.items.some((item) => foldsIn(item).length > 0) || tokensOf(rounds) >= 2 * LIMITS.foldSaving;
}

/** The checkpoint that was asked for. It covers all but the newest round. */
export function compress(scene: Scene, window: Window): Event[] {
  const room = roomForStubs(scene.state, scene.settings, window);
  const sizes = { tail: 0, stub: room * STUB, share: REQUESTED_DIGEST, checkpoint: (room * CHECKPOINT) / 2 };
  return carryOut(scene, window, { reason: "compress", ...sizes });
}
