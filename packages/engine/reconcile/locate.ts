/** Finds where a history goes on: in the log that served its newest reply, on a branch of that log, or in a new one. */

import * as Effect from "effect/Effect";
import type { InvalidInput, StoreFailure } from "../../protocol/errors.ts";
import type { HeldMessage } from "../../protocol/events.ts";
import type { Format } from "../../providers/format.ts";
import type { Log } from "../../store/store.ts";
import { transact } from "../handle.ts";
import type { Transaction } from "../log/transaction.ts";
import type { ConversationOptions } from "../options.ts";
import { openHandle, type Workspace } from "../workspace.ts";
import { Branch, isOwnersLog, latestAt, type Origin } from "./branch.ts";
import { type Candidate, candidateOf, candidatesAmong } from "./candidates.ts";
import { textOf } from "./echoes.ts";
import { forget } from "./forget.ts";
import { areEchoed, canForget, isEchoed, isSetupEchoed } from "./forgettable.ts";
import { findInFormat1 } from "./format-1.ts";
import { type HostMessage, isReply } from "./host-message.ts";
import { type HostSetup, hasDistinctiveReplies, type Owner } from "./keys.ts";
import { newestExchange } from "./passing.ts";
import { joinsPrefill, type Removal, removalsFor } from "./removals.ts";
import { findRestated } from "./restated.ts";
import { isStranger } from "./strangers.ts";
import { findSummary, notSummarised } from "./summary.ts";
import { branchPoint, type Holding, holdingAtEnd, readTimeline } from "./timeline.ts";
import type { Session, WarmSessions } from "./warm.ts";

/** A request, as far as finding its conversation goes. */
export interface Lookup {
  readonly workspace: Workspace;
  readonly warm: WarmSessions;
  readonly owner: Owner;
  readonly format: Format;
  readonly setup: HostSetup;
  readonly history: readonly HostMessage[];
  readonly options: ConversationOptions;
  /** Whether the model has the tools to search and read. */
  readonly canReadBack: boolean;
  /** See `HostRequest`. */
  readonly servedBy?: Log | undefined;
}

/** A session, and what must be recorded in it before the history's new messages. */
export interface Start {
  readonly session: Session;
  readonly removal?: Removal;
  readonly prepare?: (tx: Transaction) => Effect.Effect<void, StoreFailure>;
  /** An unnamed history that holds replies, none of them served under this setup. */
  readonly hasNewSetup?: boolean;
  /** Takes the reply in place of `session`, with only the history's messages `from` that place on. See `passing.ts`. */
  readonly passing?: { readonly session: Session; readonly from: number };
}

const REPLIES_TRIED = 32;

/** Whether a served reply has a message after it. Two users may open alike, but hardly go on alike as well. */
const isPastOpening = (held: readonly HeldMessage[]): boolean => held.slice(0, -1).some(({ served }) => served);

const openSession = Effect.fnUntraced(function* (
  { workspace, owner, options }: Lookup,
  origin: Origin,
  held: readonly HeldMessage[] = [],
) {
  const branch = new Branch(workspace.store, owner, origin);
  const handle = yield* openHandle({ ...workspace, store: branch.store }, branch.log, options);
  return { branch, handle, held } as Session;
});

const openAt = (lookup: Lookup, log: Log, { seq, held }: Holding) =>
  Effect.flatMap(latestAt(lookup.workspace.store, { log, seq }), (point) => openSession(lookup, point, held));

/** Whether the session passes `check`, and would show the model nothing that has left the setup. */
const isClean = (
  lookup: Lookup,
  { handle, held }: Session,
  check: (tx: Transaction) => Effect.Effect<boolean, StoreFailure>,
) =>
  transact(handle, (tx) =>
    Effect.flatMap(isSetupEchoed(tx, lookup, held), (isStale) => (isStale ? Effect.succeed(false) : check(tx))),
  );

/** Goes on from the log's newest message, if the history does. */
const goOn = Effect.fnUntraced(function* (lookup: Lookup, { log, evidence, timeline }: Candidate) {
  const {
    workspace: { store },
    warm,
    format,
    history,
  } = lookup;
  const cached = warm.take(log);
  const current = cached && (yield* cached.branch.follow()) ? cached : undefined;
  const holding = current ? { seq: 0, held: current.held } : holdingAtEnd(yield* timeline);
  const held = holding.held.map(yield* findRestated({ store, log, format }, holding.held, history));
  let session = current;
  for (const removal of removalsFor(held, history)) {
    const isUnchanged = removal.removed.length + removal.changed.length === 0;
    const alike = removal.kept.slice(0, removal.changed[0]);
    const mayRemove = evidence === "sure" || (evidence === "alone" && isPastOpening(alike));
    if (!mayRemove && !isUnchanged && !joinsPrefill(removal, history)) continue;
    if (evidence === "alone" && (yield* isStranger(store, { log, held, alike }, history))) continue;
    session ??= yield* openAt(lookup, log, holding);
    session.held = held;
    const check = (tx: Transaction) => (isUnchanged ? Effect.succeed(true) : canForget(tx, lookup, held, removal));
    if (yield* isClean(lookup, session, check)) return { session, removal } satisfies Start;
  }
  if (current) warm.put(current);
  return undefined;
});

/** Branches where the log last agreed with the history. Even with no such point, `family` is the log if it is the caller's. */
const branchOff = Effect.fnUntraced(function* (lookup: Lookup, { log, evidence, ...candidate }: Candidate) {
  const {
    workspace: { store },
    format,
    history,
  } = lookup;
  const stored = yield* candidate.timeline;
  const everHeld = stored.flatMap((event) => ("messages" in event ? event.messages : []));
  const restated = yield* findRestated({ store, log, format }, everHeld, history);
  const timeline = stored.map((event) =>
    "messages" in event ? { ...event, messages: event.messages.map(restated) } : event,
  );
  const point = branchPoint(timeline, history);
  const { held } = holdingAtEnd(timeline);
  const alike = point?.held ?? [];
  const isOwn =
    evidence === "sure" ||
    (evidence === "alone" && isPastOpening(alike) && !(yield* isStranger(store, { log, held, alike }, history)));
  const session = isOwn && point ? yield* openAt(lookup, log, point) : undefined;
  // What the host kept after a summary is a copy, so the model may have remembered it before the branch starts.
  const repeatsNoneOfTail = Effect.fnUntraced(function* (tx: Transaction) {
    if (!tx.state.summary) return true;
    const tail = held
      .slice(
        point?.held.length,
        Math.max(
          0,
          held.findIndex(({ served }) => served),
        ),
      )
      .map(({ id }) => id);
    const gone = () =>
      Effect.map(store.pick(log, tail), (entries) =>
        entries.flatMap(({ event }) => (event.type === "message" ? textOf(tx, format.read(event.raw)) : [])),
      );
    return !(yield* isEchoed(tx, lookup, [], { since: 0, gone }));
  });
  return {
    family: isOwn ? log : undefined,
    session: session && (yield* isClean(lookup, session, repeatsNoneOfTail)) ? session : undefined,
  };
});

/** Goes on from a summary, on a branch of the log that holds what it stands for. `own` served the history's newest reply. */
const afterSummary = Effect.fnUntraced(function* (lookup: Lookup, own: Log | undefined) {
  const {
    workspace: { store },
    owner,
    format,
    history,
    canReadBack,
  } = lookup;
  const summary = canReadBack ? yield* findSummary(store, owner, format, history) : undefined;
  if (!summary) return undefined;
  // A transcript in one message has its results clipped, and the conversation's own log has them whole.
  const log = (summary.transcript !== undefined && own) || summary.log;
  const { held, seq } = holdingAtEnd(yield* readTimeline(store, log));
  const point = yield* latestAt(store, { log, seq });
  const session = yield* openSession(lookup, { ...point, isEnd: false });
  const transcript = log === summary.log ? undefined : summary.transcript;
  const removal = yield* transact(session.handle, (tx) => notSummarised(tx, held, history, { ...summary, transcript }));
  const ids = removal.removed.map(({ id }) => id);
  const check = (tx: Transaction) => Effect.map(areEchoed(tx, lookup, held, ids), (is) => !is);
  if (!(yield* isClean(lookup, { ...session, held }, check))) return undefined;
  const prepare = Effect.fnUntraced(function* (tx: Transaction) {
    yield* forget(tx, lookup, held, removal);
    tx.emit({ type: "dropped", spans: [{ first: 1, last: tx.state.seq }], summary: summary.digest });
  });
  return { session, prepare } satisfies Start;
});

/** Starts with no history. A named conversation takes the log of that name if that has no messages, or else joins its family. */
const startAfresh = Effect.fnUntraced(function* (lookup: Lookup, family: Log | undefined) {
  const {
    workspace: { store },
    owner: { namespace, name, format, guestIn },
  } = lookup;
  const named = name === undefined || guestIn ? undefined : yield* store.find({ namespace, id: name });
  const point = named?.format === format ? yield* latestAt(store, { log: named, seq: 0 }) : undefined;
  return { session: yield* openSession(lookup, point?.isEnd ? point : { family: family ?? named }) } satisfies Start;
});

/** Where the history goes on among this owner's logs. Failing that, the family that it belongs to, if any. */
const search = Effect.fnUntraced(function* (
  lookup: Lookup,
): Effect.fn.Return<
  { start?: Start | undefined; family?: Log | undefined; isKnown?: boolean },
  InvalidInput | StoreFailure
> {
  const {
    workspace: { store },
    owner,
    format,
    setup,
    history,
    servedBy,
  } = lookup;
  const newest =
    servedBy && !owner.guestIn && isOwnersLog(owner, servedBy)
      ? [yield* candidateOf(store, servedBy, "sure")]
      : yield* candidatesAmong(store, lookup, 1);
  const candidates = newest?.length ? newest : yield* candidatesAmong(store, lookup, REPLIES_TRIED);

  for (const candidate of candidates ?? []) {
    const start: Start | undefined = yield* goOn(lookup, candidate);
    if (start) return { start };
  }
  const { session, family } = candidates?.[0] ? yield* branchOff(lookup, candidates[0]) : {};
  if (session) return { start: { session } };

  const mayBeOld = !candidates && (!owner.guestIn || hasDistinctiveReplies(history, () => true));
  const old = mayBeOld ? yield* findInFormat1(store, owner, format, setup, history) : undefined;
  if (old) {
    const prepare: Start["prepare"] = (tx) => Effect.sync(() => tx.emit(...old.events));
    return { start: { session: yield* openSession(lookup, old.point, old.held), prepare } };
  }
  return { start: yield* afterSummary(lookup, family), family, isKnown: candidates !== undefined };
});

/** Searches as the lookup's owner, and then as each of the `others`. Gives the one to store replies as. Writes nothing. */
export const locate = Effect.fnUntraced(function* (lookup: Lookup, others: readonly Owner[]) {
  let kin: { owner: Owner; family: Log } | undefined;
  let hasNewSetup = lookup.owner.name === undefined && lookup.history.some(isReply);
  for (const owner of [lookup.owner, ...others]) {
    const { start, family, isKnown } = yield* search({ ...lookup, owner });
    if (start) return { owner, start };
    kin ??= family && { owner, family };
    hasNewSetup &&= !isKnown;
  }
  const { owner } = kin ?? lookup;
  const { session } = yield* startAfresh({ ...lookup, owner }, kin?.family);
  const from = hasNewSetup ? yield* newestExchange(lookup.workspace.store, owner, lookup.history) : undefined;
  const passing = from && {
    from,
    session: yield* openSession(lookup, { family: undefined, id: session.branch.log.id }),
  };
  const start: Start = { session, hasNewSetup, ...(passing && { passing }) };
  return { owner, start };
});
