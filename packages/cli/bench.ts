import * as Effect from "effect/Effect";
import { USUAL_PRICES } from "../../bench/meter.ts";
import { InvalidInput } from "../protocol/errors.ts";
import { merged, settingsOf } from "../runtime/options.ts";
import { stepsOf } from "../runtime/replay.ts";
import { loadTranscripts } from "../runtime/transcript-files.ts";
import { examReport } from "./bench-exam.ts";
import type { Job, Report } from "./bench-job.ts";
import { policiesReport } from "./bench-policies.ts";
import { rewritesReport } from "./bench-rewrites.ts";
import { windowsReport } from "./bench-windows.ts";
import type { BenchFlags } from "./commands/bench.ts";
import { writePrivate } from "./files.ts";
import { maintenanceOf } from "./flags.ts";
import { printable, warn } from "./terminal.ts";

function measure(job: Job): Effect.Effect<Report, unknown> {
  if (job.flags.rewrites) return rewritesReport(job);
  if (job.flags.windows) return windowsReport(job);
  return job.flags.exam ? examReport(job) : policiesReport(job);
}

/** The transcripts that have a step to score. */
const scorable = Effect.fnUntraced(function* (files: readonly string[]) {
  const loaded = yield* loadTranscripts(files);
  const transcripts = loaded.filter((transcript) => stepsOf(transcript).some((index) => index > 0));
  if (transcripts.length === 0) {
    return yield* new InvalidInput({ place: files.join(", "), problem: "There is no request and reply to score" });
  }
  const left = loaded.filter((one) => !transcripts.includes(one)).map(({ name }) => `${name}: left out, with no reply`);
  for (const warning of [...loaded.flatMap(({ warnings }) => warnings), ...left]) warn(warning);
  return transcripts;
});

export const runBench = (files: readonly string[], flags: BenchFlags): Promise<void> =>
  Effect.gen(function* () {
    const { contextLimit, budget, tools } = yield* Effect.fromResult(settingsOf(flags));
    const given = { read: flags.readPrice, write: flags.writePrice, output: flags.outputPrice };
    const prices = merged(USUAL_PRICES, given);
    const settings = { contextLimit, budget, tools, prices, maintenance: maintenanceOf(flags) };
    const { json, text, chart } = yield* measure({ transcripts: yield* scorable(files), settings, flags });
    console.log(flags.json ? JSON.stringify({ budget, contextLimit, tools, prices, ...json }) : printable(text));
    // Last, so that a path that cannot be written does not cost the results.
    if (flags.chart && chart) yield* writePrivate(flags.chart, chart);
  }).pipe(Effect.runPromise);
