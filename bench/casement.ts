import * as Effect from "effect/Effect";
import type { RunRecord } from "../packages/protocol/runs.ts";
import type { Handle } from "../packages/runtime/handle.ts";
import type { Tuning } from "../packages/runtime/options.ts";
import { entriesOf } from "../packages/runtime/queries.ts";
import { replay } from "../packages/runtime/replay.ts";
import { runsIn } from "../packages/runtime/runs/records.ts";
import { openWorkspace } from "../packages/runtime/workspace.ts";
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

export const scratchWorkspace = ({ contextLimit, budget, tools, maintenance }: Omit<RunSettings, "prices">) =>
  openWorkspace({ db: ":memory:", contextLimit, budget, tools, maintenance });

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
      const workspace = yield* scratchWorkspace({ ...settings, budget });
      const handle = yield* replay(workspace, transcript, ({ body }) => Effect.sync(() => send(body)));
      for (const run of yield* runsOf(handle)) spend(spendOf(run));
    }).pipe(Effect.scoped, Effect.runPromise),
});
