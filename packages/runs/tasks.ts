/** The tasks that a conversation's runs were given. */
import * as Effect from "effect/Effect";
import { hashOf } from "../engine/hash.ts";
import type { Transaction } from "../engine/log/transaction.ts";
import { addMessages } from "../engine/step/append.ts";
import { receiveMessages } from "../engine/step/intake.ts";

const keyOf = (...parts: readonly string[]): string => `task:${hashOf(JSON.stringify(parts))}`;

/** Whether this is the last task that the run was given. */
export const isLastTask = Effect.fnUntraced(function* (tx: Transaction, runId: string, task: string) {
  const digest = keyOf(runId, task);
  const last = yield* tx.newestWith(keyOf(runId));
  if (last?.event.type !== "task_given") return false;
  // Format 1 has no `task`. It wrote the digest as the key of the next event.
  return last.event.task ? last.event.task === digest : (yield* tx.newestWith(digest))?.seq === last.seq + 1;
});

export const lastTask = Effect.fnUntraced(function* (tx: Transaction, runId: string) {
  const { store, log } = tx.base;
  const through = (yield* tx.newestWith(keyOf(runId)))?.seq ?? 0;
  const [message] = yield* store.read(log, { types: ["message"], through, newestFirst: true, limit: 1 });
  return message?.event.type === "message" ? tx.format.read(message.event.raw).text : undefined;
});

export const addTask = Effect.fnUntraced(function* (tx: Transaction, runId: string, task: string) {
  const messages = yield* Effect.fromResult(receiveMessages(tx.format, [tx.format.say("user", task)], "task"));
  yield* addMessages(tx, { messages, guardedTools: [] });
  tx.emit({ type: "task_given", key: keyOf(runId), task: keyOf(runId, task) });
});
