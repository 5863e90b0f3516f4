/** The tasks that a conversation's runs were given. */

import * as Effect from "effect/Effect";
import { oneLine } from "../core/slice.ts";
import { liveRequest, windowOf } from "../core/state.ts";
import { hashOf } from "../engine/hash.ts";
import type { Transaction } from "../engine/log/transaction.ts";
import { addMessages } from "../engine/step/append.ts";
import { receiveMessages } from "../engine/step/intake.ts";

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

/** The id of the user's newest message, or 0. */
export const newestRequest = ({ state }: Transaction): number => liveRequest(state, windowOf(state))?.id ?? 0;

export const awaitsAnswer = (tx: Transaction): boolean => newestRequest(tx) > tx.state.answeredThrough;

/**
 * The message that a resumed run is to answer: the one that it had, unless a newer one waits and is no other run's. If
 * anything has come between, `quote` has enough of it to tell it by.
 */
export const requestToResume = Effect.fnUntraced(function* (tx: Transaction, runId: string) {
  const claims = (yield* tx.entriesOf("run_claimed")).flatMap(({ event }) =>
    event.type === "run_claimed" ? event : [],
  );
  const newest = newestRequest(tx);
  const id = claims.findLast((claim) => claim.runId === runId)?.request;
  if (!id || (awaitsAnswer(tx) && !claims.some(({ request }) => request === newest))) return { id: newest };
  if (id === newest && id === claims.at(-1)?.request) return { id };
  yield* tx.load([id]);
  return { id, quote: oneLine(tx.content(id).text, LONGEST_QUOTE) };
});

export const addTask = Effect.fnUntraced(function* (tx: Transaction, runId: string, task: string) {
  const messages = yield* Effect.fromResult(receiveMessages(tx.format, [tx.format.say("user", task)], "task"));
  yield* addMessages(tx, { messages, guardedTools: [] });
  tx.emit({ type: "task_given", key: keyOf(runId), task: keyOf(runId, task) });
});
