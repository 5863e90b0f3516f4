import * as Effect from "effect/Effect";
import * as FiberMap from "effect/FiberMap";
import * as Schema from "effect/Schema";
import * as Scope from "effect/Scope";
import { checkOptions } from "../../protocol/check.ts";
import type { Usage } from "../../protocol/content.ts";
import type { InvalidInput, StoreFailure } from "../../protocol/errors.ts";
import type { CalledModel } from "../../protocol/prices.ts";
import { RunLimits } from "../../protocol/runs.ts";
import type { Dialect } from "../../providers/dialects.ts";

import { makeModel } from "../model/make-model.ts";
import type { Model, ModelOptions } from "../model/model.ts";
import { modelNameOf, modelSchemaFor } from "../model/options.ts";
import { calledModel, pricesFor } from "../model/prices.ts";

const ownFields = {
  /** The most tokens in a narrative. Default: 2,000. */
  narrativeTokens: Schema.optional(Schema.Int.check(Schema.isGreaterThanOrEqualTo(50))),
  /** Always read the originals in pages, where the default is to extend the agent's view. */
  paged: Schema.optional(Schema.Boolean),
  /** For each sub-run. Default: a million tokens and 200 steps. */
  limits: Schema.optional(RunLimits),
};
export type MaintenanceOptions = ModelOptions & Schema.Struct.Type<typeof ownFields>;

/** A model that writes narratives, with its limits and what has been learnt about it. */
export interface Maintainer {
  readonly model: Omit<Model, "provider">;
  /** Its name and prices, for the log. */
  readonly called: CalledModel;
  /** False for the agent's own model, which is asked only within the agent's request, and never reads in pages. */
  readonly background: boolean;
  readonly narrativeTokens: number;
  /** The output limit of a call, reasoning included. */
  readonly outputTokens: number;
  readonly paged: boolean;
  /** The user has asked the provider to keep this model's responses. */
  readonly wantsCopies?: boolean;
  /** How long a silent model may hold up the agent or the host. */
  readonly patienceMs: number;
  readonly limits: RunLimits;
  /** The sub-runs in flight, at most one for each window of each log. They outlast the call that starts them. */
  readonly running: FiberMap.FiberMap<string, void, StoreFailure>;
  /** As given in the options, or as the model told it in refusing a request. */
  contextLimit: number | undefined;
  /** Its last call got no answer. Until one does, a request under pressure does not wait for it. */
  isDown: boolean;
  /** The changes to the handle's dialect that it turned out to need. */
  dialect?: Partial<Dialect>;
  /** Hears what each call spent. */
  readonly onUsage?: (usage: Usage) => void;
}

export const NARRATIVE_TOKENS = 2000;
/** Output tokens allowed for each token of narrative. The rest is for reasoning. */
const OUTPUT_PER_NARRATIVE = 2.5;
/** Shorter than the model's own time-outs, since here the conversation is waiting. */
const PATIENCE_MS = 2 * 60_000;

export const outputFor = (narrativeTokens: number, thinkingTokens: number): number =>
  thinkingTokens + Math.ceil(narrativeTokens * OUTPUT_PER_NARRATIVE);

export const patienceOf = (given: Pick<ModelOptions, "firstTokenTimeoutMs" | "idleTimeoutMs">): number =>
  Math.max(PATIENCE_MS, given.firstTokenTimeoutMs ?? 0, given.idleTimeoutMs ?? 0);

export const makeMaintainer = Effect.fnUntraced(function* (
  options: MaintenanceOptions,
  scope: Scope.Scope,
): Effect.fn.Return<Maintainer, InvalidInput> {
  const schema = Schema.Struct({ ...modelSchemaFor(options).fields, ...ownFields });
  yield* Effect.fromResult(checkOptions(schema, options, "maintenance"));
  const { narrativeTokens = NARRATIVE_TOKENS, paged = false, limits, ...endpoint } = options;
  const model = yield* makeModel(endpoint, "maintenance");
  const modelName = modelNameOf(endpoint);
  const { maxRunTokens = 1_000_000, maxLoopSteps = 200 } = limits ?? {};
  return {
    model,
    called: calledModel({ modelName, prices: yield* pricesFor(modelName) }),
    background: true,
    narrativeTokens,
    outputTokens:
      model.maxOutputTokens ?? outputFor(narrativeTokens, model.provider.settings(endpoint.body ?? {}).thinkingTokens),
    paged,
    wantsCopies: endpoint.body?.store === true,
    patienceMs: patienceOf(endpoint),
    limits: { ...limits, maxRunTokens, maxLoopSteps },
    running: yield* Scope.provide(FiberMap.make<string, void, StoreFailure>(), scope),
    contextLimit: model.contextLimit,
    isDown: false,
  };
});
