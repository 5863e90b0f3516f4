import { sum } from "../packages/core/tokens.ts";
import { fullHistory } from "./baselines.ts";
import type { Prices } from "./meter.ts";
import type { Policy } from "./policy.ts";
import type { Recording } from "./recording.ts";
import { type Score, score } from "./score.ts";
import { mean } from "./statistics.ts";

/** Forgetting is cheap, so past these shares of steps a low bill is no advantage. */
const MOST_STARVED = 1 / 8;
const MOST_OVER_BUDGET = 0.01;

export const USUAL_SWEEP = [8000, 16_000, 24_000, 32_000, 48_000, 64_000, 96_000, 128_000];

/** `budget` and the others, once each and rising, as `advantageOf` needs them. */
export const sweepOf = (budget: number, others: readonly number[]): number[] =>
  [...new Set([budget, ...others])].sort((a, b) => a - b);

/** One policy at one budget, over all transcripts. Shares run from 0 to 1. */
export interface Point {
  readonly policy: string;
  /** Null for the full history. */
  readonly budget: number | null;
  /** As a share of the full history's: the geometric mean over transcripts. */
  readonly bill: number;
  /** The mean over transcripts. Null where a stand-in wrote the summaries. */
  readonly starved: number | null;
  readonly sent: number;
  /** The full history's tokens for each one sent. */
  readonly compression: number;
  readonly peak: number;
  readonly cacheShare: number;
  readonly rewrites: number;
  /** As a share of the policy's own bill. */
  readonly maintenance: number;
  readonly overBudget: number;
  readonly faults: number;
  readonly transcripts: readonly Score[];
}

const share = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);

/** Sums up `scores` against `full`, the scores of the full history on the same transcripts. */
function pointOf(policy: Policy, budget: number | null, scores: Score[], full: readonly Score[]): Point {
  const total = (field: Exclude<keyof Score, "transcript" | "faults">, of: readonly Score[] = scores): number =>
    sum(of.map((one) => one[field]));
  return {
    policy: policy.name,
    budget,
    bill: Math.exp(mean(scores.map(({ bill }, at) => Math.log(share(bill, full[at]?.bill ?? 0))))),
    starved: policy.standIn ? null : mean(scores.map((one) => share(one.starvedSteps, one.needySteps))),
    sent: total("sent"),
    compression: share(total("sent", full), total("sent")),
    peak: Math.max(...scores.map(({ peak }) => peak)),
    cacheShare: share(total("cached"), total("sent")),
    rewrites: total("rewrites"),
    maintenance: share(total("maintenance"), total("bill")),
    overBudget: share(total("stepsOverBudget"), total("steps")),
    faults: sum(scores.map(({ faults }) => faults.length)),
    transcripts: scores,
  };
}

export interface Entrant {
  readonly policy: Policy;
  readonly budgets: readonly number[];
}

/** The full history's point, then one for each policy at each of its budgets. `onStep` follows every request. */
export async function compare(
  recordings: readonly Recording[],
  entrants: readonly Entrant[],
  options: { readonly prices?: Prices; readonly onStep?: () => void } = {},
): Promise<Point[]> {
  const scoreAll = async (policy: Policy, budget: number): Promise<Score[]> => {
    const scores: Score[] = [];
    for (const recording of recordings) scores.push(await score(recording, policy, { ...options, budget }));
    return scores;
  };
  const full = await scoreAll(fullHistory, Number.POSITIVE_INFINITY);
  const points = [pointOf(fullHistory, null, full, full)];
  for (const { policy, budgets } of entrants) {
    for (const budget of budgets) points.push(pointOf(policy, budget, await scoreAll(policy, budget), full));
  }
  return points;
}

/** The lowest bill at which a rival starves no more than `allowed`, on the lines between its neighbouring budgets. */
function lowestBill(rivals: readonly Point[], allowed: number): number {
  const bills = rivals.flatMap(({ policy, bill, starved }, at) => {
    if (starved === null || starved > allowed) return [];
    const smaller = rivals[at - 1];
    if (smaller?.policy !== policy || smaller.starved === null || smaller.starved <= allowed) return bill;
    const along = (allowed - starved) / (smaller.starved - starved);
    return [bill, bill + along * (smaller.bill - bill)];
  });
  return Math.min(...bills);
}

export type Advantage = { readonly times: number } | { readonly times: null; readonly reason: string };

/** How many times `ours` the cheapest other policy costs when it starves no more often. `points` is from `compare`. */
export function advantageOf(ours: Point, points: readonly Point[]): Advantage {
  const none = (reason: string): Advantage => ({ times: null, reason });
  if (ours.starved === null) return none("a stand-in wrote its summaries");
  if (ours.faults > 0) return none("some requests have faults");
  if (ours.overBudget > MOST_OVER_BUDGET) return none("over 1% of requests exceed the budget");
  if (ours.starved > MOST_STARVED) return none("over one step in eight is starved");
  const rivals = points.filter(({ policy }) => policy !== ours.policy);
  return { times: lowestBill(rivals, ours.starved) / ours.bill };
}
