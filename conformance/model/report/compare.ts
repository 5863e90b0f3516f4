import { differences } from "../results.ts";
import type { Variant } from "../switches.ts";
import { changeOf, type Rate } from "./rates.ts";
import type { CheckSummary, Report } from "./summary.ts";

type Score = Pick<CheckSummary, "passed" | "trials">;

export interface CheckChange extends Rate {
  readonly id: string;
  readonly variant: Variant;
  readonly before: Score;
  readonly after: Score;
  /** `worse` and `better` need an interval that excludes no change; `undecided` has trials that were cut short. */
  readonly finding: "worse" | "better" | "unclear" | "same" | "undecided";
}

export interface Comparison {
  readonly reports: readonly (Pick<Report, "outcome" | "recommendation" | "tokens"> & { readonly model: string })[];
  /** Each setting that differs. */
  readonly differences: readonly string[];
  readonly changes: readonly CheckChange[];
  /** Checks that only one report ran. */
  readonly unmatched: readonly string[];
}

function changeIn(before: CheckSummary, after: CheckSummary): CheckChange {
  const change = changeOf(before, after);
  const [low, high] = change.interval;
  const measured = high < 0 ? "worse" : low > 0 ? "better" : change.rate === 0 ? "same" : "unclear";
  const score = ({ passed, trials }: Score): Score => ({ passed, trials });
  const finding = [before, after].some(({ standing }) => standing === "open") ? "undecided" : measured;
  return { id: after.id, variant: after.variant, before: score(before), after: score(after), ...change, finding };
}

export function compare(before: Report, after: Report): Comparison {
  const ran = ({ checks }: Report): Map<string, CheckSummary> =>
    new Map(checks.filter(({ trials }) => trials > 0).map((check) => [`${check.id} (${check.variant})`, check]));
  const [earlier, later] = [ran(before), ran(after)];
  return {
    reports: [before, after].map(({ setup: { model }, outcome, recommendation, tokens }) => ({
      model,
      outcome,
      recommendation,
      tokens,
    })),
    differences: differences(before.setup, after.setup),
    changes: [...later].flatMap(([name, check]) => {
      const was = earlier.get(name);
      return was ? [changeIn(was, check)] : [];
    }),
    unmatched: [...earlier.keys(), ...later.keys()].filter((name) => earlier.has(name) !== later.has(name)),
  };
}
