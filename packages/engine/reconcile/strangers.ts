/**
 * A user's own log may be lost, as after a new prompt or a prune. Their history then finds the log of another user whose
 * chat opened alike, with a greeting or a few set replies, and must not join it.
 */
import * as Effect from "effect/Effect";
import type { HeldMessage } from "../../protocol/events.ts";
import type { Format } from "../../providers/format.ts";
import type { Log, Store } from "../../store/store.ts";
import { type HostMessage, isReply } from "./host-message.ts";
import { hasDistinctiveReplies } from "./keys.ts";

/** Whether one text is the other, cut short or added to. */
const isVersionOf = (a: string, b: string): boolean => a !== "" && b !== "" && (a.includes(b) || b.includes(a));

/**
 * Whether a history has replies from elsewhere, and none that only this log's user would have got. `held` are the log's
 * messages, and `alike` those that the history starts with.
 */
export const isStranger = Effect.fnUntraced(function* (
  { store, log, format }: { readonly store: Store; readonly log: Log; readonly format: Format },
  held: readonly HeldMessage[],
  alike: readonly HeldMessage[],
  history: readonly HostMessage[],
) {
  const rest = history.slice(alike.length, -1).filter(isReply);
  if (rest.length === 0 || !alike.some(({ served }) => served)) return false;
  const served = servedAmong(held);
  if (rest.every(served) || hasDistinctiveReplies(history, served)) return false;

  // A client may stop a reply, or add its sources to it.
  const next = held.find(({ id }) => id > (alike.at(-1)?.id ?? 0));
  const [stored] = next?.served && rest[0] === history[alike.length] ? yield* store.pick(log, [next.id]) : [];
  const given = stored?.event.type === "message" ? format.read(stored.event.raw).text : "";
  return !isVersionOf(given.trim(), format.read(rest[0]?.items ?? []).text.trim());
});

/** Tells whether a reply is one of those that the engine served among these messages. */
export function servedAmong(held: readonly HeldMessage[]): (reply: HostMessage) => boolean {
  const outlines = new Set(held.flatMap((one) => (one.served ? (one.outline ?? one.digest) : [])));
  return ({ outline }) => outlines.has(outline);
}
