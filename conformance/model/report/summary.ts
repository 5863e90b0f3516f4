import * as Arr from "effect/Array";
import * as Struct from "effect/Struct";
import { sum } from "../../../packages/core/tokens.ts";
import type { ToolMode } from "../../../packages/protocol/commands.ts";
import { type Blame, isExcused } from "../blame.ts";
import { type Results, tokensOf, tokensSpent } from "../results.ts";
import type { Check } from "../scenario.ts";
import { SCENARIOS, type ScenarioName } from "../scenarios/index.ts";
import { VARIANTS, type Variant } from "../switches.ts";
import type { Verdict } from "../verdicts.ts";
import type { WrongWrite } from "../writes.ts";
import { limitationsOf } from "./limitations.ts";
import { type Rate, rateOf } from "./rates.ts";

export interface CheckSummary extends Check, Rate {
  /** Such as `resume.right-window`. */
  readonly id: string;
  readonly scenario: ScenarioName;
  readonly variant: Variant;
  readonly trials: number;
  readonly passed: number;
  readonly failed: number;
  readonly unexercised: number;
  /** `open`: it is under the pass mark, and trials that were cut short or never run could still lift it. */
  readonly standing: "met" | "missed" | "open";
  readonly verdicts: readonly (Verdict & { readonly conversationId: string })[];
}

export interface VariantSummary {
  readonly variant: Variant;
  readonly trials: number;
  readonly tokens: number;
  readonly wrongWrites: Record<WrongWrite["kind"], { readonly attempted: number; readonly applied: number }>;
  readonly refusals: Readonly<Record<string, number>>;
}

export interface Report extends Results {
  /** `passed`, or what is to blame. */
  readonly outcome: "passed" | Blame;
  /** The `tools` setting that this model should use. Absent when the trials do not decide it. */
  readonly recommendation: { readonly tools?: ToolMode; readonly because: string };
  readonly tokens: number;
  readonly checks: readonly CheckSummary[];
  readonly variants: readonly VariantSummary[];
  readonly limitations: readonly string[];
}

function checksOf({ plan, trials: all }: Results, scenario: ScenarioName, variant: Variant): CheckSummary[] {
  const trials = all.filter((trial) => trial.scenario === scenario && trial.variant === variant);
  const isPlanned = plan.scenarios.includes(scenario) && plan.variants.includes(variant);
  const due = Math.max(trials.length, isPlanned ? plan.trials : 0);
  if (due === 0) return [];
  return Object.entries(SCENARIOS[scenario].checks).map(([name, check]) => {
    const verdicts = trials.flatMap(({ conversationId, verdicts: { [name]: verdict } }) =>
      verdict ? [{ conversationId, ...verdict }] : [],
    );
    const count = (outcome: Verdict["outcome"]): number => verdicts.filter((each) => each.outcome === outcome).length;
    const cutShort = trials.filter((trial) => isExcused(trial.stop) && trial.verdicts[name]?.outcome === "unexercised");
    const [passed, pending] = [count("passed"), cutShort.length + due - trials.length];
    const reaches = (passes: number): boolean => passes / due >= plan.minPass;
    return {
      id: `${scenario}.${name}`,
      scenario,
      variant,
      ...check,
      trials: trials.length,
      passed,
      failed: count("failed"),
      unexercised: count("unexercised"),
      ...rateOf(passed, trials.length),
      standing: reaches(passed) ? "met" : reaches(passed + pending) ? "open" : "missed",
      verdicts,
    };
  });
}

export const tally = (values: readonly string[]): Record<string, number> =>
  Object.fromEntries(Object.entries(Arr.groupBy(values, String)).map(([value, group]) => [value, group.length]));

function variantSummary(results: Results, variant: Variant): VariantSummary {
  const trials = results.trials.filter((trial) => trial.variant === variant);
  const writes = (kind: WrongWrite["kind"]) => {
    const attempts = trials.flatMap((trial) => trial.wrongWrites).filter((write) => write.kind === kind);
    return { attempted: attempts.length, applied: attempts.filter((write) => write.applied).length };
  };
  return {
    variant,
    trials: trials.length,
    tokens: sum(trials.map(tokensOf)),
    wrongWrites: { "wrong-id": writes("wrong-id"), "foreign-facts": writes("foreign-facts") },
    refusals: tally(trials.flatMap((trial) => trial.refusals)),
  };
}

const named = (checks: readonly CheckSummary[]): string =>
  checks.length > 3
    ? `${named(checks.slice(0, 3))} and ${checks.length - 3} more`
    : checks.map(({ id }) => id).join(", ");

/** The richest setting whose checks are all met. A check counts for its own setting, and `recall`'s for `all` too. */
function recommend(checks: readonly CheckSummary[]): Report["recommendation"] {
  const standard = checks.filter(({ variant }) => variant === "standard");
  const missed = standard.filter(({ standing }) => standing === "missed");
  const isProven = (...modes: ToolMode[]): boolean =>
    Object.entries(SCENARIOS).every(([scenario, { checks }]) =>
      Object.entries(checks).every(
        ([name, { tools }]) =>
          !modes.includes(tools) ||
          standard.some(({ id, standing }) => id === `${scenario}.${name}` && standing === "met"),
      ),
    );
  const missedFor = (mode: ToolMode): CheckSummary[] => missed.filter(({ tools }) => tools === mode);
  const [reading, windows] = [missedFor("recall"), missedFor("all")];

  if (reading.length > 0)
    return { tools: "none", because: `It does not read hidden history back reliably: ${named(reading)}.` };
  if (isProven("all", "recall")) return { tools: "all", because: "It handles windows, and reads hidden history back." };
  if (isProven("recall") && windows.length > 0) {
    return { tools: "recall", because: `It reads hidden history back, but falls short on ${named(windows)}.` };
  }
  return { because: "Deciding takes finished trials of every scenario in the standard variant." };
}

/** The other variants exist to be failed, so they count only when the standard one was left out. */
export function gradedAmong(checks: readonly CheckSummary[]): readonly CheckSummary[] {
  const standard = checks.filter(({ variant }) => variant === "standard");
  return standard.length > 0 ? standard : checks;
}

function outcomeOf({ stop, trials }: Results, checks: readonly CheckSummary[]): Report["outcome"] {
  const graded = gradedAmong(checks);
  if (graded.some(({ standing }) => standing === "missed")) return "model";
  if (stop) return stop.blame;
  if (graded.every(({ standing }) => standing === "met")) return "passed";
  const blames = trials.map((trial) => trial.stop?.blame);
  return (["endpoint", "budget"] as const).find((blame) => blames.includes(blame)) ?? "interrupted";
}

export function summarise(results: Results): Report {
  const { trials, ...head } = results;
  const variants = Struct.keys(VARIANTS);
  const checks = Struct.keys(SCENARIOS).flatMap((scenario) =>
    variants.flatMap((variant) => checksOf(results, scenario, variant)),
  );
  return {
    ...head,
    outcome: outcomeOf(results, checks),
    recommendation: recommend(checks),
    tokens: tokensSpent(results),
    checks,
    variants: variants.map((variant) => variantSummary(results, variant)).filter((summary) => summary.trials > 0),
    limitations: limitationsOf(results),
    trials,
  };
}
