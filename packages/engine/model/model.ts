import * as Data from "effect/Data";
import type * as Effect from "effect/Effect";
import type { Usage } from "../../protocol/content.ts";
import type { Json, JsonObject } from "../../protocol/json.ts";
import type { StoredFormatName } from "../../providers/format.ts";
import type { Provider } from "../../providers/provider.ts";
import type { Delta } from "../../providers/stream/api.ts";
import type { Fault } from "../../providers/stream/fault.ts";

export type { HostModelOptions, HttpModelOptions, ModelOptions } from "./options.ts";
export type { Delta };

export interface Model {
  readonly format: StoredFormatName;
  readonly provider: Provider;
  /** As given in the options. */
  readonly contextLimit?: number | undefined;
  /** As given in the options. */
  readonly maxOutputTokens?: number | undefined;
  /** `request` is what `Format.request` gives, with any further body fields. Interruption aborts the call. */
  call(request: JsonObject, options?: CallTerms): Effect.Effect<Reply, ModelFailure>;
}

export interface CallOptions {
  /** Replaces the model's own `maxOutputTokens`. */
  readonly maxOutputTokens?: number | undefined;
  /** Stops the stream once the reasoning that it shows passes this many tokens. */
  readonly maxReasoningTokens?: number | undefined;
  /** In epoch milliseconds. The call ends by then, and nothing is sent after it. */
  readonly deadline?: number | undefined;
  readonly onDelta?: ((delta: Delta) => void) | undefined;
  /** Called whenever what the call waits for changes. */
  readonly onWait?: ((wait: Wait) => void) | undefined;
}

export interface CallTerms extends CallOptions {
  /** The caller can continue a paused turn. Otherwise one is a failure. */
  readonly mayPause?: boolean;
  /**
   * No user gets the response's id, so the provider is asked not to keep it. If the request relies on what the provider
   * has kept, and so cannot ask that, the response is deleted afterwards.
   */
  readonly leavesNoCopy?: boolean;
}

/** What a call is waiting for. `attempt` counts from 1. */
export type Wait =
  | { readonly on: "queue" | "first_token" | "stream"; readonly attempt: number }
  | { readonly on: "retry"; readonly attempt: number; readonly until: number; readonly failure: ModelFailure };

/** A reply that ended normally with something to show, or that paused. */
export interface Reply {
  /** The provider's own JSON for the reply, ready for `append`. */
  readonly items: readonly JsonObject[];
  readonly usage: Usage | undefined;
  /** The usage in the provider's own form, as `append` takes it. */
  readonly rawUsage: Json | undefined;
  /** The whole response, as a call without streaming gives it. */
  readonly body: JsonObject;
  /**
   * The provider paused the turn, and the call loop must continue it. The proxy and the adapters leave that to their
   * host.
   */
  readonly paused?: boolean;
}

/** A request as it was sent. Headers and the URL's query are left out, since they carry the credentials. */
export interface SentRequest {
  /** Absent for a host's own function. */
  readonly url?: string | undefined;
  readonly body: JsonObject;
}

/** A model call gave no usable reply. None of its tool calls may run. */
export class ModelFailure extends Data.TaggedError("ModelFailure")<
  Fault & {
    readonly request: SentRequest;
    /** The response, or as much of it as arrived. */
    readonly response?: JsonObject | undefined;
    /** What the failed call spent, where the provider reported it. */
    readonly usage?: Usage | undefined;
    /** What a host's own function threw. */
    readonly cause?: unknown;
  }
> {}
