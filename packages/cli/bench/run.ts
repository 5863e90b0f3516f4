import * as Effect from "effect/Effect";
import { USUAL_PRICES } from "../../../bench/meter.ts";
import { merged } from "../../protocol/given.ts";
import { settingsOf } from "../../runtime/options.ts";
import { writePrivate } from "../files.ts";
import { maintenanceOf } from "../flags.ts";
import { printable } from "../terminal.ts";
import { examReport } from "./exam.ts";
import { type BenchFlags, type Job, loadScorable, type Report } from "./job.ts";
import { policiesReport } from "./policies.ts";
import { rewritesReport } from "./rewrites.ts";
import { windowsReport } from "./windows.ts";

function measure(job: Job): Effect.Effect<Report, unknown> {
  if (job.flags.rewrites) return rewritesReport(job);
  if (job.flags.windows) return windowsReport(job);
  return job.flags.exam ? examReport(job) : policiesReport(job);
}

export const runBench = (files: readonly string[], flags: BenchFlags): Promise<void> =>
  Effect.gen(function* () {
    const { contextLimit, budget, tools } = yield* Effect.fromResult(settingsOf({ ...flags, maintenance: undefined }));
    const given = { read: flags.readPrice, write: flags.writePrice, output: flags.outputPrice };
    const prices = merged(USUAL_PRICES, given);
    const settings = { contextLimit, budget, tools, prices, maintenance: maintenanceOf(flags) };
    const { json, text, chart } = yield* measure({ transcripts: yield* loadScorable(files), settings, flags });
    console.log(flags.json ? JSON.stringify({ budget, contextLimit, tools, prices, ...json }) : printable(text));
    // Last, so that a path that cannot be written does not cost the results.
    if (flags.chart && chart) yield* writePrivate(flags.chart, chart);
  }).pipe(Effect.runPromise);
