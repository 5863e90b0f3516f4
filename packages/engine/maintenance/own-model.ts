import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as FiberMap from "effect/FiberMap";
import type * as Scope from "effect/Scope";
import type { Usage } from "../../protocol/content.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import { merged } from "../../protocol/given.ts";
import type { Handle } from "../handle.ts";
import { makeModel } from "../model/make-model.ts";
import type { Model, ModelOptions } from "../model/model.ts";
import { outputCapOf } from "../model/options.ts";
import { calledModel } from "../model/prices.ts";
import { type Maintainer, NARRATIVE_TOKENS, outputFor, patienceOf } from "./options.ts";

/** The agent's own model, reached with the credentials and settings of the agent's current request. */
export interface OwnModel {
  /**
   * Sends a view with the agent's other request fields, except those that force a tool call or JSON. It never retries.
   */
  readonly call: Model["call"];
  /** The agent's cap on a reply. If it sends none, neither does the narrative: some servers refuse the field. */
  readonly outputTokens?: number | undefined;
  readonly thinkingTokens?: number;
  /** A model that does not stream shows no progress, so it is given longer. */
  readonly streams: boolean;
  readonly patienceMs?: number;
}

/** What a call without a cap is expected to write at most. */
const UNCAPPED = 8192;
const UNSTREAMED_PATIENCE_MS = 5 * 60_000;
/** One try, and one each with spacers, with more room for reasoning and with tools forbidden. */
const MOST_CALLS = 4;

/** The model that `options` name. A narrative may take half of the time until the agent's `deadline`. */
export const ownModelOf = Effect.fnUntraced(function* (options: ModelOptions, deadline?: number) {
  const model = yield* makeModel({ ...options, retries: 0 });
  const { proseFields, thinkingTokens } = model.provider.settings(options.body ?? {});
  return {
    call: (body, terms) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) =>
        model.call(
          { ...proseFields, ...body },
          merged(terms, { deadline: deadline === undefined ? undefined : (now + deadline) / 2 }),
        ),
      ),
    outputTokens: outputCapOf(model.provider, options) ?? model.provider.defaultOutputTokens,
    thinkingTokens,
    streams: !("call" in options) && options.body?.stream !== false,
    patienceMs: patienceOf(options),
  } satisfies OwnModel;
});

/** Whether the agent's own model writes the narratives: the handle has no maintenance model, and does want them. */
export const wantsOwnModel = ({ given, maintainer }: Handle): boolean =>
  given.maintenance !== false && !maintainer?.background;

/**
 * A copy of the handle whose narratives the agent's own model writes, if it is wanted for that. Its work ends with the
 * scope, and the handle itself keeps nothing of it, such as its credentials.
 */
export const withOwnModel = Effect.fnUntraced(function* (
  handle: Handle,
  own: OwnModel | undefined,
  onUsage?: (usage: Usage) => void,
): Effect.fn.Return<Handle, never, Scope.Scope> {
  if (!own || !wantsOwnModel(handle)) return handle;
  const { call, outputTokens, thinkingTokens = 0, streams, patienceMs = patienceOf({}) } = own;
  const maintainer: Maintainer = {
    model: {
      format: handle.format.name,
      call: (body, terms) => call(body, outputTokens ? terms : { ...terms, maxOutputTokens: undefined }),
    },
    called: calledModel(handle.settings),
    background: false,
    narrativeTokens: NARRATIVE_TOKENS,
    outputTokens: Math.max(outputTokens || UNCAPPED, outputFor(NARRATIVE_TOKENS, thinkingTokens)),
    paged: false,
    patienceMs: streams ? patienceMs : Math.max(patienceMs, UNSTREAMED_PATIENCE_MS),
    limits: { maxLoopSteps: MOST_CALLS },
    running: yield* FiberMap.make<string, void, StoreFailure>(),
    contextLimit: undefined,
    isDown: false,
    onUsage,
  };
  return { ...handle, maintainer, usesOwnModel: true };
});
