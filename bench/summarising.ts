import * as Effect from "effect/Effect";
import { countTokens } from "../packages/core/tokens.ts";
import type { JsonObject } from "../packages/protocol/json.ts";
import type { Model } from "../packages/runtime/model/model.ts";
import { formats } from "../packages/wire/formats.ts";
import { dropOldest } from "./baselines.ts";
import type { Policy, Trial } from "./policy.ts";

/** The same length as Casement's narrative. */
export const SUMMARY_TOKENS = 600;
const TRIM = { keep: 1 / 4, pinsRequest: true, reserved: SUMMARY_TOKENS };
const INSTRUCTION = {
  role: "user",
  content:
    "Call no tool. In at most 250 words, summarise the work so far for whoever continues it. Copy the names, paths and numbers that still matter.",
};

/** Filler of a summary's length. Each `number` gives another, so that none is read from the cache. */
export const fillerSummary = (number: number): string => `${number}${" word".repeat(SUMMARY_TOKENS)}`;

async function summaryOf(request: JsonObject, trial: Trial, model: Model | undefined, step: number): Promise<string> {
  if (!model) {
    trial.charge(request, SUMMARY_TOKENS);
    return fillerSummary(step);
  }
  const { items, usage } = await Effect.runPromise(model.call(request));
  const { text } = formats[model.format].read(items);
  if (usage) trial.spend(usage);
  else trial.charge(request, countTokens(text));
  return text;
}

/**
 * Trims deeply, and puts a summary where the dropped rounds were. The call for it extends the last request, and so
 * is read from the cache. Without an OpenAI chat model, filler of a summary's length stands in.
 */
export const summarising = (model?: Model): Policy => ({
  name: "summary and tail",
  standIn: !model,
  async run(trial) {
    const { tools } = trial.transcript;
    let summary: JsonObject[] = [];
    let messages: JsonObject[] = [];
    let step = 0;
    for (const { opening, rest, dropped } of dropOldest(trial, TRIM)) {
      if (dropped) {
        const request = { messages: [...messages, INSTRUCTION], ...(tools?.length && { tools }) };
        const text = await summaryOf(request, trial, model, step);
        summary = [{ role: "user", content: `Summary of the earlier work:\n${text}` }];
      }
      messages = [...opening, ...summary, ...rest];
      trial.send({ messages });
      step++;
    }
  },
});
