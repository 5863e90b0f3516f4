import * as Effect from "effect/Effect";
import { runsOf, scratchWorkspace, spendOf } from "../../../bench/casement.ts";
import { Meter, type Totals } from "../../../bench/meter.ts";
import { Pieces } from "../../../bench/pieces.ts";
import { sum } from "../../core/tokens.ts";
import type { InvalidInput } from "../../protocol/errors.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { entriesOf } from "../../runtime/library/queries.ts";
import { REWRITE_EVENTS, rewritesIn } from "../../runtime/log/rewrites.ts";
import { keepReplay, replay, stepsOf } from "../../runtime/replay.ts";
import { loadTranscripts } from "../../runtime/transcript-files.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import type { Store } from "../../store/store.ts";
import type { Transcript } from "../../wire/transcripts/transcript.ts";
import { openPrivate } from "../files.ts";
import { maintenanceOf, type ReplayingFlags } from "../flags.ts";
import { withProgress } from "../progress.ts";
import { writeStore } from "../stores.ts";
import { counted, percent, printable, table, thousands, warn } from "../terminal.ts";

export interface ReplayFlags extends ReplayingFlags {
  readonly db?: string;
  readonly requests?: string;
  readonly json?: boolean;
}

const FAILURES_SHOWN = 3;

type WriteRequest = (request: JsonObject) => Effect.Effect<void, InvalidInput>;

interface Summary {
  readonly name: string;
  readonly conversationId: string;
  readonly steps: number;
  readonly budget: number;
  readonly casement: Totals;
  readonly fullHistory: Totals;
  readonly rewrites: number;
  readonly checkpoints: number;
  readonly maintenance?: { readonly runs: number; readonly tokens: number; readonly failures: readonly string[] };
  readonly skipped: Record<string, number>;
}

const summarise = Effect.fnUntraced(function* (
  workspace: Workspace,
  transcript: Transcript,
  write: WriteRequest,
  keepIn?: Store,
) {
  const { name, messages, tools = [], skipped } = transcript;
  const [ours, full] = [new Meter(), new Meter()];
  const pieces = new Pieces();
  const steps = stepsOf(transcript).length;
  const handle = yield* withProgress(steps, "steps", (tick) =>
    replay(workspace, transcript, ({ body, index }) => {
      ours.add(pieces.view(body));
      full.add(pieces.view({ messages: messages.slice(0, index), tools }));
      tick();
      return write(body);
    }),
  );

  const { log } = handle.journal;
  const rewrites = rewritesIn(log, yield* entriesOf(handle, REWRITE_EVENTS));
  const runs = yield* runsOf(handle);
  for (const run of runs) ours.addSpend(spendOf(run));
  const failures = runs.flatMap(({ reason, error }) => (error ? [`${reason}: ${error}`] : []));
  const kept = keepIn ? yield* keepReplay(keepIn, transcript, handle) : log;
  return {
    name,
    conversationId: kept.id,
    steps,
    budget: handle.settings.budget,
    casement: ours.totals,
    fullHistory: full.totals,
    rewrites: rewrites.length,
    checkpoints: rewrites.filter(({ coveredThrough }) => coveredThrough).length,
    maintenance: handle.maintainer && { runs: runs.length, tokens: sum(runs.map((run) => run.selfTokens)), failures },
    skipped,
  } satisfies Summary;
});

function maintenanceLines({ maintenance, casement }: Summary): string[] {
  if (!maintenance) return [];
  const { runs, failures, tokens } = maintenance;
  const cost = `${thousands(tokens)} tokens, ${percent(casement.maintenance, casement.bill)} of the bill`;
  return [
    `  maintenance: ${counted(runs, "sub-run")}, ${failures.length} failed; ${cost}`,
    ...[...new Set(failures)].slice(0, FAILURES_SHOWN).map((failure) => `    ${failure}`),
  ];
}

function report(summary: Summary): string {
  const { name, steps, budget, casement, fullHistory, rewrites, checkpoints, skipped } = summary;
  const row = (label: string, field: keyof Totals): string[] => [
    `  ${label}`,
    thousands(fullHistory[field]),
    thousands(casement[field]),
    percent(casement[field], fullHistory[field]),
  ];
  const left = Object.entries(skipped).map(([kind, count]) => `${count} ${kind}`);
  const lines = [
    `${name}: ${counted(steps, "step")} at a budget of ${thousands(budget)} tokens`,
    table([
      ["", "full history", "Casement", "share"],
      row("tokens sent", "sent"),
      row("bill, with caching", "bill"),
      row("peak request", "peak"),
    ]),
    `  ${counted(rewrites, "rewrite")}, ${checkpoints} of them checkpoints; ${percent(casement.cached, casement.sent)} of input read from cache`,
    ...(rewrites === 0 && fullHistory.peak <= budget
      ? ["  The whole run fits the budget, so there was little to hide. Try a smaller --budget."]
      : []),
    ...maintenanceLines(summary),
    ...(left.length > 0 ? [`  records skipped: ${left.join(", ")}`] : []),
  ];
  return printable(lines.join("\n"));
}

export const runReplay = (files: readonly string[], flags: ReplayFlags): Promise<void> =>
  Effect.gen(function* () {
    const transcripts = yield* loadTranscripts(files);
    const { db } = flags;
    const workspace = yield* scratchWorkspace({ ...flags, maintenance: maintenanceOf(flags) });
    const store = db === undefined ? undefined : yield* writeStore(db, { create: true });
    const sources = [...files, ...transcripts.map(({ name }) => name), ...(db ? [db] : [])];
    const out = flags.requests === undefined ? undefined : yield* openPrivate(flags.requests, sources);
    const write: WriteRequest = (request) => out?.write(`${JSON.stringify(request)}\n`) ?? Effect.void;
    for (const transcript of transcripts) {
      for (const warning of transcript.warnings) warn(warning);
      const summary = yield* summarise(workspace, transcript, write, store);
      console.log(flags.json ? JSON.stringify(summary) : report(summary));
    }
  }).pipe(Effect.scoped, Effect.runPromise);
