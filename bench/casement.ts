import * as Effect from "effect/Effect";
import { InvalidInput } from "../packages/protocol/errors.ts";
import type { JsonObject } from "../packages/protocol/json.ts";
import type { RunRecord } from "../packages/protocol/runs.ts";
import type { Handle } from "../packages/runtime/handle.ts";
import { runsIn } from "../packages/runtime/ledger/records.ts";
import { entriesOf } from "../packages/runtime/library/queries.ts";
import type { Tuning } from "../packages/runtime/options.ts";
import { replay } from "../packages/runtime/replay.ts";
import { openWorkspace } from "../packages/runtime/workspace.ts";
import type { Transcript } from "../packages/wire/transcripts/transcript.ts";
import type { Prices, Spend } from "./meter.ts";
import type { Policy } from "./policy.ts";

export type EngineSettings = Pick<Tuning, "tools" | "maintenance"> & { readonly contextLimit: number };

/** For a measurement of the engine at one budget. */
export interface RunSettings extends EngineSettings {
  readonly budget: number;
  readonly prices: Prices;
  /** Follows each recorded step. */
  readonly onStep?: () => void;
}

export const scratchWorkspace = ({
  contextLimit,
  budget,
  tools,
  maintenance,
}: EngineSettings & Pick<Tuning, "budget">) =>
  openWorkspace({ db: ":memory:", contextLimit, budget, tools, maintenance });

/** A replay in memory. Among many transcripts, one that cannot fit must be named. */
export const scratchReplay = (
  transcript: Transcript,
  settings: Omit<RunSettings, "prices">,
  onRequest?: (body: JsonObject) => void,
) =>
  Effect.flatMap(scratchWorkspace(settings), (workspace) =>
    replay(workspace, transcript, ({ body }) =>
      Effect.sync(() => {
        onRequest?.(body);
        settings.onStep?.();
      }),
    ),
  ).pipe(
    Effect.catchTag("ContextOverflow", ({ message }) => new InvalidInput({ place: transcript.name, problem: message })),
  );

export const runsOf = (handle: Handle) =>
  Effect.map(entriesOf(handle, ["run_updated"]), (entries) => runsIn(entries, Date.now()));

export const spendOf = ({ inputTokens, cachedTokens, selfTokens }: RunRecord): Spend => ({
  input: inputTokens,
  cached: cachedTokens,
  output: selfTokens - inputTokens,
});

/** The engine itself, on a store in memory. */
export const casement = (settings: EngineSettings): Policy => ({
  name: "Casement",
  run: ({ transcript, budget, send, spend }) =>
    Effect.gen(function* () {
      const handle = yield* scratchReplay(transcript, { ...settings, budget }, send);
      for (const run of yield* runsOf(handle)) spend(spendOf(run));
    }).pipe(Effect.scoped, Effect.runPromise),
});
