import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";

/**
 * The requests that are being answered. A stream gives the client its id at once, but the store learns of that id only
 * when the request ends. So whatever names the id meanwhile, such as a delete, must wait.
 */
export class RequestsUnderWay {
  readonly #requests = new Map<Deferred.Deferred<void>, () => readonly string[]>();

  /** Counts a request as under way until the scope closes. `ids` gives the ids of its reply so far. */
  track(ids: () => readonly string[]): Effect.Effect<void, never, Scope.Scope> {
    const end = Deferred.makeUnsafe<void>();
    return Effect.acquireRelease(
      Effect.sync(() => void this.#requests.set(end, ids)),
      () =>
        Effect.andThen(
          Effect.sync(() => this.#requests.delete(end)),
          Deferred.succeed(end, undefined),
        ),
    );
  }

  endOf(id: string): Effect.Effect<void> {
    return Effect.suspend(() => {
      const [end] = [...this.#requests].find(([, ids]) => ids().includes(id)) ?? [];
      return end ? Deferred.await(end) : Effect.void;
    });
  }
}
