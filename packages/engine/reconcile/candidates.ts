/** Which logs a history may belong to, by the keys of its replies, and how sure that is. */
import * as Effect from "effect/Effect";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Log, Mark, Store } from "../../store/store.ts";
import { isOwnersLog } from "./branch.ts";
import { type HostMessage, isReply } from "./host-message.ts";
import { anySetupKey, findKeys, hasDistinctiveReplies, keysOf, type Owner, RUN_REPLIES } from "./keys.ts";
import { holdingAtEnd, readTimeline, type Timeline } from "./timeline.ts";
import type { WarmSessions } from "./warm.ts";

/** A key that has this many hits is common, and is not looked up further. */
const MOST_HITS = 8;
/** Histories that agree through this many replies of ours may be one conversation that is being run again. */
const REPLIES_OF_A_RERUN = 4;
/** Through this many they are taken to be, even if several stop at the same reply, as runs side by side do. */
const REPLIES_OF_A_SURE_RERUN = 12;

/**
 * How sure it is that a log is the caller's own.
 * - `sure`: the caller named it, or it alone served a distinctive reply.
 * - `alone`: no other conversation has had this history, but it may be an opening that anyone would get.
 * - `shared`: others have had it too, under this setup or another.
 */
type Evidence = "sure" | "alone" | "shared";

export interface Candidate {
  readonly log: Log;
  readonly evidence: Evidence;
  /** Read once, if at all. */
  readonly timeline: Effect.Effect<Timeline, StoreFailure>;
}

interface Asked {
  readonly warm: WarmSessions;
  readonly owner: Owner;
  readonly history: readonly HostMessage[];
}

export const candidateOf = (store: Store, log: Log, evidence: Evidence): Effect.Effect<Candidate> =>
  Effect.map(Effect.cached(readTimeline(store, log)), (timeline) => ({ log, evidence, timeline }));

/** Whether the log has served replies of this history that no other caller would have been given too. */
const isProven = Effect.fnUntraced(function* ({ warm, history }: Asked, { log, timeline }: Candidate) {
  const held = warm.heldBy(log) ?? holdingAtEnd(yield* timeline).held;
  const served = new Set(held.flatMap((one) => (one.served ? (one.outline ?? one.digest) : [])));
  return hasDistinctiveReplies(history, ({ outline }) => served.has(outline));
});

/** Whether the caller is running a conversation again: of the logs that have had this history, no two stop there. */
const isRerun = Effect.fnUntraced(function* (store: Store, hits: readonly Mark[], servedReplies: number) {
  if (servedReplies >= REPLIES_OF_A_SURE_RERUN) return true;
  // A fork or an import has its original's events, with their times.
  const originals = [...new Map(hits.toReversed().map((hit) => [`${hit.entry.seq} ${hit.entry.at}`, hit])).values()];
  if (servedReplies < REPLIES_OF_A_RERUN || originals.length >= MOST_HITS) return false;
  const stopping = yield* Effect.filter(originals, ({ log, entry }) =>
    Effect.map(store.read(log, { after: entry.seq, types: ["message"], limit: 1 }), (later) => later.length === 0),
  );
  return new Set(stopping.map(({ log }) => log.family)).size <= 1;
});

/** The history's last `count` replies, newest first, each with its keys and what the store has under them. */
const lookUp = Effect.fnUntraced(function* (store: Store, { owner, history }: Asked, count: number) {
  const places: number[] = [];
  for (let at = history.length - 1; at >= 0 && places.length < count; at--) {
    if (isReply(history[at] as HostMessage)) places.push(at);
  }
  const wanted = places.map((at) => ({ at, keys: keysOf(owner, history, at), any: anySetupKey(owner, history, at) }));
  const names = wanted.flatMap(({ keys, any }) => keys.map(({ key }) => key).concat(any ?? []));
  const marks = yield* findKeys(store, owner, names, MOST_HITS);
  const hitsOf = (key?: string) => marks.filter(({ entry: { event } }) => "key" in event && event.key === key);
  return wanted.map(({ at, keys, any }) => {
    const found = keys.map((key) => ({ ...key, hits: hitsOf(key.key) }));
    // A reply's first key stands for its random call ids, or else for the whole history that leads to it.
    const families = new Set(found[0]?.hits.map(({ log }) => log.family));
    return {
      keys: found,
      isExact: families.size > 0,
      hasRandomIds: history[at]?.callIds !== undefined,
      hadOtherSetup: hitsOf(any).some(({ log }) => !families.has(log.family)),
    };
  });
});

/**
 * Looks up the history's last `count` replies, newest first, and gives the logs that served the first one that is
 * evidence. Empty if none is, and undefined if the engine served none of them.
 */
export const candidatesAmong = Effect.fnUntraced(function* (store: Store, asked: Asked, count: number) {
  const { owner } = asked;
  const replies = yield* lookUp(store, asked, count);
  const served = replies.filter(({ keys }) => keys.some(({ hits }) => hits.length > 0)).length;
  const isLongMatch = replies.filter(({ isExact }) => isExact).length >= RUN_REPLIES;
  const isNamed = owner.name !== undefined && !owner.guestIn;

  // Once a newer reply shows that the caller's own log may be another, an older one that anyone could get proves less.
  let isInDoubt = false;
  for (const { keys, hasRandomIds, hadOtherSetup } of replies) {
    if (isInDoubt && hadOtherSetup) continue;
    isInDoubt ||= hadOtherSetup;
    for (const [nth, { hits, isDistinctive }] of keys.entries()) {
      const logs = [...new Map(hits.map(({ log }) => [log.key, log])).values()].filter((log) =>
        isOwnersLog(owner, log),
      );
      if (logs.length === 0) continue;
      const isAlone = hits.length < MOST_HITS && logs.every(({ family }) => family === logs[0]?.family);
      if (!isNamed && !isAlone && (owner.guestIn || isInDoubt || !(yield* isRerun(store, hits, served)))) {
        isInDoubt = true;
        continue;
      }
      const isShared = !isAlone || (isInDoubt && !hasRandomIds);
      const evidence = isNamed ? "sure" : isShared ? "shared" : isDistinctive ? "sure" : "alone";
      const found = yield* Effect.forEach(logs, (log) => candidateOf(store, log, evidence));
      const needsProof = owner.guestIn && !(nth === 0 && (isDistinctive || isLongMatch));
      const own = needsProof ? yield* Effect.filter(found, (one) => isProven(asked, one)) : found;
      if (own.length > 0) return own;
    }
  }
  return served > 0 ? [] : undefined;
});
