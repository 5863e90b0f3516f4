import * as Effect from "effect/Effect";
import { type Payback, paybacks } from "../../../bench/payback.ts";
import { median } from "../../../bench/statistics.ts";
import { withProgress } from "../progress.ts";
import { counted, table, thousands } from "../terminal.ts";
import { type Job, type Report, stepsIn } from "./job.ts";

const HEADINGS = ["", "step", "source", "output", "cost", "saves a step", "paid at step"];

/** What one rewrite wrote shares one cost, which stands beside the last of them. */
const rowsOf = ({ step, digests, cost, savingPerStep, paidAt }: Payback): string[][] =>
  digests.map(({ kind, id, sourceTokens, outputTokens }, at) => [
    kind === "fold" ? `  fold ${id}` : `  checkpoint to ${id}`,
    ...[step, sourceTokens, outputTokens].map(thousands),
    ...(at === digests.length - 1
      ? [thousands(cost), thousands(savingPerStep), paidAt ? thousands(paidAt) : "never"]
      : []),
  ]);

function summaryOf(all: readonly Payback[]): string {
  const waits = all.flatMap(({ step, paidAt }) => (paidAt ? paidAt - step + 1 : []));
  const paid = `${thousands(waits.length)} of ${counted(all.length, "rewrite")} paid before the run ended`;
  return waits.length > 0 ? `${paid}, in a median of ${counted(median(waits), "step")}.` : `${paid}.`;
}

export const rewritesReport = Effect.fnUntraced(function* (job: Job) {
  const transcripts = yield* withProgress(stepsIn(job), "steps", (onStep) =>
    Effect.forEach(job.transcripts, (transcript) => paybacks(transcript, { ...job.settings, onStep })),
  );
  const sections = transcripts.map(({ transcript, steps, rewrites }) => {
    const rows = rewrites.length > 0 ? table([HEADINGS, ...rewrites.flatMap(rowsOf)]) : "  nothing was hidden";
    return `${transcript}: ${counted(steps, "step")}\n${rows}`;
  });
  const summary = summaryOf(transcripts.flatMap(({ rewrites }) => rewrites));
  return { json: { transcripts }, text: [...sections, summary].join("\n\n") } satisfies Report;
});
