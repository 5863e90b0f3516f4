import type { Comparison } from "../../../conformance/model/report/compare.ts";
import type { CheckSummary, Report } from "../../../conformance/model/report/summary.ts";
import { oneLine } from "../../core/slice.ts";
import { printable, table, thousands } from "../terminal.ts";
import {
  adviceText,
  conditionsOf,
  intervalText,
  MARKS,
  OUTCOMES,
  RUN_COLUMNS,
  refusalLines,
  runRows,
  scoreText,
  stopLines,
  WRITE_COLUMNS,
  writeCells,
} from "./phrases.ts";

const ERROR_LENGTH = 120;

const section = (title: string, lines: readonly string[]): string[] =>
  lines.length > 0 ? [[title, ...lines.map((line) => `  ${line}`)].join("\n")] : [];

/** A table with free text after its rows. */
const annotated = (head: readonly string[], rows: readonly { cells: string[]; error: string }[]): string[] =>
  rows.length === 0
    ? []
    : table([head, ...rows.map(({ cells }) => cells)])
        .split("\n")
        .map((line, at) => `${line}   ${oneLine(rows[at - 1]?.error ?? "", ERROR_LENGTH)}`.trimEnd());

function checkRow(check: CheckSummary): { cells: string[]; error: string } {
  const { standing, id, rule, passed, trials, failed, unexercised, verdicts } = check;
  const example = verdicts.find(({ outcome }) => outcome === (failed > 0 ? "failed" : "unexercised"));
  return {
    cells: [`${MARKS[standing]} ${id}`, rule, `${passed}/${trials}`, intervalText(check), `${unexercised}`],
    error: example ? `${[example.conversationId, ...example.evidence].join(" ")}: ${example.note}` : "",
  };
}

/** The report for a terminal. The verdict comes last, where the eye is when the command ends. */
export function reportText(report: Report): string {
  const { setup, checks, variants, trials, stop, recommendation } = report;
  const head = ["check", "rule", "passed", "95% interval", "unexercised"];
  const sections = [
    ...section(
      `Conformance of ${setup.model}`,
      conditionsOf(report).map(([label = "", value]) => `${label.padEnd(16)}${value}`),
    ),
    ...section("Runs", annotated(RUN_COLUMNS, trials.flatMap(runRows))),
    ...variants.flatMap(({ variant }) =>
      section(`Checks: ${variant}`, annotated(head, checks.filter((check) => check.variant === variant).map(checkRow))),
    ),
    ...section(
      "Wrong-window writes, attempted and applied",
      variants.length > 0 ? table([WRITE_COLUMNS, ...variants.map(writeCells)]).split("\n") : [],
    ),
    ...section("Refused calls", refusalLines(report)),
    ...section("Trials that ended early", stopLines(report)),
    ...section("Limitations", trials.length > 0 ? report.limitations : []),
    ...section(OUTCOMES[report.outcome], [
      scoreText(report),
      ...(stop ? [`Stopped by ${stop.code}: ${stop.message}`] : []),
      `${adviceText(report)}. ${recommendation.because}`,
    ]),
  ];
  return printable(sections.join("\n\n"));
}

const points = (share: number): string => `${share > 0 ? "+" : ""}${Math.round(100 * share)}`;

export function comparisonText({ reports, differences, changes, unmatched }: Comparison): string {
  const moved = changes.filter(({ finding }) => finding !== "same");
  const rows = moved.map(({ id, variant, before, after, rate, interval, finding }) => [
    `${id} (${variant})`,
    ...[before, after].map(({ passed, trials }) => `${passed}/${trials}`),
    points(rate),
    interval.map(points).join(" to "),
    finding,
  ]);
  const blocks = [
    table([
      ["", "before", "after"],
      ["model", ...reports.map(({ model }) => model)],
      ["outcome", ...reports.map(({ outcome }) => (outcome === "passed" ? outcome : `not passed (${outcome})`))],
      ["tools", ...reports.map(({ recommendation }) => recommendation.tools ?? "no advice")],
      ["tokens", ...reports.map(({ tokens }) => thousands(tokens))],
    ]),
    differences.length > 0 && ["Settings that differ", ...differences].join("\n  "),
    rows.length > 0 && table([["check", "before", "after", "points", "95% interval", "finding"], ...rows]),
    `${changes.length - moved.length} of ${changes.length} checks are the same. ${unmatched.length} more ran in one report only.`,
  ];
  return printable(blocks.filter(Boolean).join("\n\n"));
}
