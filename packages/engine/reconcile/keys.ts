/**
 * Each reply that the engine serves is stored under keys, and a request that sends the reply back computes the same
 * keys. That is the only way in which a history finds a log: what a client wrote itself is never a key.
 */
import * as Effect from "effect/Effect";
import { sum } from "../../core/tokens.ts";
import type { Address, Mark, Store } from "../../store/store.ts";
import { shortHashOf } from "../hash.ts";
import { canonicalJson, type HostMessage, isReply } from "./host-message.ts";

/** Whose conversation a request may be part of. */
export interface Owner extends Pick<Address, "namespace"> {
  /** See `HostRequest`. It takes the place of the namespace in `scope`. */
  readonly realm?: string | undefined;
  /**
   * Set for a search among logs that may be other callers': those of the whole realm, or of a namespace that is shared.
   * A name proves nothing there, and only the history does.
   */
  readonly guestIn?: "realm" | "namespace";
  readonly format: string;
  /** The host's own name for the conversation, if it gave one. */
  readonly name: string | undefined;
  /** Part of every key. It stands for the fields above, and without a name for the setup too. */
  readonly scope: string;
  /** The same without the setup, for a framework that may change it between a call and its result, as in a handoff. */
  readonly turnScope: string | undefined;
}

/** The system prompt and the host's tools. */
export interface HostSetup {
  readonly system: readonly object[];
  readonly tools: readonly object[];
}

const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*";
const DAY = String.raw`\d\d?(?:st|nd|rd|th)?`;
const DATE_OR_TIME = new RegExp(
  [
    String.raw`20\d\d-\d\d-\d\dT?`,
    String.raw`\d\d?[/.]\d\d?[/.]20\d\d`,
    String.raw`(?:${MONTH} ${DAY}|${DAY} ${MONTH}),? 20\d\d`,
    String.raw`\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AaPp][Mm])?`,
    String.raw`\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]{0,3}day)?\b`,
  ].join("|"),
  "g",
);

/** Many prompts tell the time, and are the same prompt a minute later. */
export const setupDigest = ({ system, tools }: HostSetup): string =>
  shortHashOf(canonicalJson([system, tools]).replace(DATE_OR_TIME, ""));

/** A setup may hold what is private to one user, so without a name a reply counts only under the setup that it had. */
export function ownerOf(
  given: Pick<Owner, "namespace" | "realm" | "guestIn" | "format" | "name">,
  setup: HostSetup,
  hasHandoffs = false,
): Owner {
  const { namespace, realm = namespace, format, name } = given;
  const scope = shortHashOf([realm, format, name ?? [setupDigest(setup)]]);
  return {
    ...given,
    scope,
    turnScope: hasHandoffs && name === undefined ? shortHashOf([realm, format]) : undefined,
  };
}

/** The newest events that have these keys, in the logs that the owner may go on with. */
export function findKeys(store: Store, owner: Owner, keys: readonly string[], limit?: number) {
  const { namespace, realm, guestIn } = owner;
  if (guestIn !== "realm") return store.marks({ namespace }, keys, limit);
  // A copy that was imported for another user has the same keys.
  const isInRealm = ({ log }: Mark): boolean => log.namespace === realm || log.namespace.endsWith(`@${realm}`);
  return Effect.map(store.marks({}, keys, limit), (marks) => marks.filter(isInRealm));
}

export interface Key {
  readonly key: string;
  /** Whether a model would hardly write the same for two users. If not, this may be an opening that they share. */
  readonly isDistinctive: boolean;
}

/** A run of different replies is distinctive once it has this many characters in two or more, or this many replies. */
const RUN_CHARACTERS = 300;
export const RUN_REPLIES = 6;
/** In messages. */
const LONGEST_RUN = 64;

/**
 * The digests of the shortest distinctive run of replies that ends with the one `at`. The first reply may be a set
 * greeting, and is left out. Two users may get the same replies, so one of the host's own messages is added: the newest
 * that is too old to carry a passing note.
 */
function distinctiveRun(history: readonly HostMessage[], at: number): string[] | undefined {
  const from = Math.max(history.findIndex(isReply) + 1, at - LONGEST_RUN);
  const replies = history
    .slice(from, at + 1)
    .filter(isReply)
    .reverse();
  const digests = new Set<string>();
  let characters = 0;
  for (const [age, reply] of replies.entries()) {
    // The host has yet to restate the newest reply's calls.
    const digest = age === 0 ? reply.outline : reply.digest;
    if (!digests.has(digest)) characters += reply.textLength;
    digests.add(digest);
    if (digests.size < (characters >= RUN_CHARACTERS ? 2 : RUN_REPLIES)) continue;
    const asked = history[history.lastIndexOf(replies[1] as HostMessage, at - 1) - 1] as HostMessage;
    return [...digests, asked.digest];
  }
  return undefined;
}

/**
 * Whether the history has served replies that a model would hardly write for two users: one with a random
 * call id, or enough text after the first, which may be a set greeting.
 */
export function hasDistinctiveReplies(history: readonly HostMessage[], isServed: (reply: HostMessage) => boolean) {
  const replies = history.filter(isReply);
  const later = replies.slice(1).filter(isServed);
  const lengths = new Map(later.map(({ outline, textLength }) => [outline, textLength]));
  return replies.some((reply) => reply.callIds && isServed(reply)) || sum([...lengths.values()]) >= RUN_CHARACTERS;
}

/** Whether two users would hardly have had this same history. One long reply is not enough, since it may be a set menu. */
export const isDistinctive = (history: readonly HostMessage[]): boolean =>
  history.some(({ callIds }) => callIds) || distinctiveRun(history, history.findLastIndex(isReply)) !== undefined;

/**
 * The keys of the reply `at`, the surest first. One with random call ids is known by those. Any other is known by the
 * whole history that leads to it, and by a key that still holds once the host has trimmed or edited that history.
 */
export function keysOf({ scope, turnScope, name, guestIn }: Owner, history: readonly HostMessage[], at: number): Key[] {
  const { callIds, prefix, outline } = history[at] as HostMessage;
  const key = (source: unknown, isDistinctive: boolean, within = scope): Key => ({
    key: shortHashOf([within, source]),
    isDistinctive,
  });
  if (callIds) {
    const isBeingAnswered = turnScope && history.slice(at + 1).every(({ role }) => role === "tool");
    return [key(callIds, true), ...(isBeingAnswered ? [key(callIds, true, turnScope)] : [])];
  }
  const run = name === undefined ? distinctiveRun(history, at) : [outline];
  return [key(prefix, false), ...(run ? [key(run, name === undefined || !guestIn)] : [])];
}

/**
 * A key that the reply `at` has under any setup. It gives no right to a log, and only shows that this history was served.
 * A name tells users apart without it. So do random call ids, of which only a history's first gets one.
 */
export function anySetupKey(owner: Owner, history: readonly HostMessage[], at: number): string | undefined {
  const { namespace, realm = namespace, format, name } = owner;
  const isLaterCall = history[at]?.callIds && history.findIndex(({ callIds }) => callIds) < at;
  if (name !== undefined || isLaterCall) return undefined;
  return shortHashOf([realm, format, "any setup", history[at]?.prefix]);
}
