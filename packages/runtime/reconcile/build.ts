/** Builds a host's requests, which are not always just the view of its log. */

import * as Effect from "effect/Effect";
import { klona } from "klona/json";
import type { Message } from "../../core/ingest.ts";
import { memoised } from "../../core/memoised.ts";
import { estimateOf, scaled } from "../../core/pressure.ts";
import { project } from "../../core/project.ts";
import { windowOf } from "../../core/state.ts";
import { messageTokens } from "../../core/tokens.ts";
import type { View } from "../../protocol/view.ts";
import { type Handle, transact } from "../handle.ts";
import { type BuiltRequest, type RequestOptions, request } from "../step/request.ts";
import type { Known } from "./history.ts";

/** A reply without calls that ends a history, for the model to carry on. */
export interface Prefill extends Message {
  /** If the log lacks it, it stays out until the model has replied, or the request before it would count as answered. */
  readonly isNew: boolean;
}

export function prefillOf({ format }: Handle, history: readonly Known[], held: number): Prefill | undefined {
  const last = history.at(-1);
  if (!last?.isReply || history.length === 1) return undefined;
  const content = format.read(last.items);
  return content.calls.length > 0 ? undefined : { raw: last.items, content, isNew: held < history.length };
}

function endingIn(view: View, { raw, content, isNew }: Prefill, id: number): View {
  const parts: View["parts"] = isNew
    ? [...view.parts, { kind: "message", id, raw, content, voided: view.engaged }]
    : view.parts.slice(0, view.parts.findLastIndex(({ kind }) => kind !== "record") + 1);
  return { ...view, parts };
}

/** The view, with any prefill as its last message. It may go `excess` tokens past the context limit. */
export const viewRequest = Effect.fnUntraced(function* (
  handle: Handle,
  options: RequestOptions,
  prefill: Prefill | undefined,
  excess = 0,
) {
  const { settings } = handle;
  const reserved = prefill?.isNew ? scaled(windowOf(handle.journal.state), messageTokens(prefill.content)) : 0;
  const room = Math.max(1, settings.contextLimit - reserved) + excess;
  handle.settings = { ...settings, contextLimit: room, budget: Math.min(settings.budget, room) };
  const built = yield* Effect.ensuring(
    request(handle, options),
    Effect.sync(() => Object.assign(handle, { settings })),
  );
  if (!prefill) return built;
  const view = yield* transact(handle, (draft) =>
    Effect.succeed(endingIn(project(draft), prefill, draft.state.seq + 1)),
  );
  return { body: klona(handle.format.request(view, handle.dialect)), tokens: built.tokens + reserved };
});

/** Once a prefill is in the log, it is part of what the model saw. */
export function includeInBasis(handle: Handle): void {
  const { state } = handle.journal;
  handle.basis &&= { ...handle.basis, state, estimate: estimateOf(state, windowOf(state).items) };
}

const counts = new WeakMap<Known["items"], number>();

/** Stands for the host's own request, if that is within `limit`. It has no body, and its usage says nothing of the view. */
export function wholeRequest(handle: Handle, history: readonly Known[], limit: number): BuiltRequest | undefined {
  const { state } = handle.journal;
  const window = windowOf(state);
  let estimate = estimateOf(state, []);
  for (const { items } of history) {
    estimate += memoised(counts, items, () => messageTokens(handle.format.read(items)));
    if (scaled(window, estimate) > limit) return undefined;
  }
  handle.basis = undefined;
  return { body: {}, tokens: scaled(window, estimate) };
}
