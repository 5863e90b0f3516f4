import { counted, percent, printable, table, thousands } from "../terminal.ts";
import type { Summary } from "./summary.ts";

const FAILURES_SHOWN = 3;

function maintenanceLines({ maintenance, casement }: Summary): string[] {
  if (!maintenance?.runs) return [];
  const { scripted, runs, failures } = maintenance;
  const share = `${percent(casement.maintenance, casement.bill)} of the bill`;
  if (scripted) return [`  ${counted(runs, "narrative")} by a scripted stand-in for the agent's model: ${share}`];
  return [
    `  maintenance: ${counted(runs, "sub-run")}, ${failures.length} failed; ${thousands(maintenance.tokens)} tokens, ${share}`,
    ...[...new Set(failures)].slice(0, FAILURES_SHOWN).map((failure) => `    ${failure}`),
  ];
}

function pricesLine({ model, hasTimes, casement: { prices } }: Summary): string {
  const lifetime =
    prices.cacheSeconds === undefined ? "never expires" : `lasts ${counted(prices.cacheSeconds, "second")}`;
  const cache = hasTimes ? `the cache ${lifetime}` : "the log has no times, so no pauses";
  return `  prices${model ? ` for ${model}` : ""}: read ${prices.read}, write ${prices.write}, output ${prices.output}; ${cache}`;
}

export function report(summary: Summary): string {
  const { name, steps, budget, casement, fullHistory, usualCompaction, rewrites, checkpoints, skipped } = summary;
  const row = (label: string, field: "sent" | "bill" | "peak" | "extraSteps"): string[] => [
    `  ${label}`,
    ...[fullHistory, usualCompaction, casement].map((one) => thousands(one[field])),
    field === "extraSteps" ? "" : percent(casement[field], fullHistory[field]),
  ];
  const left = Object.entries(skipped).map(([kind, count]) => `${count} ${kind}`);
  const lines = [
    `${name}: ${counted(steps, "step")} at a budget of ${thousands(budget)} tokens`,
    table([
      ["", "full history", "usual compaction", "Casement", "of full history"],
      row("all-in bill, with caching", "bill"),
      row("extra steps, to read again", "extraSteps"),
      row("tokens sent", "sent"),
      row("peak request", "peak"),
    ]),
    `  ${counted(rewrites, "rewrite")}, ${checkpoints} of them checkpoints; ${percent(casement.cached, casement.sent)} of input read from cache`,
    ...(rewrites === 0 && fullHistory.peak <= budget
      ? ["  The whole run fits the budget, and no rewrite was expected to pay."]
      : []),
    ...maintenanceLines(summary),
    pricesLine(summary),
    ...(left.length > 0 ? [`  records skipped: ${left.join(", ")}`] : []),
  ];
  return printable(lines.join("\n"));
}
