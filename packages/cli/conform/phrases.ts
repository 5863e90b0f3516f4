/** What the terminal and the page both say. */

import type { Rate } from "../../../conformance/model/report/rates.ts";
import {
  type CheckSummary,
  gradedAmong,
  type Report,
  tally,
  type VariantSummary,
} from "../../../conformance/model/report/summary.ts";
import type { Trial } from "../../../conformance/model/results.ts";
import { thousands } from "../terminal.ts";

export const OUTCOMES: Record<Report["outcome"], string> = {
  passed: "Passed",
  model: "The model fell short",
  endpoint: "Undecided: the endpoint failed",
  budget: "Undecided: a token limit was reached",
  interrupted: "Undecided: the suite has not finished",
};

export const MARKS: Record<CheckSummary["standing"], string> = { met: "✓", missed: "✗", open: "?" };

export const intervalText = ({ interval }: Rate): string =>
  `${interval.map((end) => Math.round(100 * end)).join("–")}%`;

export function scoreText({ checks }: Report): string {
  const graded = gradedAmong(checks);
  return `${graded.filter(({ standing }) => standing === "met").length} of ${graded.length} checks met the pass mark.`;
}

export const adviceText = ({ recommendation: { tools } }: Report): string =>
  tools ? `Use tools: "${tools}"` : "No advice on tools";

const labelled = (label: string, value: string | undefined): string[][] => (value ? [[label, value]] : []);

/** Rows of a label and a value. */
export function conditionsOf({ protocolVersion, setup, plan, probe, tokens, trials }: Report): string[][] {
  const budgets = [...new Set(trials.map(({ budget }) => budget))].sort((a, b) => a - b).map(thousands);
  const context = probe.contextLimit ? `${thousands(probe.contextLimit)} tokens of context` : "context not stated";
  const found = [
    probe.callsTools ? "made a tool call" : "made no tool call",
    probe.reportsUsage ? "usage reported" : "no usage",
  ];
  return [
    ["Protocol", `version ${protocolVersion}`],
    ["Endpoint", `${setup.endpoint} (${[setup.api, setup.dialect ?? []].flat().join(", ")})`],
    ["Probe", probe.stop ? `${probe.stop.code}: ${probe.stop.message}` : found.join(", ")],
    ["Model limits", `${context}, ${thousands(setup.maxOutputTokens)} of output`],
    [
      "Harness limits",
      `${setup.maxLoopSteps} steps a run${budgets.length > 0 ? `, budget ${budgets.join(" or ")}` : ""}`,
    ],
    [
      "Trials",
      `${trials.length} in all, language ${setup.lang}, seed ${setup.seed}, pass mark ${Math.round(100 * plan.minPass)}%`,
    ],
    ["Tokens", `${thousands(tokens)} spent, of a cap of ${thousands(plan.maxTokens)}`],
    ...labelled("Extra fields", setup.body && JSON.stringify(setup.body)),
    ...labelled("System prompt", setup.systemPrompt && `the user's own (SHA-256 ${setup.systemPrompt})`),
    ...labelled("Maintenance", setup.maintenanceModel),
  ];
}

export const WRITE_COLUMNS = ["variant", "trials", "wrong id", "applied", "right id, other facts", "applied"];

export const writeCells = ({ variant, trials, wrongWrites }: VariantSummary): string[] => [
  variant,
  thousands(trials),
  ...Object.values(wrongWrites).flatMap(({ attempted, applied }) => [attempted, applied].map(thousands)),
];

export const refusalLines = ({ variants }: Report): string[] =>
  variants.flatMap(({ variant, refusals }) =>
    Object.entries(refusals).map(([refusal, count]) => `${count} × ${refusal} (${variant})`),
  );

export const RUN_COLUMNS = ["trial", "status", "steps", "tool calls", "selfTokens", "treeTokens"];

/** A row for each root run, and what went wrong in it. */
export const runRows = ({ conversationId, runs }: Trial): { cells: string[]; error: string }[] =>
  runs.map(({ role, status, steps, toolCalls, selfTokens, treeTokens, reason, error }) => ({
    cells: [
      role === "agent" ? conversationId : `${conversationId} (${role})`,
      status,
      ...[steps, toolCalls, selfTokens, treeTokens].map(thousands),
    ],
    error: status === "completed" ? "" : [reason, error].filter(Boolean).join(": "),
  }));

/** The ways in which trials ended early, and whose failure each is. */
export const stopLines = ({ trials }: Report): string[] =>
  Object.entries(tally(trials.flatMap(({ stop }) => (stop ? [`${stop.code} (${stop.blame})`] : [])))).map(
    ([stop, count]) => `${count} × ${stop}`,
  );
