import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { doubtfulTokens } from "../../core/calibration.ts";
import { compact, type Due, dueRewrite, sizeToSend } from "../../core/compaction/compact.ts";
import { sizeOf } from "../../core/pressure.ts";
import { advance, currentTools, type Scene } from "../../core/scene.ts";
import { windowOf } from "../../core/state.ts";
import type { ContextOverflow, StoreFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Draft } from "../log/draft.ts";
import { toolsEvents } from "./setup.ts";

/** How many budgets of history may pile up within one append. Past that, work would grow with the batch. */
const BACKLOG = 2;

/** A doubtful offset is no reason to refuse a request, since it would then refuse every later one too. */
function compactDespiteDoubt(scene: Scene, due: Due): Result.Result<Event[], ContextOverflow> {
  const { settings } = scene;
  const strict = compact(scene, due);
  const doubt = doubtfulTokens(windowOf(scene.state), settings.contextLimit);
  if (Result.isSuccess(strict) || doubt === 0) return strict;
  const lenient = { ...settings, contextLimit: settings.contextLimit + doubt, budget: settings.budget + doubt };
  const eased = { ...scene, settings: lenient };
  const stillDue = dueRewrite(eased, windowOf(scene.state), due.situation.canNarrate);
  return stillDue ? Result.mapError(compact(eased, stillDue), () => strict.failure) : Result.succeed([]);
}

/** The events of a rewrite that is due. The first one brings the read tools with it. */
export const relief = Effect.fnUntraced(function* (
  draft: Draft,
  due: Due | undefined,
): Effect.fn.Return<Event[], ContextOverflow | StoreFailure> {
  if (!due) return [];
  yield* draft.lookBack();
  const tools = toolsEvents(draft, currentTools(draft), true);
  const relieved = compactDespiteDoubt(advance(draft, tools), due);
  // The read tools are no reason to fail a request that fits without them.
  if (Result.isFailure(relieved) && sizeToSend(draft, draft.state.active) <= draft.settings.contextLimit) return [];
  const events = yield* Effect.fromResult(relieved);
  return events.length > 0 ? [...tools, ...events] : [];
});

/** Folds during a long append. If nothing can be made to fit, the next request says so. */
export function relieveBacklog(draft: Draft): Effect.Effect<void, StoreFailure> {
  if (sizeOf(draft.state, windowOf(draft.state)) <= draft.settings.budget * BACKLOG) return Effect.void;
  return relief(draft, dueRewrite(draft, windowOf(draft.state), false)).pipe(
    Effect.map((events) => draft.emit(...events)),
    Effect.catchTag("ContextOverflow", () => Effect.void),
  );
}
