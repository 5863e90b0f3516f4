import * as Effect from "effect/Effect";
import type { OwnModel } from "../engine/maintenance/own-model.ts";
import { makeModel } from "../engine/model/make-model.ts";
import { ModelFailure } from "../engine/model/model.ts";
import { outputCapOf } from "../engine/model/options.ts";
import type { JsonObject } from "../protocol/json.ts";
import type { Provider } from "../providers/provider.ts";
import { fault } from "../providers/stream/fault.ts";
import type { RoutedCall } from "./routes.ts";
import { headersToSend, type Inbound } from "./upstream.ts";

/** The upstream, reached with this client's headers and fields so that its cache is shared. The client sees nothing. */
export function clientModel(
  { request, target, notes }: Inbound,
  { provider, endpoint, stream }: RoutedCall,
  body: JsonObject,
  dialect: string | undefined,
): OwnModel {
  const { proseFields, thinkingTokens } = provider.settings(body);
  // The call goes to the same URL with the same fields, so it streams if the client does. Some servers take only one way.
  const api: Provider = { ...provider, request: (call) => ({ url: target, body: call.body }) };
  const call: OwnModel["call"] = Effect.fnUntraced(function* (view, terms) {
    const sent = Object.entries(headersToSend(request.headers, false));
    const headers = Object.fromEntries(sent.map(([name, value]) => [name, String(value)]));
    const model = yield* Effect.mapError(
      makeModel({ api, baseUrl: target.href, model: notes.model ?? "unnamed", headers, retries: 0 }),
      () =>
        new ModelFailure({ ...fault("rejected", "The client's headers cannot be sent again"), request: { body: {} } }),
    );
    return yield* model.call(endpoint.withView({ ...body, ...proseFields }, view, dialect), terms);
  });
  return {
    call,
    streams: stream === true,
    outputTokens: outputCapOf(api, { body }),
    thinkingTokens,
  };
}
