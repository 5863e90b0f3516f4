import * as Result from "effect/Result";
import { ContextOverflow } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { stateRecord } from "../notes.ts";
import { breakdownOf, sizeOf, tokensOf } from "../pressure.ts";
import { advance, type Scene, type Settings } from "../scene.ts";
import { usualPreview } from "../shape.ts";
import { type Window, windowOf } from "../state.ts";
import { foldsIn } from "../stubs.ts";
import { carryOut, newestRoundAt, type Plan } from "./plan.ts";

/** Shares of the budget. */
const TAIL = 1 / 8;
const STUB = 1 / 12;
const STUBS_BEFORE_CHECKPOINT = 0.4;
const CHECKPOINT = 1 / 5;
/** When the budget is out of reach, a rewrite must still free this much, or every step would have one. */
const LEAST_RELIEF = 1 / 4;

const budgetOf = ({ budget }: Settings, window: Window): number => budget / window.scale;

/** Whether stubs have piled up so far that the next rewrite merges them into a checkpoint. */
export function checkpointIsNext(settings: Settings, window: Window): boolean {
  const stubs = window.items.filter((item) => item.kind === "fold" || item.kind === "checkpoint");
  return tokensOf(stubs) > budgetOf(settings, window) * (STUBS_BEFORE_CHECKPOINT - STUB);
}

/** Ways to get under the budget, cheapest first. None touches what the model has not seen. */
function gentlePlans(scene: Scene, window: Window): Plan[] {
  const budget = budgetOf(scene.settings, window);
  const fold: Plan = { reason: "budget", tail: budget * TAIL, stub: budget * STUB };
  const checkpoint: Plan = { ...fold, reason: "checkpoint", checkpoint: budget * CHECKPOINT };
  const tight: Plan = {
    reason: "checkpoint",
    tail: 0,
    stub: budget / 32,
    checkpoint: budget / 16,
    pastNarrative: true,
  };
  return checkpointIsNext(scene.settings, window) ? [checkpoint, tight] : [fold, checkpoint, tight];
}

/** Ways to get under the context limit when the newest round is itself too large. */
function lastResorts(scene: Scene, window: Window): Plan[] {
  const bare: Plan = { reason: "checkpoint", tail: 0, stub: 0, checkpoint: 0, pastNarrative: true };
  const { keep } = usualPreview(scene, window);
  const previews = [1, 4, 16, 64].map((by): Plan => ({ ...bare, preview: { over: keep / by + 50, keep: keep / by } }));
  return [...previews, { ...bare, checkpoint: keep / 4, hideNewest: true }, { ...bare, hideNewest: true }];
}

/** The size of the request that would be sent, with its state record. */
export function sizeToSend(scene: Scene, id: string): number {
  const { state } = advance(scene, stateRecord(scene, windowOf(scene.state, id)));
  return sizeOf(state, windowOf(state, id));
}

/** The rewrite, if any, that brings the active window's request under the budget, or failing that under the limit. */
export function relieve(scene: Scene): Result.Result<Event[], ContextOverflow> {
  const { budget, contextLimit } = scene.settings;
  const window = windowOf(scene.state);
  const size = sizeToSend(scene, window.id);
  if (size <= budget) return Result.succeed([]);

  let smallest = { events: [] as Event[], size };
  const attempt = (plans: readonly Plan[], goal: number): boolean =>
    plans.some((plan) => {
      const events = carryOut(scene, window, plan);
      const size = sizeToSend(advance(scene, events), window.id);
      if (size < smallest.size) smallest = { events, size };
      return smallest.size <= goal;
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
  const rounds = past.filter((item) => item.kind === "round");
  return window.items.some((item) => foldsIn(item).length > 0) || tokensOf(rounds) >= 2 * LIMITS.foldSaving;
}

/** The checkpoint that was asked for. It covers all but the newest round. */
export function compress(scene: Scene, window: Window): Event[] {
  const budget = budgetOf(scene.settings, window);
  return carryOut(scene, window, { reason: "compress", tail: 0, stub: budget * STUB, checkpoint: budget * CHECKPOINT });
}
