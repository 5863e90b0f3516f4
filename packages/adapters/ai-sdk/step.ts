import { objectsIn } from "../../protocol/json.ts";
import { reliesOnServer } from "../../providers/frameworks/ai-sdk.ts";
import { allowsProse } from "../../providers/tool-choice.ts";
import { fromJson, toJson } from "../json.ts";
import { heldByServer, type RoundRequest, type Step } from "../manage.ts";
import type { Answer, NarrativeCall, StepModel } from "../own-model.ts";
import type { CallOptions, Model } from "./form.ts";

export function stepOf(options: CallOptions): Omit<Step<unknown>, "send" | "model"> {
  for (const provider of ["openai", "azure"]) {
    const held = ["previousResponseId", "conversation"].find((name) => options.providerOptions?.[provider]?.[name]);
    if (held) throw heldByServer(`providerOptions.${provider}.${held}`);
  }
  return {
    history: options.prompt.map(toJson),
    hostTools: options.tools?.map(toJson),
    toolChoice: options.toolChoice,
    isStructured: options.responseFormat?.type === "json",
    target: options.providerOptions?.casement,
    signal: options.abortSignal,
  };
}

/** The options for one round. The conversation's name is not the provider's business. */
export function optionsFor(options: CallOptions, { view }: Pick<RoundRequest, "view">): CallOptions {
  const { casement, ...providerOptions } = options.providerOptions ?? {};
  return { ...options, ...(casement && { providerOptions }), ...fromJson<Partial<CallOptions>>(view) };
}

/** Asks the Responses API not to keep a call. Azure's package reads OpenAI's options only if it has none of its own. */
function unkept({ providerOptions: given = {} }: CallOptions): CallOptions["providerOptions"] {
  const { openai, azure } = given;
  return { ...given, openai: { ...openai, store: false }, ...(azure && { azure: { ...azure, store: false } }) };
}

/** The step's model. `send` calls it for a narrative, in the way that the step itself is called. */
export const modelOf = <Response>(
  { modelId, provider }: Model,
  options: CallOptions,
  streams: boolean,
  send: (options: CallOptions, call: NarrativeCall) => Promise<Answer<Response>>,
): StepModel<Response> => ({
  name: modelId,
  fields: options,
  outputTokens: options.maxOutputTokens,
  streams,
  narrate(call) {
    const { responseFormat: _format, stopSequences: _stop, toolChoice, ...rest } = optionsFor(options, call);
    const { forbidsTools, maxOutputTokens, signal: abortSignal } = call;
    const choice = allowsProse(toolChoice) ? toolChoice : undefined;
    const mayGoUnkept = provider.endsWith(".responses") && !objectsIn(call.view.prompt).some(reliesOnServer);
    const providerOptions = mayGoUnkept ? unkept(rest) : rest.providerOptions;
    return send(
      { ...rest, providerOptions, toolChoice: forbidsTools ? { type: "none" } : choice, maxOutputTokens, abortSignal },
      call,
    );
  },
});
