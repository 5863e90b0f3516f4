import * as Effect from "effect/Effect";
import type { StoreFailure } from "../../protocol/errors.ts";
import { hashOf } from "../hash.ts";
import { Branch, type Home, isTip, type Point } from "./branch.ts";
import { type Known, sizeOfAll } from "./history.ts";
import { commonLength, markOf } from "./marks.ts";

/** How many logs with the same history are searched for one that nobody has continued. */
const TWINS = 4;
/** In characters. A history this short is cheap to copy, and many chats may share one. */
const ALWAYS_STORED = 250_000;
/** A conversation is told from others by this many of its first replies, which hosts seldom edit. */
const TELLING_REPLIES = 4;
const COPIES_PER_DOUBLING = 8;

/**
 * A branch is a copy, so a host that edits its history on every request would fill the store with the square of its
 * length. Each conversation gets a few stored copies each time that its length doubles.
 */
export function allowanceFor({ id }: Home, history: readonly Known[]): string[] {
  const replies = history.filter((message) => message.isReply).slice(0, TELLING_REPLIES);
  if (replies.length < TELLING_REPLIES || sizeOfAll(history) < ALWAYS_STORED) return [];
  const conversation = hashOf(JSON.stringify([id, replies.map(({ digest }) => digest)]));
  const doublings = Math.floor(Math.log2(history.length));
  return Array.from({ length: COPIES_PER_DOUBLING }, (_, copy) => `copy:${conversation}:${doublings}:${copy}`);
}

/** A log that holds the first `held` messages of a history. */
interface Match {
  readonly point: Point;
  readonly held: number;
  /** Its mark names the prompt. */
  readonly isPrivate: boolean;
}

/** The longest start of the history that a log holds, and where. */
const longestMatch = Effect.fnUntraced(function* (
  { store, namespace }: Home,
  history: readonly Known[],
  prompt: string,
) {
  const common = commonLength(history);
  for (const [at, { prefix }] of [...history.entries()].reverse()) {
    const own = markOf(prefix, prompt);
    const marks = yield* store.marks({ namespace }, at < common ? [own, markOf(prefix)] : [markOf(prefix)], TWINS);
    const matches = marks.map(({ log, entry: { seq, event } }): Match => {
      return { point: { log, seq }, held: at + 1, isPrivate: event.type === "marked" && event.mark === own };
    });
    for (const match of matches) if (yield* isTip(store, match.point)) return match;
    if (matches[0]) return matches[0];
  }
  return undefined;
});

/** A conversation that the host names starts in the log of that name. */
const namedStart = Effect.fnUntraced(function* ({ store, namespace, id, format }: Home) {
  const log = id === undefined ? undefined : yield* store.find({ namespace, id });
  return log?.format === format ? { point: { log, seq: 0 }, held: 0, isPrivate: false } : undefined;
});

/** The branch on which a history goes on, and how many of its messages that holds already. Writes nothing. */
export const locate = Effect.fnUntraced(function* (
  home: Home,
  history: readonly Known[],
  prompt: string,
): Effect.fn.Return<Omit<Match, "point"> & { branch: Branch }, StoreFailure> {
  const start = (yield* longestMatch(home, history, prompt)) ?? (yield* namedStart(home));
  const branch = new Branch(home, start?.point);
  if (start) yield* branch.follow();
  return { branch, held: start?.held ?? 0, isPrivate: start?.isPrivate ?? false };
});
