/** The upstream keeps one round under a reply's id, and the client may have been given several. The log has that reply. */
import * as Effect from "effect/Effect";
import type { Reconciler } from "../engine/reconcile/reconciler.ts";
import { printExact } from "../providers/exact-json.ts";
import { parseExactObject } from "../providers/stream/parse.ts";
import { sendWhole } from "./delivery.ts";
import { type Rejection, rejectionOf } from "./rejection.ts";
import { askUpstream, namespaceOf, type ReplyRoute } from "./reply-routes.ts";
import { type Inbound, passThrough } from "./upstream.ts";

/** Gives the upstream's answer, with the reply that this caller got under the id. */
export const retrieve = Effect.fnUntraced(function* (
  reconciler: Reconciler,
  { format, chaining, id }: ReplyRoute,
  inbound: Inbound,
): Effect.fn.Return<void, Rejection> {
  const kept = yield* Effect.mapError(reconciler.findKept(format, yield* namespaceOf(inbound), id), rejectionOf);
  if (kept.kind !== "own") return yield* passThrough(inbound, "");
  const last = yield* askUpstream(inbound, kept.lastId);
  // The upstream need not keep a round that broke off.
  const answer = kept.failed && kept.lastId && last.status === 404 ? yield* askUpstream(inbound) : last;
  const stored = answer.status < 300 ? parseExactObject(answer.bytes.toString()) : undefined;
  const bytes = stored ? printExact(chaining.withReply(stored, { ...kept, id })) : answer.bytes;
  sendWhole(inbound.response, { ...answer, bytes });
});
