import { isExcused } from "../blame.ts";
import type { Results } from "../results.ts";
import { VARIANTS } from "../switches.ts";
import { rateOf } from "./rates.ts";

/** What a reader should know before relying on these results. */
export function limitationsOf({ setup, plan, probe, trials }: Results): string[] {
  const floor = Math.floor(100 * rateOf(plan.trials, plan.trials).interval[0]);
  const cutShort = trials.filter(({ stop }) => isExcused(stop)).length;
  const lines = [
    `Passing ${plan.trials} of ${plan.trials} shows only that the true rate is above ${floor}%, with 95% confidence.`,
    "Tasks are short and budgets small, and steps that are not under test are scripted. Long contexts may go worse.",
    "Every trial offers all the context tools, so advice to offer fewer is inferred.",
    cutShort > 0 && `${cutShort} of the trials ended early through no fault of the model. Resuming runs them again.`,
    !probe.stop &&
      !probe.callsTools &&
      "The probe drew no tool call: the server's chat template may not support tools.",
    !probe.stop && !probe.reportsUsage && "The endpoint reports no usage, so tokens are estimates of the input alone.",
    !setup.maintenanceModel && "With narratives off, checkpoints held the engine's digest and no narrative.",
    setup.lang !== "en" && "The tasks were translated, but the engine's own text was in English.",
    trials.some(({ variant }) => !VARIANTS[variant].record) &&
      "Where the record was off, the store still holds it: it was removed on the way to the model.",
  ];
  return lines.filter((line) => line !== false);
}
