/** Deleting a reply's id must remove all its rounds upstream, and keep the log from standing in for them. */
import * as Effect from "effect/Effect";
import { sendWhole } from "./delivery.ts";
import { askUpstream, isFailure, type KeptReply } from "./kept-reply.ts";
import { type Rejection, rejectionOf } from "./rejection.ts";
import type { Inbound } from "./upstream.ts";

/** The upstream decides who may delete. The id itself goes last, so that a delete which fails can be repeated. */
export const deleteReply = Effect.fnUntraced(function* (
  { id, rounds, isOwn, forget }: KeptReply,
  inbound: Inbound,
): Effect.fn.Return<void, Rejection> {
  // A stranger may be told "not found" only because it cannot see the reply.
  let canSee = isOwn;
  for (const other of rounds.filter((round) => round !== id)) {
    const answer = yield* askUpstream(inbound, other);
    if (isFailure(answer)) return sendWhole(inbound.response, answer);
    canSee ||= answer.status < 300;
  }
  const answer = yield* askUpstream(inbound);
  const isGone = answer.status < 300 || (answer.status === 404 && canSee);
  if (isGone) yield* Effect.uninterruptible(Effect.mapError(forget, rejectionOf));
  sendWhole(inbound.response, answer);
});
