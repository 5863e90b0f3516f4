// Scores other libraries' context policies beside Casement's.

import { Command } from "commander";
import { USUAL_CONTEXT_LIMIT, wholeNumber } from "../../../packages/cli/flags.ts";
import { progressBar } from "../../../packages/cli/progress.ts";
import { counted, percent, table, thousands } from "../../../packages/cli/terminal.ts";
import { sum } from "../../../packages/core/tokens.ts";
import { casement } from "../../casement.ts";
import { advantageOf, compare, type Point, sweepOf, USUAL_SWEEP } from "../../compare.ts";
import { recordingOf } from "../../recording.ts";
import { transcriptsOf } from "../arguments.ts";
import { AI_SDK } from "./ai-sdk.ts";
import { LANGCHAIN } from "./langchain.ts";
import { PI } from "./pi.ts";

const PEERS = [...LANGCHAIN, AI_SDK, PI];

const command = new Command("npm run policies --")
  .argument("<files...>", "agents' logs, or folders of them")
  .option("--budget <tokens>", "the size that requests are kept under", wholeNumber, 32_000)
  .option("--json", "print every setting at every budget, for each transcript too")
  .parse();
const { budget, json } = command.opts<{ budget: number; json?: boolean }>();
if (budget > USUAL_CONTEXT_LIMIT)
  command.error(`error: --budget is over the context limit of ${thousands(USUAL_CONTEXT_LIMIT)}`);

const recordings = (await transcriptsOf(command)).map((transcript) => recordingOf(transcript));
const sweep = sweepOf(budget, USUAL_SWEEP);
const entrants = [
  { policy: casement({ contextLimit: USUAL_CONTEXT_LIMIT, tools: "all" }), budgets: [budget] },
  // Other budgets serve only to match starved steps, which a stand-in has none of.
  ...PEERS.flatMap(({ settings }) => settings).map((policy) => ({
    policy,
    budgets: policy.standIn ? [budget] : sweep,
  })),
];
const steps = sum(recordings.map(({ steps }) => steps.length));
const bar = progressBar(steps * (1 + sum(entrants.map(({ budgets }) => budgets.length))), "requests");
const points = await compare(recordings, entrants, { onStep: () => bar.increment() }).finally(() => bar.stop());
const [full, ours] = points;
if (!full || !ours) throw new Error("The comparison lacks a policy");

const advantages = PEERS.filter(({ settings }) => !settings.some(({ standIn }) => standIn)).map((peer) => {
  const bySetting = peer.settings.map(({ name }) => ({
    setting: name,
    ...advantageOf(ours, [full, ...points.filter(({ policy }) => policy === name)]),
  }));
  return { peer: peer.name, ...bySetting.reduce((best, one) => ((one.times ?? 0) < (best.times ?? 0) ? one : best)) };
});

const pointRow = (point: Point): string[] => [
  point.policy,
  point.bill.toFixed(3),
  point.starved === null ? "-" : percent(point.starved, 1),
  thousands(point.peak),
  percent(point.cacheShare, 1),
  percent(point.maintenance, 1),
  percent(point.overBudget, 1),
  point.starved === null ? "-" : thousands(point.faults),
];

const advantageRow = (one: (typeof advantages)[number]): string[] =>
  one.times === null
    ? [one.peer, "-", one.reason]
    : [one.peer, one.times.toFixed(2), one.times < full.bill / ours.bill ? one.setting : "none beats the full history"];

const sections = [
  `${counted(recordings.length, "transcript")}, ${counted(steps, "step")}, at a budget of ${thousands(budget)} tokens`,
  table([
    ["", "bill", "starved", "peak", "cached", "maintenance", "over budget", "faults"],
    ...points.filter((point) => point === full || point.budget === budget).map(pointRow),
  ]),
  "-: filler stood in for the summaries, so only their cost is known.",
  table([["Casement against", "advantage", "its best setting"], ...advantages.map(advantageRow)]),
];
console.log(json ? JSON.stringify({ budget, advantages, points }) : sections.join("\n\n"));
