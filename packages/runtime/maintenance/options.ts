import * as Effect from "effect/Effect";
import type * as Fiber from "effect/Fiber";
import * as Schema from "effect/Schema";
import type * as Scope from "effect/Scope";
import { check } from "../../protocol/check.ts";
import type { InvalidInput, StoreFailure } from "../../protocol/errors.ts";
import { RunLimits } from "../../protocol/runs.ts";
import { makeModel } from "../model/make-model.ts";
import type { Model, ModelOptions } from "../model/model.ts";

export type MaintenanceOptions = ModelOptions & {
  /** The most tokens in a narrative. Default: 600. */
  readonly narrativeTokens?: number;
  /** Always read the originals in pages, where the default is to extend the agent's view. */
  readonly paged?: boolean;
  /** For each sub-run. Default: a million tokens and 200 steps. */
  readonly limits?: RunLimits;
};

/** A handle's means to have narratives written. */
export interface Maintainer {
  readonly model: Model;
  readonly narrativeTokens: number;
  readonly paged: boolean;
  readonly limits: RunLimits;
  /** Sub-runs live here, so that they outlast the call that starts them and end with the engine. */
  readonly scope: Scope.Scope;
  /** The sub-run in flight for each window. */
  readonly running: Map<string, Fiber.Fiber<void, StoreFailure>>;
}

const Own = Schema.Struct({
  narrativeTokens: Schema.optional(Schema.Int.check(Schema.isGreaterThanOrEqualTo(50))),
  paged: Schema.optional(Schema.Boolean),
  limits: Schema.optional(RunLimits),
});

export const makeMaintainer = Effect.fnUntraced(function* (
  options: MaintenanceOptions,
  scope: Scope.Scope,
): Effect.fn.Return<Maintainer, InvalidInput> {
  yield* Effect.fromResult(check(Own, options, "maintenance"));
  const { narrativeTokens = 600, paged = false, limits, ...endpoint } = options;
  const model = yield* makeModel(endpoint, "maintenance");
  const defaults = { maxRunTokens: 1_000_000, maxLoopSteps: 200 };
  return { model, narrativeTokens, paged, limits: { ...defaults, ...limits }, scope, running: new Map() };
});
