import * as Effect from "effect/Effect";
import type { StoreFailure } from "../../protocol/errors.ts";
import { findOrCreate } from "../workspace.ts";
import { Branch, type Home, isTip, type Point } from "./branch.ts";
import type { Known } from "./history.ts";

/** How many logs with the same history are searched for one that nobody has continued. */
const TWINS = 4;
/** A history this short is cheap to copy, and many chats share one. */
const ALWAYS_STORED = 16;
const COPIES_PER_DOUBLING = 8;

/** The name of the mark that says: here the log holds this history. */
export const markOf = ({ prefix }: Known): string => `history:${prefix}`;

/**
 * A branch is a copy, so a host that edits its history on every request would fill the store with the square of its
 * length. Each conversation, known by its first reply, gets a few stored copies each time that its length doubles.
 */
export function allowanceFor(history: readonly Known[]): string[] {
  const first = history.find((message) => message.isReply);
  if (!first || history.length < ALWAYS_STORED) return [];
  const doublings = Math.floor(Math.log2(history.length));
  return Array.from({ length: COPIES_PER_DOUBLING }, (_, copy) => `copy:${first.digest}:${doublings}:${copy}`);
}

/** The longest start of the history that a log holds, and where. */
const longestMatch = Effect.fnUntraced(function* ({ store, namespace }: Home, history: readonly Known[]) {
  for (const [at, message] of [...history.entries()].reverse()) {
    const marks = yield* store.marks({ namespace }, [markOf(message)], TWINS);
    const points = marks.map(({ log, entry }): Point => ({ log, seq: entry.seq }));
    for (const point of points) if (yield* isTip(store, point)) return { point, held: at + 1 };
    if (points[0]) return { point: points[0], held: at + 1 };
  }
  return undefined;
});

/** A conversation that the host names starts in the log of that name. */
const namedStart = Effect.fnUntraced(function* ({ store, namespace, id, format }: Home) {
  if (id === undefined) return undefined;
  const log = yield* Effect.catchTag(findOrCreate(store, { namespace, id }, format), "InvalidInput", () => Effect.void);
  return log ? { point: { log, seq: 0 }, held: 0 } : undefined;
});

/** The branch on which a history goes on, and how many of its messages that holds already. */
export const locate = Effect.fnUntraced(function* (
  home: Home,
  history: readonly Known[],
): Effect.fn.Return<{ branch: Branch; held: number }, StoreFailure> {
  const start = (yield* longestMatch(home, history)) ?? (yield* namedStart(home));
  const branch = new Branch(home, start?.point);
  branch.allowance = allowanceFor(history);
  if (!start || !(yield* branch.follow())) yield* branch.diverge();
  return { branch, held: start?.held ?? 0 };
});
