import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Schedule from "effect/Schedule";
import { backoff } from "../engine/model/backoff.ts";
import { ModelFailure } from "../engine/model/model.ts";
import type { Rejection } from "./rejection.ts";

/** As the providers' own clients have them. */
const RETRIES = 2;
const LONGEST_WAIT_MS = 60_000;

type Failure = ModelFailure | Rejection;

/**
 * Clients retry on a status, but a stream that has begun cannot give them one. So the proxy retries a later round
 * for them, if the upstream is busy or out of reach, and for as long as `mayRepeat`.
 */
export const retriedForClient = <A>(round: Effect.Effect<A, Failure>, mayRepeat: () => boolean) =>
  Effect.retry(
    round,
    Schedule.while(backoff<Failure>(), ({ input: failure, attempt, duration }) => {
      const mayPass = !(failure instanceof ModelFailure) || failure.retryable;
      return mayPass && mayRepeat() && attempt <= RETRIES && Duration.toMillis(duration) <= LONGEST_WAIT_MS;
    }),
  );
