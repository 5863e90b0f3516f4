/** A request may name a reply in place of its history. If the upstream has only a view of that, the log supplies it. */
import * as Effect from "effect/Effect";
import type { Reconciler } from "../engine/reconcile/reconciler.ts";
import type { JsonObject } from "../protocol/json.ts";
import type { Log } from "../store/store.ts";
import { Rejection, rejectionOf } from "./rejection.ts";
import type { RoutedCall } from "./routes.ts";

export interface Resumed {
  /** The request as a client that resends its history would have written it. */
  readonly body: JsonObject;
  /** How many items of that history come before the client's own. */
  readonly added: number;
  /** The log that served the reply. */
  readonly log: Log;
}

/** Undefined if the body names no reply, or one that no log has noted. Then the upstream has all that there is. */
export const resume = Effect.fnUntraced(function* (
  reconciler: Reconciler,
  { provider, endpoint: { chaining } }: RoutedCall,
  namespace: string,
  body: JsonObject,
): Effect.fn.Return<Resumed | undefined, Rejection> {
  const id = chaining?.previousId(body);
  if (!chaining || !id) return undefined;
  const kept = yield* Effect.mapError(reconciler.findKept(provider.format, namespace, id), rejectionOf);
  if (!kept) return undefined;
  if (kept.isOwn) {
    const { history } = yield* Effect.mapError(kept.read, rejectionOf);
    return { ...chaining.withHistory(body, history), log: kept.log };
  }
  // Forwarded, it would go on from a view whose hidden parts nothing could open.
  const message = "The previous response was not found under these credentials. Send the whole history";
  return yield* new Rejection({ status: 400, code: "previous_response_not_found", message });
});
