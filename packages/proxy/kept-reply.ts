/** A reply that the client knows by one id, and that the upstream may keep as several rounds. */
import * as Effect from "effect/Effect";
import { httpRequest } from "../engine/model/http.ts";
import type { Kept } from "../engine/reconcile/kept.ts";
import type { Chaining } from "../providers/endpoint.ts";
import type { Provider } from "../providers/provider.ts";
import type { WholeResponse } from "./delivery.ts";
import type { Rejection } from "./rejection.ts";
import { endToEnd, headersToSend, type Inbound, upstreamFailed } from "./upstream.ts";

export interface KeptReply extends Kept {
  readonly provider: Provider;
  readonly chaining: Chaining;
  readonly id: string;
}

/** Whether the upstream has failed or refused, and not merely lacks a round. */
export const isFailure = ({ status }: WholeResponse): boolean => status >= 300 && status !== 404;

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
