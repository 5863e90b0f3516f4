import { randomUUID } from "node:crypto";
import * as Effect from "effect/Effect";
import * as Semaphore from "effect/Semaphore";
import { StoreFailure } from "../../protocol/errors.ts";
import type { Entry } from "../../protocol/events.ts";
import type { Log, Snapshot, Span, Store } from "../../store/store.ts";
import type { Owner } from "./keys.ts";

/** A log up to a position. */
export interface Point {
  readonly log: Log;
  readonly seq: number;
}

export const branchId = (name: string): string => `${name}~${randomUUID().slice(0, 13)}`;

const freshId = ({ name }: Owner): string => (name === undefined ? randomUUID() : branchId(name));

/** Whether the log has an id that `freshId` or the name would give. A fork or an import has its source's keys, but no such id. */
export const isOwnersLog = ({ name }: Owner, { id }: Log): boolean =>
  name === undefined
    ? /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(id)
    : id.startsWith(name) && /^(~[\da-f]{8}-[\da-f]{4})?$/.test(id.slice(name.length));

/**
 * The point as late as it can be with the same history: past any folds, narratives and commands that followed it.
 * `isEnd` if nobody has taken the conversation further.
 */
export const latestAt = Effect.fnUntraced(function* (store: Store, { log, seq }: Point) {
  // Read first: the second read then sees everything up to this entry.
  const [newest] = yield* store.read(log, { after: seq, limit: 1, newestFirst: true });
  if (!newest) return { log, seq, isEnd: true };
  const [next] = yield* store.read(log, { after: seq, types: ["message", "history_extended", "dropped"], limit: 1 });
  return { log, seq: next ? next.seq - 1 : newest.seq, isEnd: !next };
});

/** Where a branch starts: at a point, or with no history. One with no history may join a `family`, or have a set `id`. */
export type Origin = (Point & { readonly isEnd: boolean }) | { readonly family: Log | undefined; readonly id?: string };

/** As a store would give them back, and so without the fields that are undefined. */
const asStored = (entries: readonly Entry[]): Entry[] => JSON.parse(JSON.stringify(entries));

let lastKey = 0;

/**
 * One line of a conversation, to which no other writer can add a message. At the end of a stored log it writes to that
 * log. Anywhere else it needs a log of its own, and keeps its events in memory until `save` makes one, so a request that
 * the upstream refuses costs the store nothing. If a rival goes on first, the commit fails, and the journal does its work
 * again on a new branch. That is all the locking there is, in one process or many.
 */
export class Branch {
  /** False between calls. Only maintenance writes then, and if a rival has gone on, it fails instead of branching. */
  isInUse = true;
  /**
   * Stands in for the stored log, which may not exist yet. Its id changes when the line branches. Its key is negative
   * and unique, since narratives in progress are looked up by key, and two branches must not share one.
   */
  readonly log: Log;
  readonly #store: Store;
  readonly #owner: Owner;
  readonly #family: Log | undefined;
  readonly #oneAtATime = Semaphore.makeUnsafe(1);
  /** The part of this line that is stored. */
  #stored: Point | undefined;
  /** The rest, while the line has no log of its own. */
  #unsaved: { entries: Entry[]; snapshot?: Snapshot | undefined } | undefined;

  constructor(store: Store, owner: Owner, origin: Origin) {
    this.#store = store;
    this.#owner = owner;
    this.#stored = "log" in origin ? origin : undefined;
    this.#family = "log" in origin ? undefined : origin.family;
    const isEnd = "log" in origin && origin.isEnd;
    this.#unsaved = isEnd ? undefined : { entries: [] };
    const firstId = "log" in origin || origin.family ? undefined : (origin.id ?? owner.name);
    const { format } = owner;
    const { namespace } = this.#stored?.log ?? this.#family ?? owner;
    const key = --lastKey;
    this.log = { namespace, id: isEnd ? origin.log.id : (firstId ?? freshId(owner)), format, key, family: key };
  }

  /** The log that it writes to, once it has one. */
  get ownLog(): Log | undefined {
    return this.#unsaved ? undefined : this.#stored?.log;
  }

  /** For the journal of `log`, which it shows this line and nothing past it. */
  get store(): Store {
    return {
      ...this.#store,
      read: (_, span) => this.#read(span),
      pick: (_, seqs) => this.#pick(seqs),
      snapshot: () => this.#snapshot(),
      commit: (_, entries, snapshot) =>
        this.#oneAtATime.withPermit(Effect.suspend(() => this.#commit(entries, snapshot))),
      // What a rival has added is searched too, but then the commit fails and the search is done again.
      search: (_, query, options) => Effect.flatMap(this.save(), (log) => this.#store.search(log, query, options)),
    };
  }

  /** Takes in what others have added to its log. False if they have gone on with the conversation. */
  follow(): Effect.Effect<boolean, StoreFailure> {
    if (!this.#stored) return Effect.succeed(false);
    return Effect.map(latestAt(this.#store, this.#stored), (latest) => {
      if (latest.isEnd && latest.seq > (this.#stored?.seq ?? 0)) this.#stored = latest;
      return latest.isEnd;
    });
  }

  /** Gives the line a log of its own, if it has none yet. */
  save(): Effect.Effect<Log, StoreFailure> {
    const save = Effect.gen({ self: this }, function* () {
      const { entries = [], snapshot } = this.#unsaved ?? {};
      const log = this.ownLog ?? (yield* this.#create(entries));
      this.#stored = { log, seq: entries.at(-1)?.seq ?? this.#stored?.seq ?? 0 };
      this.#unsaved = undefined;
      if (snapshot) yield* this.#store.commit(log, [], snapshot);
      return log;
    });
    return this.#oneAtATime.withPermit(Effect.uninterruptible(save));
  }

  #create(entries: readonly Entry[]): Effect.Effect<Log, StoreFailure> {
    return Effect.gen({ self: this }, function* () {
      const parent = this.#stored;
      // A new chat has its first message and the reply. More than that is history which another log may hold too.
      const resent =
        entries.filter(({ event }) => event.type === "history_extended" && event.messages.length > 0).length > 2;
      for (let family = this.#family; ; this.#rename()) {
        const address = { namespace: this.log.namespace, id: this.log.id };
        const log = yield* parent
          ? this.#store.branch(parent.log, parent.seq, address, entries)
          : this.#store.create(address, this.log.format, entries, { family, resent: resent || family !== undefined });
        if (log) return log;
        // Another request has just taken the conversation's name.
        family = yield* this.#store.find(address);
      }
    });
  }

  #rename(): void {
    Object.assign(this.log, { id: freshId(this.#owner) });
  }

  #commit(entries: readonly Entry[], snapshot: Snapshot | undefined): Effect.Effect<boolean, StoreFailure> {
    return Effect.gen({ self: this }, function* () {
      if (this.#unsaved) {
        const end = (this.#stored?.seq ?? 0) + this.#unsaved.entries.length;
        if (entries[0] && entries[0].seq <= end) return false;
        for (const entry of entries) this.#unsaved.entries.push(entry);
        // A host may branch at every step, and only a snapshot of where this branch starts would serve the next one.
        if (this.#unsaved.entries.length === 0) this.#unsaved.snapshot = snapshot;
        return true;
      }
      const { log, seq } = this.#stored as Point;
      if (yield* this.#store.commit(log, entries, snapshot)) {
        this.#stored = { log, seq: entries.at(-1)?.seq ?? seq };
        return true;
      }
      if (yield* this.follow()) return false;
      const message = `Conversation "${log.id}" has gone on elsewhere`;
      if (!this.isInUse) return yield* new StoreFailure({ code: "store_busy", message });
      this.#unsaved = { entries: [] };
      this.#rename();
      return false;
    });
  }

  #read(span: Span): Effect.Effect<Entry[], StoreFailure> {
    const { after = 0, through = Infinity, types, limit, newestFirst } = span;
    const { log, seq = 0 } = this.#stored ?? {};
    const unsaved = (this.#unsaved?.entries ?? [])
      .slice(Math.max(0, after - seq), Math.max(0, through - seq))
      .filter(({ event }) => types?.includes(event.type) ?? true);
    const stored =
      log && after < seq ? this.#store.read(log, { ...span, through: Math.min(through, seq) }) : Effect.succeed([]);
    const later = asStored((newestFirst ? unsaved.reverse() : unsaved).slice(0, limit));
    return Effect.map(stored, (entries: Entry[]) =>
      (newestFirst ? [...later, ...entries] : [...entries, ...later]).slice(0, limit),
    );
  }

  #pick(seqs: readonly number[]): Effect.Effect<Entry[], StoreFailure> {
    const { log, seq: end = 0 } = this.#stored ?? {};
    const later = seqs.filter((seq) => seq > end).sort((a, b) => a - b);
    const unsaved = later.flatMap((seq) => this.#unsaved?.entries[seq - end - 1] ?? []);
    const stored = log
      ? this.#store.pick(
          log,
          seqs.filter((seq) => seq <= end),
        )
      : Effect.succeed([]);
    return Effect.map(stored, (entries: Entry[]) => [...entries, ...asStored(unsaved)]);
  }

  #snapshot(): Effect.Effect<Snapshot | undefined, StoreFailure> {
    const { log, seq = 0 } = this.#stored ?? {};
    return log
      ? Effect.map(this.#store.snapshot(log), (at) => (at && at.seq <= seq ? at : undefined))
      : Effect.undefined;
  }
}
