import * as Effect from "effect/Effect";
import { decide, type StateCommand } from "../../core/commands/decide.ts";
import { type Caller, type Decision, refuse } from "../../core/commands/decision.ts";
import { listFolds, listHits, originalText, readPage, transcriptOf } from "../../core/commands/reads.ts";
import { unknownWindow } from "../../core/commands/windows.ts";
import { findWindow } from "../../core/state.ts";
import type { Command } from "../../protocol/commands.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import { seqOf } from "../../protocol/ids.ts";
import type { Draft } from "../log/draft.ts";
import { standingFolds } from "../log/folds.ts";

export const SEARCH_HITS = 8;

/** Loads the message, or the messages of the fold, that `id` names. Undefined if it names neither. */
export const loadOriginals = Effect.fnUntraced(function* (draft: Draft, id: string) {
  const seq = seqOf(id) ?? 0;
  yield* draft.load([seq]);
  const event = draft.find(seq);
  if (event?.type === "message") return { isFold: false, seqs: [seq] };
  if (event?.type !== "folded") return undefined;
  yield* draft.load(event.messages);
  return { isFold: true, seqs: event.messages };
});

const read = Effect.fnUntraced(function* (draft: Draft, id: string, cursor: number) {
  const { texts } = draft.settings;
  const originals = yield* loadOriginals(draft, id);
  if (!originals) return refuse("unknown_id", texts.unknownId(id));
  const messages = originals.seqs.map((id) => ({ id, content: draft.content(id) }));
  const text = originals.isFold
    ? transcriptOf(texts, messages)
    : messages.map(({ content }) => originalText(texts, content)).join("");
  return readPage(draft, id.trim(), text, cursor);
});

/** Carries out a command, whether the model or the host gave it. */
export const execute = Effect.fnUntraced(function* (
  draft: Draft,
  command: Command | StateCommand,
  caller: Caller,
): Effect.fn.Return<Decision, StoreFailure> {
  switch (command.tool) {
    case "fold_list":
      return listFolds(draft.settings.texts, yield* standingFolds(draft));
    case "fold_read": {
      const page = yield* read(draft, command.id, command.cursor ?? 0);
      draft.emit(...page.events);
      return page;
    }
    case "history_search": {
      const { query, windowId: window } = command;
      if (window !== undefined && !findWindow(draft.state, window)) return unknownWindow(draft, window);
      const { store, log } = draft.base;
      // The reply that searches would be its own best hit.
      const unsaved = draft.entries.filter(({ seq }) => seq !== caller.round?.id);
      return listHits(draft, yield* store.search(log, query, { window, limit: SEARCH_HITS, unsaved }));
    }
    default: {
      const decision = decide(draft, command, caller);
      const left = draft.state.active;
      draft.emit(...decision.events);
      if (draft.state.active !== left) yield* draft.reach();
      return decision;
    }
  }
});
