import * as Effect from "effect/Effect";
import { klona } from "klona/json";
import type { FoldSummary } from "../core/commands/reads.ts";
import { statusOf } from "../core/commands/windows.ts";
import { valuesOf, type Window } from "../core/state.ts";
import type { StoreFailure } from "../protocol/errors.ts";
import type { Entry, Event } from "../protocol/events.ts";
import { messageId } from "../protocol/ids.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import { standingFolds } from "./folds.ts";
import { type Handle, transact } from "./handle.ts";
import { eachPage } from "./journal.ts";

export interface WindowState {
  readonly id: string;
  readonly status: "open" | "complete";
  readonly revision: number;
  readonly goal: string;
  readonly parent?: string;
  readonly result?: string;
  readonly memory: Record<string, Json>;
  readonly checkpoint?: { readonly coveredThrough: string };
}

export interface ConversationState {
  readonly activeWindowId: string;
  readonly sharedMemory: Record<string, Json>;
  readonly windows: WindowState[];
  readonly folds: FoldSummary[];
}

const windowState = (window: Window): WindowState => ({
  id: window.id,
  status: statusOf(window),
  revision: window.revision,
  goal: window.goal,
  ...(window.parent !== undefined && { parent: window.parent }),
  ...(window.completed && { result: window.completed.result }),
  memory: klona(valuesOf(window)),
  ...(window.checkpoint && { checkpoint: { coveredThrough: messageId(window.checkpoint.coveredThrough) } }),
});

export const state = (handle: Handle): Effect.Effect<ConversationState, StoreFailure> =>
  transact(handle, (draft) =>
    Effect.map(standingFolds(draft), (folds) => ({
      activeWindowId: draft.state.active,
      sharedMemory: klona(valuesOf(draft.state.shared)),
      windows: draft.state.windows.map(windowState),
      folds,
    })),
  );

/** What `select` takes from each of the log's events, or from those of some types. */
export const collect = Effect.fnUntraced(function* <A>(
  { journal: { store, log } }: Handle,
  types: readonly Event["type"][] | undefined,
  select: (entry: Entry) => readonly A[],
) {
  const found: A[] = [];
  yield* eachPage(store, log, { types }, (entries) => found.push(...entries.flatMap(select)));
  return found;
});

export const entriesOf = (handle: Handle, types?: readonly Event["type"][]): Effect.Effect<Entry[], StoreFailure> =>
  collect(handle, types, (entry) => [entry]);

export const history = (handle: Handle): Effect.Effect<JsonObject[], StoreFailure> =>
  collect(handle, ["message"], ({ event }) => (event.type === "message" && event.origin === "host" ? event.raw : []));

export interface FailedCall {
  readonly at: number;
  readonly runId?: string;
  readonly code: string;
  readonly message: string;
  /** The body that was sent. It holds no credentials. */
  readonly request: JsonObject;
}

export const failures = (handle: Handle): Effect.Effect<FailedCall[], StoreFailure> =>
  collect(handle, ["call_failed"], ({ at, event }) => {
    if (event.type !== "call_failed") return [];
    const { type: _, ...failure } = event;
    return [{ at, ...failure }];
  });
