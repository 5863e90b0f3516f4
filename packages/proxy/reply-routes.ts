/** Requests about one reply that the upstream keeps, which may stand for several rounds. */
import * as Effect from "effect/Effect";
import { httpRequest } from "../engine/model/http.ts";
import type { Chaining } from "../providers/endpoint.ts";
import type { Format } from "../providers/format.ts";
import type { Provider } from "../providers/provider.ts";
import { callerOf } from "./caller.ts";
import type { WholeResponse } from "./delivery.ts";
import { type Rejection, rejectionOf } from "./rejection.ts";
import { endToEnd, headersToSend, type Inbound, upstreamFailed } from "./upstream.ts";

export interface ReplyRoute {
  readonly format: Format;
  readonly chaining: Chaining;
  readonly id: string;
}

/** The kept reply that a GET or a DELETE of this URL names, if any. */
export function findReplyRoute(
  providers: readonly Provider[],
  method: string | undefined,
  url: URL,
): ReplyRoute | undefined {
  for (const { format, endpoint } of providers) {
    const chaining = endpoint?.chaining;
    const id = method === "GET" ? chaining?.retrievedId(url) : method === "DELETE" && chaining?.deletedId?.(url);
    if (id && chaining) return { format, chaining, id };
  }
  return undefined;
}

export const namespaceOf = ({ request, target, identity }: Inbound): Effect.Effect<string, Rejection> =>
  Effect.fromResult(callerOf(request.headers, target.searchParams, identity)).pipe(
    Effect.mapBoth({ onSuccess: ({ namespace }) => namespace, onFailure: rejectionOf }),
  );

/** Sends the client's request upstream, for another of the reply's rounds if `roundId` is given. */
export const askUpstream = ({ request, target }: Inbound, roundId?: string): Effect.Effect<WholeResponse, Rejection> =>
  Effect.tryPromise({
    async try(signal) {
      const url = new URL(target);
      if (roundId) url.pathname = target.pathname.replace(/[^/]+$/, encodeURIComponent(roundId));
      const sent = { method: request.method ?? "GET", headers: headersToSend(request.headers, !roundId), signal };
      const { statusCode: status, headers, body } = await httpRequest(url, sent);
      return { status, headers: endToEnd(headers, "content-length"), bytes: await body.text() };
    },
    catch: (error) => upstreamFailed(target, error),
  });
