/** Requests about one reply that the upstream keeps. If no log has noted its id, the upstream has all that there is. */
import * as Effect from "effect/Effect";
import type { Reconciler } from "../engine/reconcile/reconciler.ts";
import type { Chaining } from "../providers/endpoint.ts";
import type { Provider } from "../providers/provider.ts";
import { callerOf } from "./caller.ts";
import { deleteReply } from "./deletion.ts";
import type { KeptReply } from "./kept-reply.ts";
import { type Rejection, rejectionOf } from "./rejection.ts";
import { listInput, replay, retrieve } from "./retrieval.ts";
import { type Inbound, passThrough } from "./upstream.ts";

const ROUTES = [
  { method: "GET", idIn: "retrievedId", answer: retrieve },
  { method: "GET", idIn: "replayedId", answer: replay },
  { method: "GET", idIn: "listedId", answer: listInput },
  { method: "DELETE", idIn: "deletedId", answer: deleteReply },
] as const;

export interface ReplyRoute {
  readonly provider: Provider;
  readonly chaining: Chaining;
  readonly id: string;
  answer(reply: KeptReply, inbound: Inbound): Effect.Effect<void, Rejection>;
}

export function findReplyRoute(
  providers: readonly Provider[],
  method: string | undefined,
  url: URL,
): ReplyRoute | undefined {
  const routes = ROUTES.filter((route) => route.method === method);
  for (const provider of providers) {
    const chaining = provider.endpoint?.chaining;
    for (const { idIn, answer } of routes) {
      const id = chaining?.[idIn]?.(url);
      if (id && chaining) return { provider, chaining, id, answer };
    }
  }
  return undefined;
}

export const answerReplyRoute = Effect.fnUntraced(function* (
  reconciler: Reconciler,
  { provider, chaining, id, answer }: ReplyRoute,
  inbound: Inbound,
): Effect.fn.Return<void, Rejection> {
  const kept = yield* Effect.fromResult(
    callerOf(inbound.request.headers, inbound.target.searchParams, inbound.identity),
  ).pipe(
    Effect.flatMap(({ namespace }) => reconciler.findKept(provider.format, namespace, id)),
    Effect.mapError(rejectionOf),
  );
  yield* kept ? answer({ ...kept, provider, chaining, id }, inbound) : passThrough(inbound, "");
});
