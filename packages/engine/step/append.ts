import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { klona } from "klona/json";
import { catchUp } from "../../core/folds/quotes.ts";
import { replyEvent, resultEvent, systemEvent, userEvent } from "../../core/ingest.ts";
import { lateNotes } from "../../core/notes.ts";
import { pairer } from "../../core/pairing.ts";
import { unansweredCalls, windowOf } from "../../core/state.ts";
import { checkOptions } from "../../protocol/check.ts";
import type { Call, Usage } from "../../protocol/content.ts";
import { InvalidInput, type StoreFailure } from "../../protocol/errors.ts";
import { given } from "../../protocol/given.ts";
import { messageId } from "../../protocol/ids.ts";
import type { JsonObject } from "../../protocol/json.ts";
import type { CallResult } from "../../protocol/refusals.ts";
import { type Handle, type LastRequest, remember } from "../handle.ts";
import { hashOf } from "../hash.ts";
import type { Transaction } from "../log/transaction.ts";
import { afterAppend } from "../maintenance/schedule.ts";
import { calledModel } from "../model/prices.ts";
import { Name } from "../options.ts";
import { closeRound, hostsFirst, openCalls, serveCalls } from "./calls.ts";
import { withCites } from "./citations.ts";
import { compactBacklog } from "./compaction.ts";
import { type Received, receiveMessages } from "./intake.ts";

const AppendOptions = Schema.Struct({
  /** The provider's usage for the reply among these messages, in its own form. */
  usage: Schema.optional(Schema.Unknown),
  /** An append that repeats a key changes nothing, and returns what the first one did. */
  idempotencyKey: Schema.optional(Name),
  /** `window` keeps these user messages out of every other window. Default: `conversation`. */
  scope: Schema.optional(Schema.Literals(["conversation", "window"])),
  /** These messages are never hidden, until they are unpinned. */
  pin: Schema.optional(Schema.Boolean),
});
export interface AppendOptions extends Schema.Schema.Type<typeof AppendOptions> {}

export interface Appended<Pending = JsonObject> {
  /** The calls that the host has yet to answer, as the provider wrote them. */
  readonly pending: Pending[];
  /** The window where the last message lives. */
  readonly windowId: string;
  /** The engine's answers to the calls that were its own, or that a guard refused. */
  readonly results: CallResult[];
  /** The last message is a reply that calls nothing. */
  readonly done: boolean;
  /** The id of each message. */
  readonly ids: string[];
}

/** Messages to add to a transaction, with what is known about them. */
export interface Batch {
  readonly messages: readonly Received[];
  readonly usage?: Usage;
  readonly scoped?: boolean;
  readonly guardedTools: readonly string[];
  readonly lastRequest?: LastRequest;
}

/** The result of storing messages, and the handle's `lastRequest` as it is after them. */
export interface Stored {
  readonly appended: Appended;
  readonly lastRequest: LastRequest | undefined;
}

/** What the engine knows of messages that it made or fetched itself. */
interface Provenance {
  /** A reply that opens them cites by the log's count, and not by the last request's. */
  readonly countsLog?: boolean;
  /** They are the results of calls that failed. */
  readonly failed?: boolean;
}

/** Stores the host's messages, and starts any narrative that will soon be needed. */
export const append = Effect.fnUntraced(function* (
  handle: Handle,
  list: readonly object[],
  options?: AppendOptions,
  provenance?: Provenance,
) {
  const { appended, lastRequest } = yield* storeMessages(handle, list, options, provenance);
  remember(handle, { lastRequest });
  yield* afterAppend(handle);
  return appended;
});

/** Stores messages and carries out the engine's calls among them, all in one transaction. */
export const storeMessages = Effect.fnUntraced(function* (
  handle: Handle,
  list: readonly object[],
  options?: AppendOptions,
  { countsLog, failed }: Provenance = {},
): Effect.fn.Return<Stored, InvalidInput | StoreFailure> {
  const { format, guardedTools } = handle;
  const { idempotencyKey, scope, pin, usage }: AppendOptions =
    options === undefined ? {} : yield* Effect.fromResult(checkOptions(AppendOptions, options));
  const received = yield* Effect.fromResult(receiveMessages(format, list, "messages"));
  const messages = received.map((message) => ({ ...message, pinned: pin, failed }));
  const batch = { guardedTools, usage: format.usage(usage), scoped: scope === "window" };
  const followRequest = !countsLog && messages[0]?.content.role === "assistant";
  const add = (tx: Transaction) =>
    Effect.flatMap(withCites(tx, handle, messages, followRequest), (noted) => {
      const whole = { ...batch, messages: noted, lastRequest: handle.lastRequest };
      return idempotencyKey === undefined ? addMessages(tx, whole) : addOnce(tx, whole, idempotencyKey);
    });
  const { appended, lastRequest } = yield* handle.journal.transact(handle.settings, add, { willEmit: true });
  return { appended: klona(appended), lastRequest };
});

/** `addMessages` with a receipt in the log, which answers any later append under the same key. */
const addOnce = Effect.fnUntraced(function* (tx: Transaction, batch: Batch, idempotencyKey: string) {
  const key = `append:${idempotencyKey}`;
  const hash = hashOf(JSON.stringify(batch.messages.map(({ raw }) => raw)));
  const receipt = (yield* tx.newestWith(key))?.event;
  if (receipt?.type !== "append_acknowledged") {
    const added = yield* addMessages(tx, batch);
    tx.emit({ type: "append_acknowledged", key, hash, ...added.appended });
    return added;
  }
  if (receipt.hash !== hash) {
    const problem = `"${idempotencyKey}" was used for other messages`;
    return yield* new InvalidInput({ place: "idempotencyKey", problem });
  }
  const { pending, windowId, results, done, ids } = receipt;
  const appended = { pending: [...pending], windowId, results: [...results], done, ids: [...ids] };
  return { appended, lastRequest: batch.lastRequest };
});

/** Adds each message to the transaction. Gives the last request as it will stand once the transaction commits. */
export const addMessages = Effect.fnUntraced(function* (tx: Transaction, batch: Batch) {
  const { messages, scoped = false } = batch;
  const lastReply = messages.findLast(({ content }) => content.role === "assistant");
  const results: CallResult[] = [];
  const ids: string[] = [];
  let { lastRequest } = batch;
  let windowId = tx.state.active;

  for (const [at, message] of messages.entries()) {
    const { role } = message.content;
    if (role === "assistant") {
      closeRound(tx);
      if (at > 0) yield* compactBacklog(tx);
    }
    if (role === "tool") yield* reachRound(tx);
    else tx.emit(...catchUp(tx));

    // A reply that opens the batch answers the last request, and so belongs to that request's window.
    const answers = role === "assistant" && at === 0 && lastRequest?.answered === false ? lastRequest : undefined;
    const event = eventFor(tx, message, scoped, answers);
    if (!event) return yield* orphan(tx, message);
    const usage = message === lastReply ? batch.usage : undefined;
    const wasCalled = usage || (answers && tx.settings.modelName);
    tx.emit({
      ...event,
      ...(wasCalled && given({ usage, model: calledModel(tx.settings), client: tx.settings.client })),
    });
    const id = tx.state.seq;
    ids.push(messageId(id));
    windowId = event.window;

    if (role === "tool" && event.place === "log") tx.emit(...lateNotes(tx, id));
    if (event.aside && event.place === "log") tx.emit(...catchUp(tx, windowOf(tx.state, windowId), [id]));
    if (role !== "assistant") continue;
    const calls = withoutResultsIn(tx, messages, at);
    const served = yield* serveCalls(tx, { window: windowId, id }, calls, batch.guardedTools, lastRequest);
    results.push(...served.results);
    lastRequest = lastRequest && { ...lastRequest, answered: true, revised: served.revised };
  }

  const pending = openCalls(tx).map((call) => call.raw);
  const done = lastReply !== undefined && lastReply === messages.at(-1) && lastReply.content.calls.length === 0;
  return { appended: { pending, windowId, results, done, ids }, lastRequest };
});

function eventFor(tx: Transaction, message: Received, scoped: boolean, answers: LastRequest | undefined) {
  switch (message.content.role) {
    case "system":
      return systemEvent(tx, message, scoped);
    case "user":
      return userEvent(tx, message, scoped);
    case "tool":
      return resultEvent(tx, message, scoped);
    case "assistant":
      if (!answers) return replyEvent(tx.state.active, message);
      return {
        ...replyEvent(answers.state.active, message),
        basis: { seq: answers.state.seq, estimate: answers.estimate, budget: tx.settings.budget },
      };
  }
}

/** A round stays in the window where it began, which may no longer be the active one. */
function reachRound(tx: Transaction): Effect.Effect<void, StoreFailure> {
  const { round, active } = tx.state;
  return round && round.window !== active ? tx.reach(round.window) : Effect.void;
}

/**
 * The reply's calls that have no result in this batch. One that has a result has been run already, even if it names an
 * engine tool.
 */
function withoutResultsIn(tx: Transaction, messages: readonly Received[], at: number): Call[] {
  const calls = messages[at]?.content.calls ?? [];
  const pair = pairer(hostsFirst(tx, calls));
  const answered = new Set<Call | undefined>();
  for (let next = at + 1; messages[next]?.content.role === "tool"; next++) {
    for (const call of pair(messages[next]?.content.results ?? [])) answered.add(call);
  }
  return calls.filter((call) => !answered.has(call));
}

function orphan(tx: Transaction, { content, index }: Received): InvalidInput {
  const open = unansweredCalls(tx.state);
  const given = content.results.map(({ callId }) => JSON.stringify(callId)).join(", ");
  const waiting = open.length > 0 ? `The open calls are ${open.join(", ")}` : "No call is open";
  return new InvalidInput({ place: `messages[${index}]`, problem: `A result for ${given}, with no call. ${waiting}` });
}
