/** Writes a host's history, and the model's replies to it, to a session's log. */
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { isRound } from "../../core/items.ts";
import { windowOf } from "../../core/state.ts";
import type { Usage } from "../../protocol/content.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Event, HeldMessage } from "../../protocol/events.ts";
import { given } from "../../protocol/given.ts";
import { seqOf } from "../../protocol/ids.ts";
import type { Format, Items } from "../../providers/format.ts";
import { withoutInlineReasoning } from "../../providers/stream/reply.ts";
import { type Handle, transact } from "../handle.ts";
import type { Transaction } from "../log/transaction.ts";
import { hasSubRun } from "../maintenance/schedule.ts";
import type { Reply } from "../model/model.ts";
import { addMessages } from "../step/append.ts";
import { isForHost } from "../step/call-loop.ts";
import { closeRound } from "../step/calls.ts";
import { compactBacklog } from "../step/compaction.ts";
import { receiveMessages } from "../step/intake.ts";
import { applySetup } from "../step/setup.ts";
import { citesOf } from "./citations.ts";
import { forget, hasNarrative } from "./forget.ts";
import { type HostMessage, heldMessage, hostMessage, isReply, itemsIn, type Sent } from "./host-message.ts";
import { type Keeping, keptEvents } from "./kept.ts";
import { anySetupKey, type HostSetup, keysOf, type Owner } from "./keys.ts";
import type { Start } from "./locate.ts";
import { reasoningDigest, reasoningIn } from "./overlay.ts";
import { passingKey } from "./passing.ts";
import { isSameReply } from "./removals.ts";
import { nextSlice, SLICE } from "./slices.ts";
import type { StepReplies } from "./step-replies.ts";
import { summaryKeys } from "./summary.ts";
import type { Session } from "./warm.ts";

/** A request's history, and beside each message the form in which the host sent it. */
export interface Incoming {
  readonly history: readonly HostMessage[];
  readonly sent: readonly Sent[];
  readonly setup: HostSetup;
}

/** Where the stretch that starts at `from` ends: before the first reply that comes after `size` characters. */
function endOfStretch(history: readonly HostMessage[], from: number, size: number): number {
  let left = size;
  for (let at = from; at < history.length; at++) {
    const message = history[at] as HostMessage;
    if (left <= 0 && isReply(message)) return at;
    left -= message.size;
  }
  return history.length;
}

/** The reply that the host has only restated, if all before it is as it was. Its signed reasoning still fits the view. */
function restatedReply({ state }: Transaction, [first]: readonly HeldMessage[]): HeldMessage | undefined {
  const round = windowOf(state)
    .items.filter(isRound)
    .find(({ id }) => id === first?.id);
  return round && !round.voided && round.id > state.setupAt && !first?.rounds ? first : undefined;
}

/** Adds one reply and what follows it. Each gets its own `history_extended`, so that a branch can start after any. */
const addRound = Effect.fnUntraced(function* (
  tx: Transaction,
  { handle, unstoredUsage }: Session,
  sent: readonly Sent[],
  history: readonly HostMessage[],
  known: { readonly keepsReasoning: boolean; readonly answersLastRequest: boolean },
) {
  const { format, guardedTools, lastRequest } = handle;
  const received = yield* Effect.fromResult(
    receiveMessages(
      format,
      sent.flatMap(({ items }) => items),
      "messages",
    ),
  );
  const messages = received.map((message, at) => ({
    ...message,
    index: message.index + (sent[0]?.index ?? 0),
    pinned: sent[at]?.pinned,
    // A reply that the host brings was written under some other view, so a managed one cannot keep its reasoning.
    voided: tx.state.managed && !known.keepsReasoning,
  }));
  const measure = known.answersLastRequest && unstoredUsage && { usage: unstoredUsage, lastRequest };
  const { appended } = yield* addMessages(tx, { messages, guardedTools, ...measure });
  const held = history.map((message, at) => heldMessage(message, seqOf(appended.ids[at] ?? "") ?? 0));
  tx.emit({ type: "history_extended", messages: held });
  return held;
});

/** Brings the log up to the history. A long one takes several transactions, with other requests served between them. */
export const recordHistory = Effect.fnUntraced(function* (start: Start, { history, sent, setup }: Incoming) {
  const { session } = start;
  const { handle } = session;
  for (let opening: Start | undefined = start; ; opening = undefined) {
    const removal = opening?.removal ?? { kept: session.held, removed: [], changed: [] };
    const { kept } = removal;
    const end = endOfStretch(history, kept.length, SLICE);
    const added = yield* transact(handle, (tx) =>
      Effect.gen(function* () {
        const setUp = Effect.suspend(() => Effect.fromResult(applySetup(tx, setup, handle)));
        const restated = restatedReply(tx, removal.removed);
        if (opening?.prepare) yield* opening.prepare(tx);
        if (opening) yield* forget(tx, { history, setup }, session.held, removal);
        // A long first history is folded as it enters, which must allow for the prompt and the tools.
        const isFirst = kept.length === 0;
        if (isFirst) yield* setUp;
        const held: HeldMessage[] = [];
        for (let from = kept.length, to = from; from < end; from = to) {
          to = endOfStretch(history, from, 1);
          const first = history[from] as HostMessage;
          held.push(
            ...(yield* addRound(tx, session, sent.slice(from, to), history.slice(from, to), {
              keepsReasoning: from === kept.length && restated !== undefined && isSameReply(restated, first),
              answersLastRequest: isReply(first) && from === session.held.length && to === history.length,
            })),
          );
          if (to === history.length) break;
          closeRound(tx);
          yield* compactBacklog(tx);
        }
        if (!isFirst) yield* setUp;
        return held;
      }),
    );
    session.held = kept.concat(added);
    session.unstoredUsage = undefined;
    if (end === history.length) return;
    yield* nextSlice;
  }
});

/** Unpins the messages that the host no longer names. */
export function releasePins({ handle, held }: Session, sent: readonly Sent[]): Effect.Effect<void, StoreFailure> {
  if (handle.journal.state.pins.length === 0) return Effect.void;
  const named = new Set(held.flatMap(({ id }, at) => (sent[at]?.pinned ? id : [])));
  return transact(handle, (tx) =>
    Effect.sync(() => {
      const ids = tx.state.pins.filter((id) => !named.has(id));
      if (ids.length > 0) tx.emit({ type: "unpinned", ids });
    }),
  );
}

/** The request that a reply answers. */
interface Answered {
  readonly owner: Owner;
  readonly history: readonly HostMessage[];
  readonly replies: StepReplies;
  readonly hasNewSetup?: boolean | undefined;
  readonly keeping: Keeping;
}

/** A host that sent a prefill usually sends it back as one message with the reply. This is that message. */
function withPrefill(format: Format, history: readonly HostMessage[], reply: HostMessage): HostMessage | undefined {
  const last = history.at(-1);
  if (!last || !isReply(last)) return undefined;
  const parts = [last, reply].map(({ items }) => format.read(items));
  if (parts.some(({ calls }) => calls.length > 0)) return undefined;
  const items = [format.say("assistant", parts.map(({ text }) => withoutInlineReasoning(text)).join(""))];
  return Result.getOrUndefined(hostMessage(format, { items, index: 0 }, history.at(-2)?.prefix));
}

/** The events that add a reply to the history, under each of the keys that will find it again. */
function servedEvents(format: Format, answered: Answered, reply: HostMessage, held?: HeldMessage): Event[] {
  const { owner, history, hasNewSetup } = answered;
  const whole = withPrefill(format, history, reply);
  const withReply = [...history, reply];
  const resent = [withReply, ...(whole ? [history.with(-1, whole)] : [])];
  const underAnySetup = anySetupKey(owner, withReply, history.length);
  const keys = new Set([
    ...resent.flatMap((messages) => keysOf(owner, messages, messages.length - 1).map(({ key }) => key)),
    ...(underAnySetup ? [underAnySetup] : []),
    ...summaryKeys(owner, format, reply),
    ...(hasNewSetup ? [passingKey(owner, reply)] : []),
  ]);
  return [...keys].map((key, nth) => ({ type: "history_extended", key, messages: held && nth === 0 ? [held] : [] }));
}

/** The reply that the host gets for the rounds so far, as it will send it back. */
const deliveredReply = (format: Format, { history, replies }: Answered, items = replies.joined() ?? replies.last) =>
  Effect.fromResult(hostMessage(format, { items, index: 0 }, history.at(-1)?.prefix));

/** Stores the newest of the `replies`. If it ends the call, the host's version of it is `delivered`. */
export const recordReply = Effect.fnUntraced(function* (
  session: Session,
  answered: Answered,
  handle: Handle,
  reply: Reply,
) {
  const { history, replies, keeping } = answered;
  const { format, guardedTools, lastRequest } = handle;
  const received = yield* Effect.fromResult(receiveMessages(format, reply.items, "reply"));
  const cites = citesOf(format, reply.items, () => [...itemsIn(history), ...replies.all]);
  const messages = received.map((message) => ({ ...message, cites }));
  const batch = { messages, guardedTools, usage: format.usage(reply.rawUsage), lastRequest };
  const first = session.roundsFrom ?? handle.journal.state.seq + 1;
  session.roundsFrom = first;
  const stored = yield* transact(handle, (tx) =>
    Effect.gen(function* () {
      const added = yield* addMessages(tx, batch);
      replies.answered(added.appended.results);
      if (!isForHost(added.appended)) return { ...added, delivered: undefined, held: undefined };

      const delivered = yield* deliveredReply(format, answered);
      const { items } = delivered;
      // A framework strips the guard from a call, and the model must go on seeing it.
      const isGuarded = format.read(items).calls.some(({ name }) => guardedTools.includes(name));
      const held: HeldMessage = {
        ...heldMessage(delivered, seqOf(added.appended.ids.at(-1) ?? "") ?? 0),
        served: true,
        ...given({
          outline: withPrefill(format, history, delivered)?.digest,
          reasoning: reasoningDigest(format, items),
          earlierReasoning: hasNarrative(tx.state) || hasSubRun(handle) ? reasoningIn(format, history) : undefined,
          rounds: replies.hidesAny || isGuarded ? { first, last: tx.state.seq } : undefined,
        }),
      };
      tx.emit(...servedEvents(format, answered, delivered, held));
      const holder = { format, log: session.branch.log, held: [...session.held, held] };
      tx.emit(...keptEvents(keeping, holder, [...history, delivered]));
      return { ...added, delivered, held };
    }),
  );
  yield* session.branch.save();
  if (stored.held) {
    session.held = session.held.concat(stored.held);
    session.roundsFrom = undefined;
  }
  return stored;
});

export interface UnusableReply {
  readonly items: Items;
  readonly usage: Usage | undefined;
}

/** The events that note the ids of a reply for which the log has no message. */
function unstoredKept({ handle, branch, held }: Session, { keeping, history }: Answered, reply: HostMessage) {
  const events = keptEvents(keeping, { format: handle.format, log: branch.log, held }, [...history, reply]);
  return events.map((event) => ({ ...event, replyItems: reply.items.length }));
}

function saveEvents({ handle, branch }: Session, events: readonly Event[]): Effect.Effect<unknown, StoreFailure> {
  if (events.length === 0) return Effect.void;
  const written = transact(handle, (tx) => Effect.sync(() => tx.emit(...events)));
  return Effect.flatMap(written, () => branch.save());
}

/**
 * Stores the reply's keys and ids, but no message. If the host sends it back or names it, those find this log, and its
 * usage then corrects the count.
 */
export const recordUnusable = Effect.fnUntraced(function* (
  session: Session,
  answered: Answered,
  { usage }: UnusableReply,
) {
  const { format } = session.handle;
  const reply = yield* deliveredReply(format, answered);
  if (session.held.length === answered.history.length) session.unstoredUsage = usage;
  yield* saveEvents(session, [
    ...(session.roundsFrom === undefined ? servedEvents(format, answered, reply) : []),
    ...unstoredKept(session, answered, reply),
  ]);
});

/** Stores the ids of a call that failed or was interrupted, if the host has one, with as much of the reply as it got. */
export const recordFailed = Effect.fnUntraced(function* (session: Session, answered: Answered) {
  const reply = yield* deliveredReply(session.handle.format, answered, answered.replies.partial());
  const events = unstoredKept(session, answered, reply).map((event) => ({ ...event, failed: true }));
  yield* saveEvents(session, events);
});
