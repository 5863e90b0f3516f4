import * as Effect from "effect/Effect";
import { InvalidInput } from "../protocol/errors.ts";
import { API_NAMES } from "../wire/formats.ts";
import type { Handle } from "./handle.ts";
import { makeModel } from "./model/make-model.ts";
import type { ModelOptions } from "./model/model.ts";

/** A model that speaks the conversation's format. */
export const modelFor = Effect.fnUntraced(function* ({ format }: Handle, options: ModelOptions) {
  const model = yield* makeModel({ ...options, api: options?.api ?? API_NAMES.find((name) => name === format.name) });
  if (model.format === format.name) return model;
  return yield* new InvalidInput({ place: "model.api", problem: `The conversation's format is ${format.name}` });
});
