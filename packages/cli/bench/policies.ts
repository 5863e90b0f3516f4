import * as Effect from "effect/Effect";
import { BASELINES } from "../../../bench/baselines.ts";
import { casement } from "../../../bench/casement.ts";
import { advantageOf, compare, type Point, sweepOf, USUAL_SWEEP } from "../../../bench/compare.ts";
import { recordingOf } from "../../../bench/recording.ts";
import { summariserOf, summarising, USUAL_COMPACTION } from "../../../bench/summarising.ts";
import { InvalidInput } from "../../protocol/errors.ts";
import { withProgress } from "../progress.ts";
import { counted, percent, table, thousands } from "../terminal.ts";
import { chatMaintainerOf, type Job, type Report, stepsIn } from "./job.ts";

const FAULTS_SHOWN = 5;
const USUAL_NAME = `usual compaction, at ${thousands(USUAL_COMPACTION)}`;

const budgetsOf = Effect.fnUntraced(function* ({ flags, settings: { budget, contextLimit } }: Job) {
  // A real model is paid for every summary, so with one there is no sweep unless it is asked for.
  const usual = flags.maintenanceUrl ? [] : USUAL_SWEEP.filter((size) => size <= contextLimit);
  const tooLarge = flags.sweep?.find((size) => size > contextLimit);
  if (tooLarge) {
    return yield* new InvalidInput({ place: "--sweep", problem: `${tooLarge} is over the context limit` });
  }
  return {
    chosen: sweepOf(budget, flags.sweep ?? usual),
    forBaselines: sweepOf(budget, [...(flags.sweep ?? []), ...USUAL_SWEEP]),
  };
});

const policyTable = (points: readonly Point[]): string =>
  table([
    ["", "bill", "extra steps", "tokens sent", "ratio", "peak", "cached", "rewrites", "maintenance", "over budget"],
    ...points.map((point) => [
      point.policy,
      point.bill.toFixed(3),
      percent(point.extraSteps, 1),
      thousands(point.sent),
      `${point.compression.toFixed(1)}x`,
      thousands(point.peak),
      percent(point.cacheShare, 1),
      thousands(point.rewrites),
      percent(point.maintenance, 1),
      percent(point.overBudget, 1),
    ]),
  ]);

function sweepTable(points: readonly Point[], budgets: readonly number[]): string {
  const policies = [...new Set(points.flatMap(({ policy, budget }) => (budget === null ? [] : policy)))];
  const cell = (policy: string, budget: number): string => {
    const point = points.find((one) => one.policy === policy && one.budget === budget);
    return point ? `${point.bill.toFixed(3)} ${percent(point.extraSteps, 1).padStart(6)}` : "";
  };
  const rows = budgets.map((budget) => [thousands(budget), ...policies.map((policy) => cell(policy, budget))]);
  return `Bill and extra steps at each budget\n${table([["", ...policies], ...rows])}`;
}

function transcriptTable({ policy, transcripts, bills }: Point): string {
  const rows = transcripts.map((one, at) => [
    one.transcript,
    thousands(one.steps),
    (bills[at] ?? 0).toFixed(3),
    percent(one.extraSteps, one.steps),
  ]);
  return table([[`${policy} on each transcript`, "steps", "bill", "extra steps"], ...rows]);
}

export const policiesReport = Effect.fnUntraced(function* (job: Job) {
  const { transcripts, settings, flags } = job;
  const { chosen, forBaselines } = yield* budgetsOf(job);
  const maintainer = yield* chatMaintainerOf(job);
  const summary = summarising(maintainer && summariserOf(maintainer));
  const engine = casement(settings);
  const entrants = [
    { strategy: { ...summary, name: USUAL_NAME }, budgets: [USUAL_COMPACTION] },
    ...BASELINES.map((strategy) => ({ strategy, budgets: forBaselines })),
    { strategy: summary, budgets: maintainer ? chosen : forBaselines },
    { strategy: engine, budgets: chosen },
  ];
  const runs = 1 + entrants.flatMap(({ budgets }) => budgets).length;
  const recordings = transcripts.map((transcript) => recordingOf(transcript));
  const points = yield* withProgress(runs * stepsIn(job), "requests", (onStep) =>
    compare(recordings, entrants, { prices: settings.prices, onStep }),
  );

  const swept = points.filter(({ policy }) => policy !== USUAL_NAME);
  const atBudget = points.filter(
    (one) => !swept.includes(one) || one.budget === null || one.budget === settings.budget,
  );
  const ours = atBudget.at(-1);
  if (!ours) return yield* Effect.die(new Error("The comparison lacks a policy"));
  const advantage = advantageOf(ours, points);
  const faults = ours.transcripts.flatMap((one) => one.faults);
  const verdict =
    advantage.times === null
      ? `No advantage is claimed: ${advantage.reason}.`
      : `Advantage ${advantage.times.toFixed(2)}: the cheapest baseline that takes no more extra steps, over Casement's bill.`;
  const sections = [
    `${counted(transcripts.length, "transcript")}, ${counted(stepsIn(job), "step")}, at a budget of ${thousands(settings.budget)} tokens`,
    policyTable(atBudget),
    transcripts.length > 1 && transcriptTable(ours),
    chosen.length > 1 && sweepTable(swept, chosen),
    !maintainer && "A scripted model stood in for summaries. They are billed in full, and tell less than real ones.",
    [verdict, ...faults.slice(0, FAULTS_SHOWN).map((fault) => `  ${fault}`)].join("\n"),
  ];
  const drawing = flags.chart ? yield* Effect.promise(() => import("../../../bench/chart.ts")) : undefined;
  const text = sections.filter(Boolean).join("\n\n");
  return { json: { advantage, points }, text, chart: drawing?.chartOf(swept, engine.name) } satisfies Report;
});
