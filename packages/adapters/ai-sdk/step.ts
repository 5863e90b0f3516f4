import { fromJson, toJson } from "../json.ts";
import { heldByServer, type Round, type Step } from "../manage.ts";
import { asWritten, type CallOptions } from "./form.ts";

export function stepOf(options: CallOptions): Omit<Step<unknown>, "send"> {
  for (const provider of ["openai", "azure"]) {
    const held = ["previousResponseId", "conversation"].find((name) => options.providerOptions?.[provider]?.[name]);
    if (held) throw heldByServer(`providerOptions.${provider}.${held}`);
  }
  return {
    history: options.prompt.map((message) => asWritten(toJson(message))),
    hostTools: options.tools?.map(toJson),
    target: options.providerOptions?.casement,
    signal: options.abortSignal,
  };
}

/** The options for one round. The conversation's name is not the provider's business. */
export function optionsFor(options: CallOptions, { view }: Round): CallOptions {
  const { casement, ...providerOptions } = options.providerOptions ?? {};
  return { ...options, ...(casement && { providerOptions }), ...fromJson<Partial<CallOptions>>(view) };
}
