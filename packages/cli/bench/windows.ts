import * as Effect from "effect/Effect";
import { ARMS, type ArmScore, interleavings } from "../../../bench/windows.ts";
import { sum } from "../../core/tokens.ts";
import { InvalidInput } from "../../protocol/errors.ts";
import { withProgress } from "../progress.ts";
import { counted, percent, table, thousands } from "../terminal.ts";
import { type Job, type Report, stepsIn } from "./job.ts";

/** Each arm's figures, summed over conversations. */
const totalsOf = (scores: readonly ArmScore[]): ArmScore[] =>
  ARMS.map((arm) => {
    const total = (field: Exclude<keyof ArmScore, "arm">): number =>
      sum(scores.flatMap((one) => (one.arm === arm ? one[field] : [])));
    const counts = { steps: total("steps"), extraSteps: total("extraSteps") };
    return { arm, bill: total("bill"), switches: total("switches"), ...counts };
  });

function armTable(arms: readonly ArmScore[]): string {
  const { bill: baseBill = 0, extraSteps: baseExtra = 0 } = arms[0] ?? {};
  const rows = arms.map(({ arm, bill, switches, steps, extraSteps }) => [
    `  ${arm}`,
    thousands(switches),
    thousands(bill),
    percent(bill, baseBill),
    `${thousands(extraSteps)} for ${thousands(steps)}`,
    baseExtra > 0 ? percent(extraSteps, baseExtra) : "-",
  ]);
  return table([["", "switches", "bill", "of one window's", "extra steps", "of one window's"], ...rows]);
}

export const windowsReport = Effect.fnUntraced(function* (job: Job) {
  const { transcripts, settings, flags } = job;
  if (transcripts.length < 2) {
    return yield* new InvalidInput({ place: "--windows", problem: "Give at least two transcripts to interleave" });
  }
  const conversations = yield* withProgress(ARMS.length * stepsIn(job), "steps", (onStep) =>
    interleavings(transcripts, flags.visit, { ...settings, onStep }),
  );
  const totals = totalsOf(conversations.flatMap(({ arms }) => arms));
  const sections = [
    `Tasks take turns of ${counted(flags.visit, "step")}, at a budget of ${thousands(settings.budget)} tokens`,
    ...conversations.map(({ tasks, arms }) => `${tasks.join("\n")}\n${armTable(arms)}`),
    ...(conversations.length > 1 ? [`All ${conversations.length} conversations\n${armTable(totals)}`] : []),
  ];
  return { json: { visit: flags.visit, totals, conversations }, text: sections.join("\n\n") } satisfies Report;
});
