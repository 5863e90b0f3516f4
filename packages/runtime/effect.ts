import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import type { InvalidInput, StoreFailure } from "../protocol/errors.ts";
import { type Engine, engineOn } from "./library/engine.ts";
import type { EngineOptions } from "./options.ts";
import { openWorkspace } from "./workspace.ts";

export type { Conversation } from "./library/conversation.ts";
export type { Engine } from "./library/engine.ts";
export * from "./public.ts";

/** The engine as a service. Its store closes with the layer. */
export class Casement extends Context.Service<Casement, Engine>()("casement/Casement") {
  static readonly layer = (options: EngineOptions): Layer.Layer<Casement, InvalidInput | StoreFailure> =>
    Layer.effect(Casement, Effect.map(openWorkspace(options), engineOn));
}
