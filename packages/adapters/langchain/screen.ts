/** A chat model reports each piece to the run's callbacks, which is how an agent streams. This screens those reports. */

import {
  type BaseCallbackHandler,
  type CallbackHandlerMethods,
  callbackHandlerPrefersChatModelStreamEvents,
  callbackHandlerPrefersStreaming,
} from "@langchain/core/callbacks/base";
import { CallbackManager } from "@langchain/core/callbacks/manager";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { ChatModelStreamEvent } from "@langchain/core/language_models/event";
import { AIMessage, AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import { ChatGenerationChunk } from "@langchain/core/outputs";
import { ensureConfig, type Runnable, RunnableBinding, type RunnableConfig } from "@langchain/core/runnables";
import { objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import type { Renumber } from "../../providers/citations.ts";
import { invalidCallsIn, withoutCalls } from "../../providers/frameworks/langchain.ts";
import { callHider } from "../../providers/rounds.ts";
import { changedAsJson } from "../json.ts";
import type { RoundRequest } from "../manage.ts";
import type { Binding } from "./binding.ts";
import { itemOf, messageOf, renumbered } from "./messages.ts";

type HidesName = (name: string) => boolean;

/** `target` with some members replaced. Its methods still run on `target` itself. */
const overriding = <Target extends object>(target: Target, members: object): Target =>
  new Proxy(target, {
    get(_, key) {
      const member = Reflect.get(Object.hasOwn(members, key) ? members : target, key);
      return typeof member === "function" && key !== "constructor" ? member.bind(target) : member;
    },
  });

function chunkScreen(hidesName: HidesName): (chunk: AIMessageChunk) => AIMessageChunk {
  const isHidden = callHider(hidesName);
  return (chunk) => {
    const pieces = chunk.tool_call_chunks ?? [];
    const gone = pieces.filter(({ index, id, name }) => isHidden(index ?? id, name));
    const { output, ...response_metadata } = chunk.response_metadata;
    if (gone.length === 0 && !objectsIn(output).some(({ name }) => hidesName(stringIn(name)))) return chunk;
    const { tool_calls: _, ...additional_kwargs } = chunk.additional_kwargs;
    const isPiece = (block: object): boolean => /^(tool_|input_json|functionCall)/.test(stringIn(objectIn(block).type));
    return new AIMessageChunk({
      id: chunk.id,
      content: Array.isArray(chunk.content) ? chunk.content.filter((block) => !isPiece(block)) : chunk.content,
      tool_call_chunks: pieces.filter((piece) => !gone.includes(piece)),
      usage_metadata: chunk.usage_metadata,
      additional_kwargs,
      response_metadata,
    });
  };
}

function renumberedChunk(chunk: AIMessageChunk, renumber: Renumber): AIMessageChunk {
  const { content } = changedAsJson({ content: chunk.content }, renumber);
  return content === chunk.content ? chunk : new AIMessageChunk({ ...chunk, content });
}

function eventScreen(hidesName: HidesName): (event: ChatModelStreamEvent) => boolean {
  const isHidden = callHider(hidesName);
  let followsHidden = false;
  return (event) => {
    // OpenAI repeats a call's arguments in an event of its own, straight after their last piece.
    if (event.event === "provider") return !(followsHidden && "arguments" in objectIn(event.payload));
    if (!("index" in event)) return true;
    followsHidden = isHidden(
      event.index,
      objectIn("content" in event ? event.content : objectIn(event.delta).fields).name,
    );
    return !followsHidden;
  };
}

function screenedReply(message: BaseMessage, hidesName: HidesName): BaseMessage {
  const item = itemOf(message);
  const gone = [...objectsIn(item.tool_calls), ...invalidCallsIn(item)].filter(({ name }) => hidesName(stringIn(name)));
  return gone.length > 0 ? messageOf(withoutCalls(item, gone)) : message;
}

function screenedHandler(
  handler: BaseCallbackHandler,
  { mayServe: hidesName, renumber }: RoundRequest,
): BaseCallbackHandler {
  const hideCalls = chunkScreen(hidesName);
  const screen = (chunk: AIMessageChunk): AIMessageChunk => renumberedChunk(hideCalls(chunk), renumber);
  const shows = eventScreen(hidesName);
  return overriding(handler, {
    handleLLMNewToken(token, place, runId, parentId, tags, fields) {
      const chunk = fields?.chunk;
      const message = chunk && "message" in chunk && AIMessageChunk.isInstance(chunk.message) && screen(chunk.message);
      const shown = message ? { ...fields, chunk: new ChatGenerationChunk({ ...chunk, message }) } : fields;
      return handler.handleLLMNewToken?.(token, place, runId, parentId, tags, shown);
    },
    handleChatModelStreamEvent(event, ...rest) {
      return shows(event) ? handler.handleChatModelStreamEvent?.(changedAsJson(event, renumber), ...rest) : undefined;
    },
    handleLLMEnd(output, ...rest) {
      const generations = output.generations.map((choices) =>
        choices.map((choice) =>
          "message" in choice && AIMessage.isInstance(choice.message)
            ? { ...choice, message: renumbered(screenedReply(choice.message, hidesName), renumber) }
            : choice,
        ),
      );
      return handler.handleLLMEnd?.({ ...output, generations }, ...rest);
    },
  } satisfies Partial<BaseCallbackHandler>);
}

const feedsStream = (handler: BaseCallbackHandler): boolean =>
  Boolean(callbackHandlerPrefersStreaming(handler) || callbackHandlerPrefersChatModelStreamEvents(handler));

/** Whether a call to this chat model would stream now: it was made to, or the agent's run is being streamed. */
export function wouldStream({ model, byName }: Binding): boolean {
  const { _streamResponseChunks, _streamChatModelEvents } = model as Record<string, unknown>;
  const { streaming, disableStreaming } = objectIn(byName ?? model);
  const base = BaseChatModel.prototype;
  const canStream =
    byName !== undefined ||
    _streamResponseChunks !== base._streamResponseChunks ||
    _streamChatModelEvents !== base._streamChatModelEvents;
  const isForbidden = disableStreaming === true || byName?.streaming === false;
  const { callbacks } = ensureConfig();
  const isWatched = callbacks instanceof CallbackManager && callbacks.handlers.some(feedsStream);
  return canStream && !isForbidden && (streaming === true || isWatched);
}

/**
 * Replaces each handler with what `change` gives for it. It edits in place, since LangChain adds the callbacks that a
 * factory returns to those already there.
 */
function changeHandlers(config: RunnableConfig, change: (handler: BaseCallbackHandler) => BaseCallbackHandler): void {
  if (!(config.callbacks instanceof CallbackManager)) return;
  const callbacks = config.callbacks.copy();
  for (const handler of config.callbacks.handlers) {
    const changed = change(handler);
    if (changed === handler) continue;
    const isInherited = callbacks.inheritableHandlers.includes(handler);
    callbacks.removeHandler(handler);
    callbacks.addHandler(changed, isInherited);
  }
  config.callbacks = callbacks;
}

/** The same model, with `configure` applied to the config of each call. */
function configured<Model extends object>(model: Model, configure: (config: RunnableConfig) => RunnableConfig): Model {
  if (RunnableBinding.isRunnableBinding(model)) return overriding(model, { bound: configured(model.bound, configure) });
  const { bindTools } = model as { bindTools?(...args: unknown[]): Runnable };
  if (!bindTools) return model;
  return overriding(model, {
    bindTools: (...args: unknown[]) =>
      new RunnableBinding({ bound: bindTools.apply(model, args), config: {}, configFactories: [configure] }),
  });
}

/** The same model, whose streams hide the engine's calls and cite the history. Tracers and `listener` see the original. */
export const screened = <Model extends object>(
  model: Model,
  round: RoundRequest,
  listener: CallbackHandlerMethods,
): Model =>
  configured(model, (config) => {
    changeHandlers(config, (handler) => (feedsStream(handler) ? screenedHandler(handler, round) : handler));
    return { callbacks: [listener] };
  });

const NO_PIECES = { handleLLMNewToken() {}, handleChatModelStreamEvent() {} };
const NO_CALL = {
  ...NO_PIECES,
  handleChatModelStart() {},
  handleLLMStart() {},
  handleLLMEnd() {},
  handleLLMError() {},
};

/** The same model, whose calls no stream shows. It streams if it would have. Tracers see a call's start and end. */
export const muted = <Model extends object>(
  model: Model,
  listener: CallbackHandlerMethods,
  signal: AbortSignal,
): Model =>
  configured(model, (config) => {
    changeHandlers(config, (handler) => overriding(handler, feedsStream(handler) ? NO_CALL : NO_PIECES));
    return { callbacks: [listener], signal };
  });
