import { randomUUID } from "node:crypto";
import * as Effect from "effect/Effect";
import { tagged } from "../../core/fence.ts";
import { engineTextTokens, tokensOf } from "../../core/pressure.ts";
import { readyNarrative, windowOf } from "../../core/state.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Narration } from "../../protocol/events.ts";
import { type Handle, transact } from "../handle.ts";
import { Ledger } from "../runs/ledger.ts";
import { recorded } from "../runs/records.ts";
import { askForNarrative, type SubRun, wordsFor } from "./ask.ts";
import type { Maintainer } from "./options.ts";
import { narrateInPages } from "./pages.ts";
import { type Source, sourceOf } from "./source.ts";

/** A narrative is asked to be no larger than this share of what it replaces. */
const NARRATIVE_SHARE = 1 / 6;
const SHORTEST_NARRATIVE = 150;

/** Stores progress, unless what it was based on has changed. Says whether it did. */
const save = (handle: Handle, { window }: Source, narration: Narration): Effect.Effect<boolean, StoreFailure> =>
  transact(handle, (draft) =>
    Effect.sync(() => {
      const stands = windowOf(draft.state, window.id).baseAt === window.baseAt;
      if (stands) draft.emit({ type: "narrated", window: window.id, narration });
      return stands;
    }),
  );

/** One call that extends the agent's view, and so shares its cache; or, where that cannot be, the originals in pages. */
function narrate(subRun: SubRun, source: Source, paged: boolean) {
  const { handle, maintainer } = subRun;
  const { model } = maintainer;
  const limit = model.contextLimit ?? handle.settings.contextLimit;
  const inPages = (contextLimit: number) =>
    narrateInPages(subRun, source, contextLimit, (narration) => save(handle, source, narration));

  const share = Math.max(SHORTEST_NARRATIVE, tokensOf(source.window.items) * NARRATIVE_SHARE);
  const text = tagged("task", handle.settings.texts.narrate(wordsFor(Math.min(maintainer.narrativeTokens, share))));
  const input = source.viewTokens + engineTextTokens(text);
  const resumes = source.window.narration?.status === "reading";
  if (paged || resumes || model.format !== handle.format.name || input > limit) return inPages(limit);

  const parts = [...source.view.parts, { kind: "context", id: 0, text } as const];
  const body = handle.format.request({ ...source.view, parts }, handle.dialect);
  return askForNarrative(subRun, { body, input }, { source: source.viewText, userText: source.userText }).pipe(
    Effect.catchTag("ModelFailure", (failure) =>
      failure.code === "overflow" ? inPages(Math.min(failure.contextLimit ?? input / 2, input)) : Effect.fail(failure),
    ),
  );
}

/**
 * Has the narrative for a window's next checkpoint written. No transaction is open during a model call. A failure is
 * recorded and not raised, since the engine's own digest can stand alone.
 */
export const runMaintenance = Effect.fnUntraced(function* (
  handle: Handle,
  maintainer: Maintainer,
  windowId: string,
  paged: boolean,
): Effect.fn.Return<void, StoreFailure> {
  const source = yield* transact(handle, (draft) =>
    Effect.map(draft.reach(windowId), () => sourceOf(draft, windowOf(draft.state, windowId))),
  );
  if (!source || (!paged && readyNarrative(source.window)?.through === source.through)) return;

  const ledger = new Ledger({ runId: randomUUID(), role: "maintenance" }, maintainer.limits, handle.run);
  const work = Effect.matchEffect(narrate({ handle, maintainer, ledger }, source, paged || maintainer.paged), {
    onSuccess: (text) =>
      Effect.map(save(handle, source, { status: "ready", narrative: { text, through: source.through } }), (saved) =>
        ledger.update(saved ? { status: "completed" } : { status: "cancelled", reason: "base_changed" }),
      ),
    onFailure: (failure) => {
      if (failure._tag === "StoreFailure") return Effect.fail(failure);
      const status = failure._tag === "LimitReached" ? "stopped" : "failed";
      ledger.update({ status, reason: failure.code, error: failure.message });
      return Effect.asVoid(save(handle, source, { status: "failed" }));
    },
  });
  yield* recorded(handle, ledger, work);
});
