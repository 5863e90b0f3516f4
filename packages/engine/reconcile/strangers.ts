/**
 * A user's own log may be lost, as after a new prompt or a prune. Their history then finds the log of another user whose
 * chat opened alike, with a greeting or a few set replies, and must not join that family.
 */
import * as Effect from "effect/Effect";
import type { HeldMessage } from "../../protocol/events.ts";
import type { Log, Store } from "../../store/store.ts";
import { type HostMessage, isReply } from "./host-message.ts";
import { isDistinctive } from "./keys.ts";
import { holdingAtEnd, readTimeline } from "./timeline.ts";

/** A client may branch at every turn, so only a family's newest logs are read. */
const LOGS_READ = 16;

/** A log, the messages that it holds, and those of them that a history starts with. */
interface Match {
  readonly log: Log;
  readonly held: readonly HeldMessage[];
  readonly alike: readonly HeldMessage[];
}

/** Whether a history shares only set replies with a log, and then parts from its family as another user's would. */
export const isStranger = Effect.fnUntraced(function* (
  store: Store,
  { log, held, alike }: Match,
  history: readonly HostMessage[],
) {
  const greetingAt = alike.findIndex(({ served }) => served);
  if (isDistinctive(history.slice(Math.max(0, greetingAt), alike.length))) return false;
  const others = (yield* store.family(log)).filter(({ key }) => key !== log.key).slice(-LOGS_READ);
  const timelines = yield* Effect.forEach(others, (other) => readTimeline(store, other));
  const family = [...held, ...timelines.flatMap((timeline) => holdingAtEnd(timeline).held)];
  // Replies from before the log began may be a program's examples, or the chat's own from under another prompt.
  const mayBeOpening = !isDistinctive(history.slice(0, alike.length));
  return (mayBeOpening && wasAnsweredElsewhere(history, family)) || differsInBoth(history, family);
});

type Digests = Pick<HeldMessage, "digest" | "callIds">;

/** Gives a test of whether a message is one of these. */
function among(messages: readonly Digests[]): (message: Digests) => boolean {
  const known = new Set(messages.map(({ callIds, digest }) => callIds ?? digest));
  return ({ callIds, digest }) => known.has(callIds ?? digest);
}

/** Whether the history has a whole turn, a message and its answer, that the family never saw. */
function wasAnsweredElsewhere(history: readonly HostMessage[], family: readonly HeldMessage[]): boolean {
  const isKnown = among(family);
  return history.some((answer, at) => {
    const asked = history[at - 1];
    return isReply(answer) && history[at + 1]?.role === "user" && asked && !isKnown(asked) && !isKnown(answer);
  });
}

/**
 * Whether the history lacks one of the family's messages, and one of the two has a reply from elsewhere. A client may edit
 * a message, or rewrite or stop a reply, so one of those alone makes no stranger.
 */
function differsInBoth(history: readonly HostMessage[], family: readonly HeldMessage[]): boolean {
  const [isKnown, isSent] = [among(family), among(history)];
  const lacked = family.filter((message) => !isSent(message));
  // A client that keeps no results at all has only left the family's out.
  const keepsResults = history.some(({ role }) => role === "tool");
  const lacksMessage = lacked.some(({ role }) => role === "user" || (role === "tool" && keepsResults));
  const hasForeignReply =
    history.slice(0, -1).some((message) => isReply(message) && !isKnown(message)) ||
    lacked.some((message) => isReply(message) && !message.served);
  return lacksMessage && hasForeignReply;
}
