/** The tasks that a conversation's runs were given. */

import * as Effect from "effect/Effect";
import { oneLine } from "../core/slice.ts";
import { liveRequest, windowOf } from "../core/state.ts";
import { hashOf } from "../engine/hash.ts";
import type { Transaction } from "../engine/log/transaction.ts";
import { addMessages } from "../engine/step/append.ts";
import { receiveMessages } from "../engine/step/intake.ts";

const PAGE = 100;
/** Enough to tell the task by, since the view has the whole of it. */
const LONGEST_QUOTE = 400;

const keyOf = (...parts: readonly string[]): string => `task:${hashOf(JSON.stringify(parts))}`;

/** Whether this is the last task that the run was given. */
export const isLastTask = Effect.fnUntraced(function* (tx: Transaction, runId: string, task: string) {
  const digest = keyOf(runId, task);
  const last = yield* tx.newestWith(keyOf(runId));
  if (last?.event.type !== "task_given") return false;
  // Format 1 has no `task`. It wrote the digest as the key of the next event.
  return last.event.task ? last.event.task === digest : (yield* tx.newestWith(digest))?.seq === last.seq + 1;
});

/** What the user had last said when this run ended, if the user has said more since. */
export const overtakenTask = Effect.fnUntraced(function* (tx: Transaction, runId: string) {
  const { store, log } = tx.base;
  const updates = yield* tx.entriesOf("run_updated");
  let through = updates.findLast(({ event }) => event.type === "run_updated" && event.run.runId === runId)?.seq ?? 0;
  if ((liveRequest(tx.state, windowOf(tx.state))?.id ?? 0) < through) return undefined;
  while (through > 0) {
    const entries = yield* store.read(log, { types: ["message"], through, newestFirst: true, limit: PAGE });
    const contents = entries.flatMap(({ event }) => (event.type === "message" ? tx.format.read(event.raw) : []));
    const said = contents.find(({ role }) => role === "user");
    if (said) return oneLine(said.text, LONGEST_QUOTE);
    through = (entries.at(-1)?.seq ?? 0) - 1;
  }
  return undefined;
});

export const addTask = Effect.fnUntraced(function* (tx: Transaction, runId: string, task: string) {
  const messages = yield* Effect.fromResult(receiveMessages(tx.format, [tx.format.say("user", task)], "task"));
  yield* addMessages(tx, { messages, guardedTools: [] });
  tx.emit({ type: "task_given", key: keyOf(runId), task: keyOf(runId, task) });
});
