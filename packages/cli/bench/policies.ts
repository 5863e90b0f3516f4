import * as Effect from "effect/Effect";
import { BASELINES } from "../../../bench/baselines.ts";
import { casement } from "../../../bench/casement.ts";
import { advantageOf, compare, type Point, sweepOf, USUAL_SWEEP } from "../../../bench/compare.ts";
import { recordingOf } from "../../../bench/recording.ts";
import { summarising } from "../../../bench/summarising.ts";
import { InvalidInput } from "../../protocol/errors.ts";
import { makeModel } from "../../runtime/model/make-model.ts";
import { withProgress } from "../progress.ts";
import { counted, percent, table, thousands } from "../terminal.ts";
import { type Job, type Report, stepsIn } from "./job.ts";

const FAULTS_SHOWN = 5;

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

const starvedOf = ({ starved }: Point): string => (starved === null ? "-" : percent(starved, 1));

const policyTable = (points: readonly Point[]): string =>
  table([
    ["", "bill", "starved", "tokens sent", "ratio", "peak", "cached", "rewrites", "maintenance", "over budget"],
    ...points.map((point) => [
      point.policy,
      point.bill.toFixed(3),
      starvedOf(point),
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
    return point ? `${point.bill.toFixed(3)} ${starvedOf(point).padStart(6)}` : "";
  };
  const rows = budgets.map((budget) => [thousands(budget), ...policies.map((policy) => cell(policy, budget))]);
  return `Bill and starved steps at each budget\n${table([["", ...policies], ...rows])}`;
}

function transcriptTable({ policy, transcripts }: Point, full: Point): string {
  const rows = transcripts.map((one, at) => [
    one.transcript,
    thousands(one.steps),
    (one.bill / (full.transcripts[at]?.bill ?? 0)).toFixed(3),
    percent(one.starvedSteps, one.needySteps),
  ]);
  return table([[`${policy} on each transcript`, "steps", "bill", "starved"], ...rows]);
}

export const policiesReport = Effect.fnUntraced(function* (job: Job) {
  const { transcripts, settings, flags } = job;
  const { chosen, forBaselines } = yield* budgetsOf(job);
  const maintainer = settings.maintenance ? yield* makeModel(settings.maintenance, "maintenance") : undefined;
  const engine = casement(settings);
  const entrants = [
    ...BASELINES.map((policy) => ({ policy, budgets: forBaselines })),
    { policy: summarising(maintainer?.format === "openai-chat" ? maintainer : undefined), budgets: chosen },
    { policy: engine, budgets: chosen },
  ];
  const runs = 1 + entrants.flatMap(({ budgets }) => budgets).length;
  const recordings = transcripts.map((transcript) => recordingOf(transcript));
  const points = yield* withProgress(runs * stepsIn(job), "requests", (onStep) =>
    Effect.promise(() => compare(recordings, entrants, { prices: settings.prices, onStep })),
  );

  const atBudget = points.filter(({ budget }) => budget === null || budget === settings.budget);
  const [full, ours] = [atBudget[0], atBudget.at(-1)];
  if (!full || !ours) return yield* Effect.die(new Error("The comparison lacks a policy"));
  const advantage = advantageOf(ours, points);
  const faults = ours.transcripts.flatMap((one) => one.faults);
  const verdict =
    advantage.times === null
      ? `No advantage is claimed: ${advantage.reason}.`
      : `Advantage ${advantage.times.toFixed(2)}: the cheapest baseline that starves no more often, over Casement's bill.`;
  const sections = [
    `${counted(transcripts.length, "transcript")}, ${counted(stepsIn(job), "step")}, at a budget of ${thousands(settings.budget)} tokens`,
    policyTable(atBudget),
    transcripts.length > 1 && transcriptTable(ours, full),
    chosen.length > 1 && sweepTable(points, chosen),
    points.some(({ starved }) => starved === null) &&
      "-: filler stood in for the summaries, so only their cost is known.",
    [verdict, ...faults.slice(0, FAULTS_SHOWN).map((fault) => `  ${fault}`)].join("\n"),
  ];
  const drawing = flags.chart ? yield* Effect.promise(() => import("../../../bench/chart.ts")) : undefined;
  const text = sections.filter(Boolean).join("\n\n");
  return { json: { advantage, points }, text, chart: drawing?.chartOf(points, engine.name) } satisfies Report;
});
