/** A provider may keep a response whose id no user is given. Nobody else could delete it. */
import * as Effect from "effect/Effect";
import type { Chaining } from "../../providers/endpoint.ts";
import { backoff } from "./backoff.ts";
import { httpRequest, LINGER_MS, release } from "./http.ts";

const RETRIES = 2;
/** For all the tries. A turn, or a proxy that is closing, may be waiting. */
const LONGEST_WAIT_MS = 5000;

/** Where responses are created, and the headers that created them. */
export interface Creator {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string | string[]>>;
}

const isTemporary = (status: number): boolean => status === 429 || status >= 500;

/** Asks the provider to delete a response, and gives up quietly if it will not. It may run in a finalizer. */
export function discardResponse(chaining: Chaining, creator: Creator, id: string): Effect.Effect<void> {
  const url = new URL(creator.url);
  url.pathname = url.pathname.replace(/\/*$/, `/${encodeURIComponent(id)}`);
  if (!chaining.deletedId?.(url)) return Effect.void;
  return Effect.tryPromise(async (signal) => {
    const { statusCode, body } = await httpRequest(url, { method: "DELETE", headers: creator.headers, signal });
    release(body, LINGER_MS);
    return statusCode;
  }).pipe(
    Effect.filterOrFail((status) => !isTemporary(status)),
    Effect.retry({ schedule: backoff(), times: RETRIES }),
    Effect.interruptible,
    Effect.timeout(LONGEST_WAIT_MS),
    Effect.ignore,
  );
}
