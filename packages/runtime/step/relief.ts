import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { relieve, rewriteIsDue, sizeToSend } from "../../core/policy/relieve.ts";
import { sizeOf } from "../../core/pressure.ts";
import { advance, currentTools } from "../../core/scene.ts";
import { windowOf } from "../../core/state.ts";
import type { ContextOverflow, StoreFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Draft } from "../log/draft.ts";
import { toolsEvents } from "./setup.ts";

/** How many budgets of history may pile up within one append. Past that, work would grow with the batch. */
const BACKLOG = 2;

/** The rewrite that is due, if any. The first one brings the read tools with it. */
export const relief = Effect.fnUntraced(function* (
  draft: Draft,
): Effect.fn.Return<Event[], ContextOverflow | StoreFailure> {
  if (!rewriteIsDue(draft)) return [];
  yield* draft.lookBack();
  const tools = toolsEvents(draft, currentTools(draft), true);
  const relieved = relieve(advance(draft, tools));
  // The read tools are no reason to fail a request that fits without them.
  if (Result.isFailure(relieved) && sizeToSend(draft, draft.state.active) <= draft.settings.contextLimit) return [];
  const events = yield* Effect.fromResult(relieved);
  return events.length > 0 ? [...tools, ...events] : [];
});

/** Folds during a long append. If nothing can be made to fit, the next request says so. */
export function relieveBacklog(draft: Draft): Effect.Effect<void, StoreFailure> {
  if (sizeOf(draft.state, windowOf(draft.state)) <= draft.settings.budget * BACKLOG) return Effect.void;
  return relief(draft).pipe(
    Effect.map((events) => draft.emit(...events)),
    Effect.catchTag("ContextOverflow", () => Effect.void),
  );
}
