import type * as Effect from "effect/Effect";
import { merged } from "../../protocol/given.ts";
import type { JsonObject } from "../../protocol/json.ts";
import type { Chaining } from "../../providers/endpoint.ts";
import type { Fault } from "../../providers/stream/fault.ts";
import type { Delta, SentRequest } from "./model.ts";

/** One request and its response. */
export interface Exchange {
  readonly request: SentRequest;
  /** Sends the request, and gives the whole body. `onProgress` hears of every token, with its deltas if it has any. */
  send(onProgress: (deltas: readonly Delta[]) => void): Effect.Effect<JsonObject, Fault & { readonly cause?: unknown }>;
  /** As much of the response as has arrived. */
  received(): JsonObject | undefined;
  /** Deletes the provider's copy of the response, if its id has arrived. A host's own function cannot. */
  discard?(chaining: Chaining): Effect.Effect<void>;
}

/** Prepares an exchange, and sends nothing. `maxOutputTokens` is the call's own, if it has one. */
export type Transport = (request: JsonObject, maxOutputTokens: number | undefined) => Exchange;

/** Adds a model's extra fields to a request. The request's own fields win, and null removes a field. */
export const withFields = (fields: JsonObject | undefined, request: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(merged(fields, request)).filter(([, value]) => value !== null));
