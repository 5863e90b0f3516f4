import { sum } from "../packages/core/tokens.ts";
import { faultIn } from "./faults.ts";
import { Meter, type Prices, type Totals, USUAL_PRICES } from "./meter.ts";
import type { Piece } from "./pieces.ts";
import type { Policy } from "./policy.ts";
import { isStarved, type Recording } from "./recording.ts";

/** Two ways of counting tokens differ by about this much. */
const BUDGET_TOLERANCE = 1.02;

/** How one policy did on one transcript. */
export interface Score extends Totals {
  readonly transcript: string;
  readonly steps: number;
  /** Steps whose calls reuse something from earlier history, and those for which the view lacked any of it. */
  readonly needySteps: number;
  readonly starvedSteps: number;
  readonly stepsOverBudget: number;
  readonly faults: readonly string[];
}

export interface ScoreOptions {
  readonly budget: number;
  readonly prices?: Prices;
  readonly onStep?: (view: readonly Piece[], step: number) => void;
}

export async function score(recording: Recording, policy: Policy, options: ScoreOptions): Promise<Score> {
  const { transcript, pieces, history, steps } = recording;
  const { budget, prices = USUAL_PRICES, onStep } = options;
  const meter = new Meter(prices);
  const faults: string[] = [];
  let [sent, starvedSteps, stepsOverBudget] = [0, 0, 0];
  const miscount = (): Error =>
    new Error(`${policy.name} sent ${sent} requests for the ${steps.length} steps of ${transcript.name}`);

  await policy.run({
    transcript,
    steps: steps.map(({ index }) => index),
    budget,
    sizeOf: (messages) => sum(messages.map((message) => pieces.of(message).tokens)),
    charge: (request, outputTokens) => meter.addCall(pieces.view(request), outputTokens),
    spend: (spend) => meter.addSpend(spend),
    send: ({ messages = [], tools = transcript.tools ?? [] }) => {
      const step = steps[sent++];
      if (!step) throw miscount();
      const view = pieces.view({ messages, tools });
      if (meter.add(view).input > budget * BUDGET_TOLERANCE) stepsOverBudget++;
      if (isStarved(step, view)) starvedSteps++;
      const fault = faultIn(view, history.slice(0, step.index), budget);
      if (fault) faults.push(`${transcript.placeOf(step.index)}: ${fault}`);
      onStep?.(view, sent - 1);
    },
  });
  if (sent !== steps.length) throw miscount();

  const needySteps = steps.filter(({ needs }) => needs.length > 0).length;
  const counts = { steps: sent, needySteps, starvedSteps, stepsOverBudget };
  return { transcript: transcript.name, ...meter.totals, ...counts, faults };
}
