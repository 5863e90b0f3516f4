import * as Effect from "effect/Effect";
import type { Handle } from "../engine/handle.ts";
import { readRecording } from "../engine/log/recording.ts";
import { ARCHIVE_VERSION, type Archive } from "../protocol/archive.ts";
import type { StoreFailure } from "../protocol/errors.ts";
import type { Event } from "../protocol/events.ts";
import { seqOf } from "../protocol/ids.ts";
import { descendantsOf } from "../runs/child-logs.ts";
import type { Address, Log, Store } from "../store/store.ts";
import { exportBranches } from "./archive-branches.ts";
import { type Copy, importArchive } from "./archive-import.ts";
import { unknownId } from "./commands.ts";

/** A reply's calls to the engine, with their effects, span no more events than this. */
const LONGEST_ROUND = 1000;

const copyOf = (store: Store, log: Log): Effect.Effect<Copy, StoreFailure> =>
  Effect.map(readRecording(store, log), (recording) => ({ id: log.id, ...recording }));

/** The child runs of `log` or its whole `family`, and theirs. Fails if a delete may have taken some meanwhile. */
const childCopies = Effect.fnUntraced(function* (store: Store, log: Log, family: readonly Log[] = [log]) {
  const children = yield* Effect.forEach(family, (member) => descendantsOf(store, member));
  yield* store.read(log, { limit: 1 });
  return yield* Effect.forEach(children.flat(), (child) => copyOf(store, child));
});

export const exportArchive = Effect.fnUntraced(function* (
  store: Store,
  log: Log,
): Effect.fn.Return<Archive & Copy, StoreFailure> {
  const family = yield* store.family(log);
  // These come first, so that none of them starts at an event that the log was given after it was read.
  const branches = yield* exportBranches(store, log, family);
  const parent = yield* copyOf(store, log);
  const children = yield* childCopies(store, log, family);
  return {
    casement: ARCHIVE_VERSION,
    namespace: log.namespace,
    ...parent,
    ...(branches.length > 0 && { branches }),
    ...(children.length > 0 && { children }),
  };
});

/** A copy of a conversation through `seq`, with its children as they stood then. Undefined if `address` is taken. */
export const forkLog = Effect.fnUntraced(function* (store: Store, log: Log, seq: number, address: Address) {
  const children = yield* childCopies(store, log);
  if (children.length === 0) return yield* store.fork(log, seq, address);
  const whole = yield* copyOf(store, log);
  const entries = whole.entries.slice(0, seq);
  const time = entries.at(-1)?.at ?? 0;
  const earlier = children.map((child) => ({
    ...child,
    entries: child.entries.slice(0, child.entries.findLastIndex(({ at }) => at <= time) + 1),
  }));
  return yield* importArchive(store, { ...whole, entries, children: earlier }, address);
});

const SETUP: readonly Event["type"][] = ["system_set", "tools_set"];

/**
 * Where a fork at this message ends: with the message, or with the engine's last answer to its calls. The first prompt
 * and tools are stored after the message that they were sent with, and belong to it.
 */
export const forkPoint = Effect.fnUntraced(function* (handle: Handle, id: string) {
  const { store, log } = handle.journal;
  const seq = seqOf(id) ?? 0;
  const [first, ...rest] = yield* store.read(log, { after: Math.max(0, seq - 1), limit: LONGEST_ROUND });
  if (first?.seq !== seq || first.event.type !== "message") yield* unknownId(handle, id);
  const hasSetup = (yield* store.read(log, { types: SETUP, through: seq, limit: 1 })).length > 0;
  let end = seq;
  for (const { seq, event } of rest) {
    if (!hasSetup && SETUP.includes(event.type)) end = seq;
    if (event.type !== "message") continue;
    if (event.origin === "host" || event.outcome?.code === "interrupted") break;
    end = seq;
  }
  return end;
});
