/**
 * A provider may keep a reply, so that a later request can give its id in place of the history. But the provider has only
 * the view that it was sent. So the log notes that id, and gives back the history as the host would have resent it.
 */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { isWithin } from "../../core/dropped.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Entry, Event, EventOf, HeldMessage } from "../../protocol/events.ts";
import { given } from "../../protocol/given.ts";
import type { Span } from "../../protocol/items.ts";
import type { Format, Items } from "../../providers/format.ts";
import type { Log, Store } from "../../store/store.ts";
import { shortHashOf } from "../hash.ts";
import { eachPage } from "../log/reading.ts";
import { type HostMessage, hostMessage, isReply } from "./host-message.ts";
import { hasLostReasoning, reasoningOf } from "./overlay.ts";
import { holdingAtEnd, readTimeline } from "./timeline.ts";

type Message = EventOf<"message">;

/** Forks and imports have their source's events, so one id may be in several logs. */
const MOST_COPIES = 32;

const keyOf = (id: string): string => shortHashOf(["kept", id]);

/** Ties a caller to the namespace that its reply was stored in. The two differ once its token or cookie has changed. */
const callerIn = (stored: string, caller: string): string => shortHashOf([stored, caller]);

/** The ids under which the provider keeps a reply. */
export interface KeptIds {
  /** Those that the host may be given. */
  readonly ids: readonly string[];
  /** Those of all its rounds, in order. */
  readonly rounds: readonly string[];
}

/** A request whose reply the provider may keep. */
export interface Keeping {
  keptAs(): KeptIds;
  readonly previousId?: string | undefined;
  /** The caller's. */
  readonly namespace: string;
  /** How many system items open the history. */
  readonly opening: number;
}

/** The runs of replies in which the host has none of the reasoning that the log may have. */
function strippedOf(format: Format, held: readonly HeldMessage[], history: readonly HostMessage[]): Span[] {
  const spans: Span[] = [];
  let isInRun = false;
  for (const [at, sent] of history.entries()) {
    const own = held[at];
    if (!own || !isReply(sent)) continue;
    const hasNone = reasoningOf(format, sent) === "";
    if (hasLostReasoning(format, own, sent) || (hasNone && !own.served)) {
      spans.push({ first: (isInRun ? spans.pop()?.first : undefined) ?? own.id, last: own.id });
      isInRun = true;
    } else isInRun &&= hasNone;
  }
  return spans;
}

/** The events that note the ids of the reply which ends `history`. The log holds the start of that history as `held`. */
export function keptEvents(
  { keptAs, previousId, namespace, opening }: Keeping,
  { format, log, held }: { readonly format: Format; readonly log: Log; readonly held: readonly HeldMessage[] },
  history: readonly HostMessage[],
): EventOf<"reply_kept">[] {
  const { ids, rounds } = keptAs();
  if (ids.length === 0) return [];
  const stripped = strippedOf(format, held, history);
  const rest = history.slice(held.length).flatMap(({ items }) => items);
  return ids.map((id) => ({
    type: "reply_kept",
    key: keyOf(id),
    caller: callerIn(log.namespace, namespace),
    opening,
    ...given({ previousId, lastId: rounds.at(-1) === id ? undefined : rounds.at(-1) }),
    ...(rounds.length > 1 && { otherIds: rounds.filter((other) => other !== id) }),
    ...given({ stripped: stripped.length > 0 ? stripped : undefined, rest: rest.length > 0 ? rest : undefined }),
  }));
}

/** The one reply that the host was given for these rounds. A structured answer is the last round alone. */
function joinedReply(format: Format, { outline, digest }: HeldMessage, rounds: readonly Message[]): Items {
  const replies = rounds.filter(({ role }) => role === "assistant").map(({ raw }) => raw);
  const served = new Set(rounds.flatMap(({ origin, answers = [] }) => (origin === "engine" ? answers : [])));
  const items = format.join(replies, ({ id }) => served.has(id));
  const joined = Result.getOrUndefined(hostMessage(format, { items, index: 0 }));
  return joined?.outline === (outline ?? digest) ? items : (replies.at(-1) ?? []);
}

/** A request and its reply, as the host had them. */
export interface KeptExchange {
  /** It ends with the reply. */
  readonly history: Items;
  readonly reply: Items;
  /** Whether the reply is known to be all that the model wrote. */
  readonly isVerbatim: boolean;
  /** The system prompt that the host sent apart from its history. */
  readonly prompt: Items;
  /** The tools that the engine added to the host's. */
  readonly engineTools: readonly string[];
}

/** The exchange that had just ended when the log got this event. */
const exchangeAt = Effect.fnUntraced(function* (
  { store, log, format }: { readonly store: Store; readonly log: Log; readonly format: Format },
  through: number,
  { opening, stripped = [], rest = [], replyItems }: EventOf<"reply_kept">,
): Effect.fn.Return<KeptExchange, StoreFailure> {
  const { held } = holdingAtEnd((yield* readTimeline(store, log)).filter(({ seq }) => seq <= through));
  const messages = new Map<number, Message>();
  let system: Items = [];
  let engineTools: readonly string[] = [];
  const take = ({ seq, event }: Entry): void => {
    if (event.type === "system_set") system = event.raw;
    if (event.type === "tools_set") engineTools = event.offered;
    if (event.type === "message") messages.set(event.replaces ?? seq, event);
  };
  yield* eachPage(store, log, { through, types: ["message", "system_set", "tools_set"] }, (entries) =>
    entries.forEach(take),
  );

  const ids = new Set(held.map(({ id }) => id));
  function itemsOf(one: HeldMessage): Items {
    const { id, rounds } = one;
    const message = messages.get(id);
    if (!rounds || message?.replaces) return message?.raw ?? [];
    const seqs = Array.from({ length: rounds.last - rounds.first + 1 }, (_, at) => rounds.first + at);
    // A prefill is stored among the rounds, and is a message of its own.
    const own = seqs.flatMap((seq) => (seq !== id && ids.has(seq) ? [] : (messages.get(seq) ?? [])));
    return joinedReply(format, one, own);
  }
  const sent = held.map((one) =>
    isReply(one) && isWithin(stripped, one.id) ? format.withoutReasoning(itemsOf(one)) : itemsOf(one),
  );
  const history = [...system.slice(system.length - opening), ...sent.flat(), ...rest];
  const isVerbatim = rest.length === 0 && !held.at(-1)?.rounds;
  const known = { history, isVerbatim, prompt: system.slice(0, system.length - opening), engineTools };
  if (replyItems !== undefined) return { ...known, reply: rest.slice(rest.length - replyItems) };
  const last = format.group(rest).at(-1) ?? sent.at(-1) ?? [];
  return { ...known, reply: format.read(last).role === "assistant" ? last : [] };
});

/** What a store knows of a reply's id. */
export interface Kept extends Pick<EventOf<"reply_kept">, "previousId" | "failed"> {
  /** Whether this caller was given the reply. An id is no credential, so no other may be shown what the log holds. */
  readonly isOwn: boolean;
  readonly log: Log;
  /** The ids of all its rounds, in order. The provider keeps each apart. */
  readonly rounds: readonly string[];
  readonly read: Effect.Effect<KeptExchange, StoreFailure>;
  /** Makes its ids unknown from now on. Its messages stay, since later replies may go on from them. */
  readonly forget: Effect.Effect<void, StoreFailure>;
}

/** Adds events that depend on no state, and so need no journal. */
const appendTo = Effect.fnUntraced(function* (store: Store, log: Log, events: readonly Event[]) {
  for (let isDone = false; !isDone; ) {
    const [newest] = yield* store.read(log, { limit: 1, newestFirst: true });
    const [next, at] = [(newest?.seq ?? 0) + 1, yield* Clock.currentTimeMillis];
    const entries = events.map((event, nth) => ({ seq: next + nth, at, event }));
    isDone = yield* store.commit(log, entries);
  }
});

/** Undefined unless a log has a reply under this id, for any caller, and it has not been deleted. */
export const findKept = Effect.fnUntraced(function* (
  store: Store,
  format: Format,
  namespace: string,
  id: string,
): Effect.fn.Return<Kept | undefined, StoreFailure> {
  const marks = yield* store.marks({}, [keyOf(id)], MOST_COPIES);
  if (marks.some(({ entry }) => entry.event.type === "reply_deleted")) return undefined;
  const copies = marks
    .toSorted((a, b) => a.log.key - b.log.key)
    .flatMap(({ log, entry: { seq, event } }) => (event.type === "reply_kept" ? [{ log, seq, event }] : []));
  const own = copies.find(
    ({ log, event }) => log.namespace === namespace || event.caller === callerIn(log.namespace, namespace),
  );
  const found = own ?? copies[0];
  if (!found) return undefined;
  const { log, seq, event } = found;
  const { lastId, otherIds = lastId ? [lastId] : [], previousId, failed } = event;
  // The host has the id of the first round or of the last.
  const rounds = lastId ? [id, ...otherIds] : [...otherIds, id];
  const deleted = rounds.map((one): Event => ({ type: "reply_deleted", key: keyOf(one) }));
  return {
    isOwn: own !== undefined,
    log,
    rounds,
    ...given({ previousId, failed }),
    read: exchangeAt({ store, log, format }, seq, event),
    // Each copy is told, since it may outlive the original.
    forget: Effect.forEach(copies, (copy) => appendTo(store, copy.log, deleted), { discard: true }),
  };
});
