import {
  type Model,
  type ModelRequest,
  type ModelResponse,
  OpenAIResponsesModel,
  type StreamEvent,
  Usage,
} from "@openai/agents";
import { HeldRounds } from "../../engine/model/structured.ts";
import { withFields } from "../../engine/model/transport.ts";
import { isObject, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { reliesOnServer } from "../../providers/frameworks/openai-agents.ts";
import { textOf } from "../../providers/parts.ts";
import { Prose } from "../../providers/rounds.ts";
import { allowsProse, proseFields } from "../../providers/tool-choice.ts";
import { fromJson, toJson } from "../json.ts";
import { heldByServer, type Manage, type RoundRequest, refuseHeldIn, type Step } from "../manage.ts";
import type { Answer, NarrativeCall, StepModel } from "../own-model.ts";
import { relay } from "../relay.ts";
import { rawEventFilter } from "./raw-events.ts";

type Done = Extract<StreamEvent, { type: "response_done" }>;
type ResponseFields = Pick<ModelResponse, "output" | "providerData"> & Pick<Done["response"], "usage">;

interface Named {
  readonly model: Model;
  /** Undefined for a chat completions model until its first reply, which names it. */
  name: string | undefined;
}

/** A handoff is a tool to the model, so the engine counts it and leaves its name alone. */
const HANDOFF = "handoff";

function stepOf(request: ModelRequest): Omit<Step<unknown>, "send" | "model"> {
  const { input, tools, handoffs, modelSettings } = request;
  if (request.previousResponseId) throw heldByServer("previousResponseId");
  if (request.conversationId) throw heldByServer("conversationId");
  refuseHeldIn("modelSettings.providerData", modelSettings.providerData);
  // The SDK then sends no tools, since any would take the place of those in the stored prompt.
  const hasPromptsTools = request.prompt && !request.toolsExplicitlyProvided && tools.length + handoffs.length === 0;
  return {
    history: typeof input === "string" ? [{ role: "user", content: input }] : input.map(toJson),
    system: request.systemInstructions,
    hostTools: [...tools, ...handoffs.map((handoff) => ({ ...handoff, type: HANDOFF, name: handoff.toolName }))].map(
      toJson,
    ),
    toolChoice: hasPromptsTools ? "none" : modelSettings.toolChoice,
    retriesEmpty: true,
    isStructured: request.outputType !== "text",
    target: modelSettings.providerData?.casement,
    signal: request.signal,
  };
}

/** The request for one round. Whatever stays in `providerData` goes to the provider. */
function requestFor(request: ModelRequest, { view }: Pick<RoundRequest, "view">): ModelRequest {
  const { casement, ...providerData } = request.modelSettings.providerData ?? {};
  const own = casement ? { ...request, modelSettings: { ...request.modelSettings, providerData } } : request;
  if (!view) return own;
  const instructions = objectsIn(view.system).map(({ content }) => textOf(content));
  return {
    ...own,
    systemInstructions: instructions.join("\n\n") || undefined,
    input: fromJson(view.input),
    tools: fromJson(objectsIn(view.tools).filter(({ type }) => type !== HANDOFF)),
  };
}

function narrativeRequest(model: Model, request: ModelRequest, call: NarrativeCall): ModelRequest {
  const own = requestFor(request, call);
  const { toolChoice, providerData: given = {} } = own.modelSettings;
  const choice = allowsProse(toolChoice) ? toolChoice : undefined;
  const mayGoUnkept = model instanceof OpenAIResponsesModel && !objectsIn(call.view.input).some(reliesOnServer);
  const modelSettings = {
    ...own.modelSettings,
    ...(mayGoUnkept && { store: false }),
    toolChoice: call.forbidsTools ? "none" : choice,
    maxTokens: call.maxOutputTokens,
    providerData: withFields(given, proseFields(given)),
  };
  return { ...own, modelSettings, outputType: "text", signal: call.signal };
}

const aboutModel = (
  { name = "" }: Named,
  { modelSettings }: ModelRequest,
): Pick<StepModel<unknown>, "name" | "fields" | "outputTokens"> => ({
  name,
  fields: modelSettings.providerData,
  outputTokens: modelSettings.maxTokens,
});

function learnName(named: Named, raw: unknown): void {
  named.name ??= stringIn(objectIn(raw).model) || undefined;
}

/** Reads a chat completion or a chunk of one. The SDK itself refuses a Responses reply that is incomplete. */
const reasonsIn = (raw: unknown): unknown[] =>
  objectsIn(objectIn(raw).choices).flatMap(({ finish_reason }) => finish_reason ?? []);

const answerOf = <Response>(response: Response, { output, usage, providerData }: ResponseFields): Answer<Response> => ({
  response,
  items: output.map(toJson),
  usage: toJson(usage),
  reasons: reasonsIn(providerData),
});

/** What all the rounds of a step cost, with an entry for each. */
function totalUsage(rounds: readonly Pick<ResponseFields, "usage">[]): Usage {
  const total = new Usage();
  for (const { usage } of rounds) total.add(new Usage(usage));
  return total;
}

async function respond(manage: Manage, named: Named, request: ModelRequest): Promise<ModelResponse> {
  async function ask(given: ModelRequest): Promise<Answer<ModelResponse>> {
    const response = await named.model.getResponse(given);
    learnName(named, response.providerData);
    return answerOf(response, response);
  }
  const { billed, last, joined } = await manage({
    ...stepOf(request),
    model: {
      ...aboutModel(named, request),
      streams: false,
      narrate: (call) => ask(narrativeRequest(named.model, request, call)),
    },
    send: (round) => ask(requestFor(request, round)),
  });
  return joined || billed.length > 1
    ? { ...last, ...(joined && { output: fromJson(joined) }), usage: totalUsage(billed) }
    : last;
}

/** Reads a stream to its end. `hear` gets every event but the last. */
async function readStream(
  events: AsyncIterable<StreamEvent>,
  hear: (event: StreamEvent) => Promise<void> | void,
): Promise<Answer<Done>> {
  let done: Done | undefined;
  const reasons: unknown[] = [];
  for await (const event of events) {
    if (event.type === "model") reasons.push(...reasonsIn(event.event));
    if (event.type === "response_done") done = event;
    else await hear(event);
  }
  if (!done) throw new Error("The model's stream ended before its reply did");
  return { ...answerOf(done, done.response), reasons };
}

const stream = (manage: Manage, named: Named, request: ModelRequest): AsyncIterable<StreamEvent> =>
  relay<StreamEvent>(request.signal, async (write, signal) => {
    const { model } = named;
    const prose = new Prose();
    const held = new HeldRounds<Promise<void> | void>();
    let hasStarted = false;
    function send(round: RoundRequest): Promise<Answer<Done>> {
      const shown = rawEventFilter(round.mayServe);
      const pass = held.begin(round.holds === true);
      pass(() => prose.startRound());
      async function show(event: StreamEvent): Promise<void> {
        if (event.type === "output_text_delta") await write({ ...event, delta: prose.next(event.delta) });
        else if (event.type === "model" && isObject(event.event)) {
          learnName(named, event.event);
          const raw = shown(objectIn(event.event));
          if (raw) await write({ ...event, event: raw });
        } else if (event.type !== "response_started" || !hasStarted) await write(event);
        hasStarted ||= event.type === "response_started";
      }
      const events = model.getStreamedResponse({ ...requestFor(request, round), signal });
      return readStream(events, (event) => pass(() => show(event)));
    }
    const narrate = (call: NarrativeCall): Promise<Answer<Done>> =>
      readStream(model.getStreamedResponse(narrativeRequest(model, request, call)), (event) =>
        call.onDelta({ type: "text", text: event.type === "output_text_delta" ? event.delta : "" }),
      );
    const step = { ...stepOf(request), model: { ...aboutModel(named, request), streams: true, narrate }, signal, send };
    const { billed, last, joined, isLastAlone } = await manage(step);
    for (const late of held.release(isLastAlone)) await late();
    if (!joined && billed.length === 1) return write(last);
    const usage = totalUsage(billed.map(({ response }) => response));
    return write({ ...last, response: { ...last.response, ...(joined && { output: fromJson(joined) }), usage } });
  });

/** A model does not tell its name. A provider is asked by name, and the SDK's model for Responses keeps it in a field. */
export function managedModel(manage: Manage, model: Model, name?: string): Model {
  const named: Named = { model, name: name ?? (stringIn(objectIn(model)._model) || undefined) };
  return {
    supportsPromptModelSelection: model.supportsPromptModelSelection,
    getRetryAdvice: model.getRetryAdvice?.bind(model),
    getResponse: (request) => respond(manage, named, request),
    getStreamedResponse: (request) => stream(manage, named, request),
  };
}
