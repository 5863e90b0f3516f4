import * as Effect from "effect/Effect";
import { currentTools, serves } from "../../core/decision-context.ts";
import { project } from "../../core/project.ts";
import type { Usage } from "../../protocol/content.ts";
import { InvalidInput, type StoreFailure } from "../../protocol/errors.ts";
import { toolModeFor } from "../../providers/backends.ts";
import { API_NAMES, useProvider } from "../../providers/formats.ts";
import { callHider } from "../../providers/rounds.ts";
import { allowsAnyTool } from "../../providers/tool-choice.ts";
import { sumUsage } from "../../providers/usage.ts";
import { type Handle, transact } from "../handle.ts";
import { keepFailure } from "../ledger/records.ts";
import { ownModelOf } from "../maintenance/own-model.ts";
import { makeModel } from "../model/make-model.ts";
import type { CallOptions, Delta, Model, ModelFailure, ModelOptions, Reply } from "../model/model.ts";
import { modelNameOf } from "../model/options.ts";
import { hasExpiringCache, pricesFor } from "../model/prices.ts";
import { storeMessages } from "./append.ts";
import { type ManagedError, type ManagedReply, managedCall } from "./call-loop.ts";
import { countingLog } from "./citations.ts";
import type { BuiltRequest, RequestOptions } from "./request.ts";

export type Send<E> = (request: BuiltRequest) => Effect.Effect<Reply, E>;

/** The messages in view, which carry the host's cache markers. */
const messagesInView = (handle: Handle) =>
  transact(handle, (tx) =>
    Effect.sync(() => project(tx).parts.flatMap((part) => (part.kind === "message" ? part.raw : []))),
  );

/** A managed call to a model that the host has named. `send` sends the agent's own requests to it. */
export const callModel = Effect.fnUntraced(function* <E>(
  handle: Handle,
  model: ModelOptions,
  options: RequestOptions & Pick<CallOptions, "deadline" | "maxOutputTokens">,
  send: Send<E>,
): Effect.fn.Return<ManagedReply, E | ManagedError> {
  const { deadline, maxOutputTokens = model.maxOutputTokens } = options;
  const name = modelNameOf(model);
  const marked = [...(hasExpiringCache(name) ? yield* messagesInView(handle) : []), model.body];
  const prices = yield* pricesFor(name, marked, handle.given.prices);
  const hostTools = options.tools ?? (yield* transact(handle, (tx) => Effect.sync(() => currentTools(tx))));
  const { tools: asked = handle.settings.tools } = handle.given;
  const tools = toolModeFor(handle.format, name, asked, hostTools);
  const baseUrl = "baseUrl" in model ? model.baseUrl : undefined;
  const cannotReadBack =
    (tools === "none" && asked !== "none") ||
    !allowsAnyTool(useProvider(model.api).settings(model.body ?? {}).toolChoice);
  const spent: Usage[] = [];
  const reply = yield* managedCall(handle, {
    model: { name, baseUrl, fields: model.body, settings: { ...handle.settings, prices, tools } },
    options,
    send: (request) => Effect.flatMap(send(request), (reply) => countingLog(handle, request.body, reply)),
    store: (current, { items, rawUsage }) => storeMessages(current, items, { usage: rawUsage }, { countsLog: true }),
    cannotReadBack,
    // Such a model is not sent the view, so a narrative's request would share no cache with its own.
    ownModel: cannotReadBack ? undefined : yield* ownModelOf({ ...model, maxOutputTokens }, deadline),
    onNarrativeUsage: (usage) => spent.push(usage),
  });
  return { ...reply, usage: sumUsage([reply.usage, ...spent]) };
});

/** A model that speaks the conversation's format. */
export const modelFor = Effect.fnUntraced(function* ({ format, given }: Handle, options: ModelOptions) {
  const model = yield* makeModel({
    ...options,
    api: options?.api ?? given.format ?? API_NAMES.find((name) => name === format.name),
  });
  if (model.format === format.name) return model;
  return yield* new InvalidInput({ place: "model.api", problem: `The conversation's format is ${format.name}` });
});

/** Sends to a model. The host sees no delta of the engine's own calls, and a failed request is kept in the log. */
export const sendTo =
  (handle: Handle, model: Model, options: CallOptions): Send<ModelFailure | StoreFailure> =>
  ({ body }) => {
    const ctx = { state: handle.journal.state, settings: handle.settings };
    const isHidden = callHider((name) => serves(ctx, name));
    const onDelta = (delta: Delta): void => {
      if (delta.type !== "call" || !isHidden(delta.index, delta.name)) options.onDelta?.(delta);
    };
    return Effect.tapError(model.call(body, { ...options, onDelta, mayPause: true }), (failure) =>
      keepFailure(handle, failure, handle.run),
    );
  };
