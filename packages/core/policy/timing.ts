import { isRound, isStub, isWords } from "../items.ts";
import { budgetOf, estimateOf, itemTokens, sizeOf, tokensOf } from "../pressure.ts";
import { fullBudget, type Settings } from "../scene.ts";
import type { State, Window } from "../state.ts";

/** What a token costs when it is read from the cache, and what more it costs when it is written there. */
const READ_PRICE = 0.1;
const REWRITE_PRICE = 1.15;
/** A stub and a state record, roughly. */
const REWRITE_TOKENS = 1500;
/** A rewrite also forgets, so carrying the rounds must have cost this many times its price. */
const PAYBACK = 2;
const FEWEST_TOKENS_EARLY = 5000;

/** Shares of the budget. */
export const TAIL = 1 / 64;
const NO_REWRITE_BELOW = 1 / 3;
const FEWEST_EARLY = 1 / 6;
const NEAR = 0.15;

/** With less room for new rounds, rewrites would crowd together. */
const ROOM_FOR_ROUNDS = 6000;
const FULL = 0.9;

/** After this many rounds, about half of what stubs hold has gone stale. */
const STUB_LIFE = 150;

export const stubTokens = ({ items }: Window): number => tokensOf(items.filter(isStub));

/** What the budget leaves for stubs, beside what cannot be hidden and room for new rounds. */
export function roomForStubs(state: State, settings: Settings, window: Window): number {
  const fixed = window.items.filter((item) => item.kind === "header" || isWords(item));
  const budget = budgetOf(settings, window);
  const room = Math.max(budget / 4, budget - estimateOf(state, fixed));
  return room - Math.max(room / 4, Math.min(room / 2, ROOM_FOR_ROUNDS));
}

/**
 * Whether folding now is cheaper than carrying on: the old rounds have by now cost more to read from the cache than
 * the rewrite would. `ahead` asks the same of a view that has grown by one round of that many tokens.
 */
export function foldPays(state: State, settings: Settings, window: Window, ahead?: number): boolean {
  const budget = budgetOf(settings, window);
  const isSmall = sizeOf(state, window) + (ahead ?? 0) < settings.budget * NO_REWRITE_BELOW;
  // With no read tool and a full budget, what is hidden is lost to the model, at whatever saving.
  const keepsAll = settings.tools === "none" && settings.budget >= fullBudget(settings.contextLimit);
  if (!state.managed || keepsAll || (isSmall && window.recentFolds.length === 0)) return false;

  const rounds = window.items.filter(isRound).map(itemTokens);
  if (ahead !== undefined) rounds.push(ahead);
  let [tail, hidden, carried] = [0, 0, 0];
  for (const [age, tokens] of rounds.toReversed().entries()) {
    if (age === 0 || (hidden === 0 && tail + tokens <= budget * TAIL)) {
      tail += tokens;
    } else {
      hidden += tokens;
      carried += tokens * age * READ_PRICE;
    }
  }
  const price = (tail + REWRITE_TOKENS) * REWRITE_PRICE;
  return hidden >= Math.max(FEWEST_TOKENS_EARLY, budget * FEWEST_EARLY) && carried >= price * PAYBACK;
}

/**
 * Whether stubs have piled up, or grown stale, so that the next rewrite merges them into a checkpoint. It does not
 * depend on the newest rounds, so that a narrative can be prepared in time.
 */
export function checkpointIsNext(state: State, settings: Settings, window: Window): boolean {
  const stubs = stubTokens(window);
  const isStale = stubs * window.roundsSinceCheckpoint > STUB_LIFE * (stubs + REWRITE_TOKENS);
  return isStale || stubs > roomForStubs(state, settings, window) * FULL;
}

/** Whether the next rewrite is a checkpoint, and one more round like the largest in view would bring it on. */
export function checkpointIsNear(state: State, settings: Settings, window: Window): boolean {
  if (!checkpointIsNext(state, settings, window)) return false;
  const largest = window.items.filter(isRound).reduce((most, round) => Math.max(most, itemTokens(round)), 0);
  const lead = Math.max(settings.budget * NEAR, largest * window.scale);
  return sizeOf(state, window) + lead > settings.budget || foldPays(state, settings, window, largest);
}
