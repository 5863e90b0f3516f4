/** Deleting a reply's id must remove all its rounds upstream, and keep the log from standing in for them. */
import * as Effect from "effect/Effect";
import type { Reconciler } from "../engine/reconcile/reconciler.ts";
import { sendWhole } from "./delivery.ts";
import { type Rejection, rejectionOf } from "./rejection.ts";
import { askUpstream, namespaceOf, type ReplyRoute } from "./reply-routes.ts";
import { type Inbound, passThrough } from "./upstream.ts";

/** The upstream decides who may delete. The id itself goes last, so that a delete which fails can be repeated. */
export const deleteReply = Effect.fnUntraced(function* (
  reconciler: Reconciler,
  { id }: ReplyRoute,
  inbound: Inbound,
): Effect.fn.Return<void, Rejection> {
  const kept = yield* Effect.mapError(reconciler.findDeletable(yield* namespaceOf(inbound), id), rejectionOf);
  if (!kept) return yield* passThrough(inbound, "");
  for (const other of kept.otherIds) {
    const answer = yield* askUpstream(inbound, other);
    if (answer.status >= 300 && answer.status !== 404) return sendWhole(inbound.response, answer);
  }
  const answer = yield* askUpstream(inbound);
  // Another caller may be told "not found" only because it cannot see the reply.
  const isGone = answer.status < 300 || (answer.status === 404 && kept.isOwn);
  if (isGone) yield* Effect.uninterruptible(Effect.mapError(kept.forget, rejectionOf));
  sendWhole(inbound.response, answer);
});
