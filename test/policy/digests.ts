import { defaultTexts } from "../../packages/core/texts.ts";
import { countTokens } from "../../packages/core/tokens.ts";
import { defaultPolicy } from "../../packages/policy/index.ts";

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** A round for each step, which is a tool's name, its arguments, its result and what the agent said with the call. */
export const roundsOf = (steps) =>
  steps.map(([name, args, output, text = ""], at) => {
    const id = 2 * at + 2;
    const tokens = countTokens(asText(output));
    const call = { id: `call_${at}`, name, arguments: asText(args), raw: {} };
    const result = { callId: call.id, text: asText(output), failed: false };
    const exchange = { id: `${id + 1}.0`, call, resultId: id + 1, result, tokens };
    return { kind: "round", id, tokens, text, reasoningTokens: 0, exchanges: [exchange] };
  });

export const stubOf = (facts) => ({ kind: "stub", id: 1, tokens: 0, facts });

export const digestOf = (hidden, tokens, earlier = []) =>
  defaultPolicy().digest({ hidden, kept: [], earlier, tokens, texts: defaultTexts });

export const textOf = (facts) => facts.map(({ text }) => text).join("\n");

/** What a fold of the steps says, and a checkpoint of a roomy fold, at many sizes. */
export function digestsOf(steps) {
  const rounds = roundsOf(steps);
  const stub = stubOf(digestOf(rounds, 10_000));
  const sizes = Array.from({ length: 60 }, (_, at) => 20 * (at + 1));
  return sizes.flatMap((tokens) => [digestOf(rounds, tokens), digestOf([stub], tokens, rounds)]).map(textOf);
}
