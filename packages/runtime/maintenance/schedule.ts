import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { checkpointIsNext, compress } from "../../core/policy/relieve.ts";
import { sizeOf } from "../../core/pressure.ts";
import { unansweredCalls, type Window, windowOf } from "../../core/state.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import { type Handle, transact } from "../handle.ts";
import type { Maintainer } from "./options.ts";
import { runMaintenance } from "./sub-run.ts";

/** How full a view is when the narrative for its coming checkpoint is started. */
const PREPARE_AT = 0.85;

/** After a failure there is no second try until the next checkpoint, or until someone asks. */
export const lacksNarrative = ({ narration }: Window): boolean => !narration || narration.status === "reading";

/** The window's sub-run: the one in flight, or else a new one. */
const subRunFor = Effect.fnUntraced(function* (handle: Handle, maintainer: Maintainer, window: string, paged = false) {
  const running = maintainer.running.get(window);
  if (running && running.pollUnsafe() === undefined) return running;
  const fiber = yield* Effect.forkIn(runMaintenance(handle, maintainer, window, paged), maintainer.scope);
  maintainer.running.set(window, fiber);
  return fiber;
});

export const awaitNarrative = (handle: Handle, window: string, paged = false): Effect.Effect<void, StoreFailure> =>
  handle.maintainer ? Effect.flatMap(subRunFor(handle, handle.maintainer, window, paged), Fiber.join) : Effect.void;

/** Writes the checkpoints that `compress` asked for, in this process or in one that died first. */
export const writeRequestedCheckpoints = Effect.fnUntraced(function* (handle: Handle, paged = false) {
  for (const { id } of handle.journal.state.windows.filter((window) => window.checkpointRequested)) {
    // One that began ahead of need may have read less than is now to be covered.
    const ahead = handle.maintainer?.running.get(id);
    if (ahead) yield* Fiber.await(ahead);
    yield* awaitNarrative(handle, id, paged);
    yield* transact(handle, (draft) =>
      Effect.map(draft.reach(id), () => {
        const window = windowOf(draft.state, id);
        if (window.checkpointRequested) draft.emit(...compress(draft, window));
      }),
    );
  }
});

/** Runs after each append. While the host runs its tools the model is idle and its cache warm: the time to prepare. */
export const afterAppend = Effect.fnUntraced(function* (handle: Handle) {
  const { maintainer, settings } = handle;
  const hostIsBusy = unansweredCalls(handle.journal.state).length > 0;
  if (!maintainer || !hostIsBusy) yield* writeRequestedCheckpoints(handle);
  if (!maintainer) return;
  const { state } = handle.journal;
  const window = windowOf(state);
  const isNear = sizeOf(state, window) > settings.budget * PREPARE_AT && checkpointIsNext(settings, window);
  if (window.checkpointRequested || (isNear && lacksNarrative(window))) yield* subRunFor(handle, maintainer, window.id);
});
