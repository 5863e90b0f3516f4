import { isDeepStrictEqual } from "node:util";
import type { CallbackHandlerMethods } from "@langchain/core/callbacks/base";
import type { ChatModelStreamEvent } from "@langchain/core/language_models/event";
import { AIMessage, type BaseMessage, mergeUsageMetadata, SystemMessage } from "@langchain/core/messages";
import type { LLMResult } from "@langchain/core/outputs";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { type AgentMiddleware, createMiddleware, type ModelRequest } from "langchain";
import { withFields } from "../../engine/model/transport.ts";
import type { Engine } from "../../library/promises.ts";
import { type JsonObject, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { formats } from "../../providers/formats.ts";
import { partsOf } from "../../providers/parts.ts";
import { allowsProse, proseFields } from "../../providers/tool-choice.ts";
import { fromJson, toJson } from "../json.ts";
import { manager, type RoundRequest, refuseHeldIn } from "../manage.ts";
import type { AdapterOptions } from "../options.ts";
import type { Answer, StepModel } from "../own-model.ts";
import { bindingOf } from "./binding.ts";
import { historyOf, withInvalidCalls } from "./calls.ts";
import { itemOf, messageOf, renumbered } from "./messages.ts";
import { muted, screened, wouldStream } from "./screen.ts";
import { mayBeStrict, strictTool } from "./strict.ts";

export type { AdapterOptions, Target } from "../options.ts";

type Tool = ModelRequest["tools"][number];
/** With `responseFormat`, the handler gives this in place of the last reply, whatever its type says. */
type Structured = { readonly messages: readonly [AIMessage, ...BaseMessage[]] };
type Response = AIMessage | Structured;

/** Deriving a JSON Schema takes longer than the rest of a short step. */
const definitions = new WeakMap<Tool, JsonObject>();

function definitionOf(tool: Tool): JsonObject {
  const definition = definitions.get(tool) ?? toJson(convertToOpenAITool(tool));
  definitions.set(tool, definition);
  return definition;
}

/** The agent wants its own tools back as the same objects. Any other may be a bare definition. */
function withView(request: ModelRequest, view: JsonObject): ModelRequest {
  const isStrict = mayBeStrict(request);
  const tools = objectsIn(view.tools).map((definition, at) => {
    const own = request.tools[at];
    if (!own) return fromJson<Tool>(isStrict ? strictTool(definition) : definition);
    return isDeepStrictEqual(definition, definitionOf(own)) ? own : fromJson<Tool>(definition);
  });
  const system = objectsIn(view.system);
  const content = fromJson<SystemMessage["content"]>(system.flatMap((message) => partsOf(message.content, "text")));
  const systemMessage = new SystemMessage({ ...fromJson<object>(system[0] ?? {}), content });
  return { ...request, systemMessage, messages: objectsIn(view.messages).map(messageOf), tools };
}

const replyIn = (response: Response): AIMessage => (AIMessage.isInstance(response) ? response : response.messages[0]);

const withReply = (response: Response, reply: BaseMessage): Response =>
  (AIMessage.isInstance(response) ? reply : { ...response, messages: response.messages.with(0, reply) }) as Response;

function answerOf(response: Response, { serves }: Pick<RoundRequest, "serves">, info?: object): Answer<Response> {
  const item = withInvalidCalls(itemOf(replyIn(response)), ({ name }) => serves(stringIn(name)));
  const metadata = { ...objectIn(info), ...objectIn(item.additional_kwargs), ...objectIn(item.response_metadata) };
  const reason = metadata.finish_reason ?? metadata.stop_reason ?? metadata.finishReason ?? metadata.stopReason;
  return { response, items: [item], usage: item.usage_metadata, reasons: [reason, metadata.status] };
}

/** `thread_id` names the conversation, unless `configurable.casement` gives a `Target` that does. */
function targetOf({ runtime: { configurable = {} } }: ModelRequest): unknown {
  const { thread_id: thread, casement = {} } = configurable;
  return thread === undefined ? casement : { conversation: String(thread), ...objectIn(casement) };
}

type Handler = (request: ModelRequest) => Response | Promise<Response>;

/** Calls the model that `wrap` gives. A streamed reply from chat completions tells only the callbacks why it ended. */
async function ask(
  handler: Handler,
  request: ModelRequest,
  round: Pick<RoundRequest, "serves">,
  wrap: (listener: CallbackHandlerMethods) => ModelRequest["model"],
): Promise<Answer<Response>> {
  let info: object | undefined;
  const listener = {
    awaitHandlers: true,
    handleLLMEnd({ generations }: LLMResult): void {
      info = generations[0]?.[0]?.generationInfo;
    },
  };
  const response = await handler({ ...request, model: wrap(listener) });
  return answerOf(response, round, info);
}

/** A chat model takes its provider's options with each call, from `withConfig`, or when it is made. */
function refuseHeldHistory({ model, modelSettings }: ModelRequest): void {
  const { model: bound, config } = bindingOf(model);
  const { defaultOptions, modelKwargs } = objectIn(bound);
  refuseHeldIn("modelSettings", modelSettings);
  for (const fields of [config, defaultOptions, modelKwargs]) refuseHeldIn("model", fields);
}

const textIn = (event: ChatModelStreamEvent): string =>
  event.event === "content-block-delta" && event.delta.type === "text-delta" ? event.delta.text : "";

/** A model's cap on its output is fixed when it is made, so a narrative has the agent's. */
function modelOf(request: ModelRequest, handler: Handler): StepModel<Response> {
  const binding = bindingOf(request.model);
  const { model, modelName } = objectIn(binding.model);
  const settings = objectIn(request.modelSettings);
  return {
    name: stringIn(model ?? modelName ?? binding.byName?.model),
    fields: settings,
    streams: wouldStream(binding),
    narrate({ view, forbidsTools, signal, onDelta }) {
      const choice = allowsProse(request.toolChoice) ? request.toolChoice : undefined;
      const prose: ModelRequest = {
        ...withView(request, view),
        // Left undefined, it would be the agent's own.
        responseFormat: fromJson(null),
        toolChoice: forbidsTools ? "none" : choice,
        modelSettings: { ...withFields(settings, proseFields(settings)), maxRetries: 0 },
      };
      // A model reports its pieces in one of these ways. One with no text still shows that it is at work.
      const progress: CallbackHandlerMethods = {
        handleLLMNewToken: (text) => onDelta({ type: "text", text }),
        handleChatModelStreamEvent: (event) => onDelta({ type: "text", text: textIn(event) }),
      };
      return ask(handler, prose, { serves: () => false }, (listener) =>
        muted(request.model, { ...listener, ...progress }, signal),
      );
    },
  };
}

/** Middleware for `createAgent` that sends the model the engine's view of the messages. List it last. */
export function casementMiddleware(engine: Engine, options: AdapterOptions = {}): AgentMiddleware {
  const manage = manager(engine, formats.langchain, options);
  return createMiddleware({
    name: "Casement",
    async wrapModelCall(request: ModelRequest, handler) {
      refuseHeldHistory(request);
      const { billed, last, joined } = await manage({
        history: historyOf(request.messages),
        system: request.systemMessage.text === "" ? [] : [itemOf(request.systemMessage)],
        hostTools: request.tools.map(definitionOf),
        toolChoice: request.toolChoice,
        isStructured: Boolean(request.responseFormat),
        model: modelOf(request, handler),
        target: targetOf(request),
        signal: request.runtime.signal,
        async send(round) {
          const { view, renumber } = round;
          if (!view) return answerOf(await handler(request), round);
          async function citing(given: ModelRequest): Promise<Response> {
            const response: Response = await handler(given);
            return withReply(response, renumbered(replyIn(response), renumber));
          }
          return ask(citing, withView(request, view), round, (listener) => screened(request.model, round, listener));
        },
      });
      if (!joined && billed.length === 1) return last as AIMessage;
      const usages = billed.flatMap((response) => replyIn(response).usage_metadata ?? []);
      const usage = usages.length > 0 && { usage_metadata: toJson(usages.reduce(mergeUsageMetadata)) };
      const reply = messageOf({ ...(joined?.[0] ?? itemOf(replyIn(last))), ...usage });
      return withReply(last, reply) as AIMessage;
    },
  });
}
