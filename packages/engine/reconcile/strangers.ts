/**
 * A user's own log may be lost, as after a new prompt or a prune. Their history then finds the log of another user whose
 * chat opened alike, with a greeting or a few set replies, and must not join it.
 */
import type { HeldMessage } from "../../protocol/events.ts";
import { type HostMessage, isReply } from "./host-message.ts";
import { hasDistinctiveReplies } from "./keys.ts";

/**
 * Whether a history shares only set replies with a log, and then differs from it in both replies and messages. A client
 * may rewrite or stop a reply, or edit a message, so one of those alone makes no stranger. `held` are the log's messages,
 * and `alike` those that the history starts with.
 */
export function isStranger(
  held: readonly HeldMessage[],
  alike: readonly HeldMessage[],
  history: readonly HostMessage[],
): boolean {
  const greetingAt = alike.findIndex(({ served }) => served);
  const shared = history.slice(Math.max(0, greetingAt), alike.length);
  if (hasDistinctiveReplies(shared, () => true)) return false;
  const rest = history.slice(alike.length);
  const later = held.filter(({ id }) => id > (alike.at(-1)?.id ?? 0));
  const [inLog, inHistory] = [digestsOf(later), digestsOf(rest)];
  const unknown = rest.slice(0, -1).filter((message) => isReply(message) && !inLog.has(message.digest));
  // A client that keeps no results at all has only left the log's out.
  const roles = rest.some(({ role }) => role === "tool") ? ["user", "tool"] : ["user"];
  return unknown.length > 0 && later.some(({ role, digest }) => roles.includes(role) && !inHistory.has(digest));
}

const digestsOf = (messages: readonly { readonly digest: string }[]): Set<string> =>
  new Set(messages.map(({ digest }) => digest));
