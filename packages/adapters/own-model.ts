import * as Effect from "effect/Effect";
import type { OwnModel } from "../engine/maintenance/own-model.ts";
import { classifyThrown } from "../engine/model/host-transport.ts";
import { type Delta, ModelFailure } from "../engine/model/model.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import type { Format, Items } from "../providers/format.ts";
import { fault } from "../providers/stream/fault.ts";
import { hasNoEnding, isCutOff } from "./cut-off.ts";

export interface Answer<Response> {
  /** As the framework would have been given it. */
  readonly response: Response;
  readonly items: Items;
  readonly usage: Json | undefined;
  /** Why it ended, in the framework's words and the provider's, as far as they are known. */
  readonly reasons: readonly unknown[];
}

/** A call for a narrative. It has the step's own settings, less any that would stand in the way of prose. */
export interface NarrativeCall {
  /** The fields that carry the view. */
  readonly view: JsonObject;
  readonly forbidsTools: boolean;
  /** Undefined if the step has no cap of its own. */
  readonly maxOutputTokens: number | undefined;
  readonly signal: AbortSignal;
  onDelta(delta: Delta): void;
}

/** A framework's model, as one step has it. */
export interface StepModel<Response> {
  /** "" if the framework does not tell. */
  readonly name: string;
  /** Any of the step's settings that can hold a cache marker. */
  readonly fields?: object | undefined;
  readonly outputTokens?: number | undefined;
  readonly streams: boolean;
  /** Calls it once, and shows nothing of that to the framework's stream or history. */
  narrate(call: NarrativeCall): Promise<Answer<Response>>;
}

export const failureOf = (cause: unknown, body: JsonObject): ModelFailure =>
  new ModelFailure({ ...classifyThrown({}, cause), request: { body }, cause });

export function ownModelOf(format: Format, { narrate, outputTokens, streams }: StepModel<unknown>): OwnModel {
  const call: OwnModel["call"] = Effect.fnUntraced(function* (body, { maxOutputTokens, onDelta = () => {} } = {}) {
    const { tool_choice, ...view } = body;
    const answer = yield* Effect.tryPromise({
      try: (signal) => narrate({ view, forbidsTools: tool_choice !== undefined, maxOutputTokens, signal, onDelta }),
      catch: (cause) => failureOf(cause, body),
    });
    const usage = format.usage(answer.usage);
    const { text, calls } = format.read(answer.items);
    const isCut = answer.reasons.some(isCutOff) || (calls.length === 0 && hasNoEnding(answer.reasons, usage));
    if (!isCut) return { items: answer.items, usage, rawUsage: answer.usage, body: {} };
    const mayHelp = outputTokens !== undefined && text.trim() === "";
    const why = fault(mayHelp ? "reasoning_used_output" : "reply_cut_off", "The reply was cut off");
    return yield* new ModelFailure({ ...why, request: { body }, usage });
  });
  return { call, outputTokens, streams };
}
