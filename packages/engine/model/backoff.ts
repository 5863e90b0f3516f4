import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Random from "effect/Random";
import * as Schedule from "effect/Schedule";
import { ModelFailure } from "./model.ts";

/**
 * The pauses between tries at a model: as long as the server asks, or else half a second that doubles up to eight,
 * less up to a quarter at random. It never ends, so each user adds the conditions for giving up.
 */
export const backoff = <E>() =>
  Schedule.min([Schedule.exponential("500 millis"), Schedule.spaced("8 seconds")]).pipe(
    Schedule.setInputType<E>(),
    Schedule.modifyDelay(({ input, duration }) =>
      input instanceof ModelFailure && input.retryAfterMs !== undefined
        ? Effect.succeed(input.retryAfterMs)
        : Effect.map(Random.nextBetween(0.75, 1), (share) => Duration.toMillis(duration) * share),
    ),
  );
