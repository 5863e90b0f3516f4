import * as Effect from "effect/Effect";
import { decide, type StateCommand } from "../../core/commands/decide.ts";
import type { Caller, Decision } from "../../core/commands/decision.ts";
import { listFolds } from "../../core/commands/reads.ts";
import type { Command } from "../../protocol/commands.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Draft } from "../log/draft.ts";
import { standingFolds } from "../log/folds.ts";
import { readBack, searchHistory } from "./recall.ts";

/** Carries out a command, whether the model or the host gave it. */
export const execute = Effect.fnUntraced(function* (
  draft: Draft,
  command: Command | StateCommand,
  caller: Caller,
): Effect.fn.Return<Decision, StoreFailure> {
  switch (command.tool) {
    case "fold_list":
      return listFolds(draft.settings.texts, yield* standingFolds(draft));
    case "fold_read":
      return yield* readBack(draft, command);
    case "history_search":
      return yield* searchHistory(draft, command, caller);
    default: {
      const decision = decide(draft, command, caller);
      const left = draft.state.active;
      draft.emit(...decision.events);
      if (draft.state.active !== left) yield* draft.reach();
      return decision;
    }
  }
});
