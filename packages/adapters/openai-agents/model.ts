import { type Model, type ModelRequest, type ModelResponse, type StreamEvent, Usage } from "@openai/agents";
import { isObject, objectIn, objectsIn } from "../../protocol/json.ts";
import { textOf } from "../../wire/parts.ts";
import { fromJson, toJson } from "../json.ts";
import { type Answer, heldByServer, type Manage, type Round, type Step } from "../manage.ts";
import { Prose } from "../prose.ts";
import { relay } from "../relay.ts";
import { rawEventFilter } from "./raw-events.ts";

type Done = Extract<StreamEvent, { type: "response_done" }>;
type Reply = Pick<ModelResponse, "output" | "providerData"> & Pick<Done["response"], "usage">;

/** A handoff is a tool to the model, so the engine counts it and leaves its name alone. */
const HANDOFF = "handoff";

function stepOf(request: ModelRequest): Omit<Step<unknown>, "send"> {
  const { input, tools, handoffs, modelSettings } = request;
  if (request.previousResponseId) throw heldByServer("previousResponseId");
  if (request.conversationId) throw heldByServer("conversationId");
  return {
    history: typeof input === "string" ? [{ role: "user", content: input }] : input.map(toJson),
    system: request.systemInstructions,
    hostTools: [...tools, ...handoffs.map((handoff) => ({ ...handoff, type: HANDOFF, name: handoff.toolName }))].map(
      toJson,
    ),
    target: modelSettings.providerData?.casement,
    signal: request.signal,
  };
}

/** The request for one round. Whatever stays in `providerData` goes to the provider. */
function requestFor(request: ModelRequest, { view }: Round): ModelRequest {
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

/** Reads a chat completion or a chunk of one. The SDK itself refuses a Responses reply that is incomplete. */
const reasonsIn = (raw: unknown): unknown[] =>
  objectsIn(objectIn(raw).choices).flatMap(({ finish_reason }) => finish_reason ?? []);

const answerOf = <Response>(response: Response, { output, usage, providerData }: Reply): Answer<Response> => ({
  response,
  items: output.map(toJson),
  usage: toJson(usage),
  reasons: reasonsIn(providerData),
});

/** What all the rounds of a step cost, with an entry for each. */
function totalUsage(rounds: readonly Pick<Reply, "usage">[]): Usage {
  const total = new Usage();
  for (const { usage } of rounds) total.add(new Usage(usage));
  return total;
}

async function respond(manage: Manage, model: Model, request: ModelRequest): Promise<ModelResponse> {
  const { responses, last, joined } = await manage({
    ...stepOf(request),
    async send(round) {
      const response = await model.getResponse(requestFor(request, round));
      return answerOf(response, response);
    },
  });
  return joined ? { ...last, output: fromJson(joined), usage: totalUsage(responses) } : last;
}

const stream = (manage: Manage, model: Model, request: ModelRequest): AsyncIterable<StreamEvent> =>
  relay<StreamEvent>(request.signal, async (write, signal) => {
    const prose = new Prose();
    let hasStarted = false;
    async function send(round: Round): Promise<Answer<Done>> {
      const shown = rawEventFilter(round.mayServe);
      prose.startRound();
      let done: Done | undefined;
      const reasons: unknown[] = [];
      for await (const event of model.getStreamedResponse({ ...requestFor(request, round), signal })) {
        if (event.type === "response_done") done = event;
        else if (event.type === "output_text_delta") await write({ ...event, delta: prose.next(event.delta) });
        else if (event.type === "model" && isObject(event.event)) {
          reasons.push(...reasonsIn(event.event));
          const raw = shown(objectIn(event.event));
          if (raw) await write({ ...event, event: raw });
        } else if (event.type !== "response_started" || !hasStarted) await write(event);
        hasStarted ||= event.type === "response_started";
      }
      if (!done) throw new Error("The model's stream ended before its reply did");
      return { ...answerOf(done, done.response), reasons };
    }
    const { responses, last, joined } = await manage({ ...stepOf(request), signal, send });
    if (!joined) return write(last);
    const usage = totalUsage(responses.map(({ response }) => response));
    return write({ ...last, response: { ...last.response, output: fromJson(joined), usage } });
  });

export const managedModel = (manage: Manage, model: Model): Model => ({
  supportsPromptModelSelection: model.supportsPromptModelSelection,
  getRetryAdvice: model.getRetryAdvice?.bind(model),
  getResponse: (request) => respond(manage, model, request),
  getStreamedResponse: (request) => stream(manage, model, request),
});
