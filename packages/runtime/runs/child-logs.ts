import { createHash } from "node:crypto";
import * as Effect from "effect/Effect";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Address, Log, Store } from "../../store/store.ts";
import type { FormatName } from "../../wire/format.ts";
import { type Handle, transact } from "../handle.ts";
import { findOrCreate } from "../workspace.ts";

const CHILD = "run:child";
const EVERY = 2 ** 31 - 1;

/** It follows from the parent's key, so a fork or an import of the parent has no hold on the original's children. */
function addressFor({ key, namespace }: Log, runId: string): Address {
  return { namespace, id: `child-${createHash("sha256").update(`${key} ${runId}`).digest("hex").slice(0, 24)}` };
}

/** A child run's own log. The parent's names it first, so that no crash leaves one that a delete would miss. */
export const childLog = Effect.fnUntraced(function* (parent: Handle, runId: string, format: FormatName) {
  const { store, log } = parent.journal;
  yield* transact(parent, (draft) => Effect.sync(() => draft.emit({ type: "marked", mark: CHILD, data: runId })));
  return yield* findOrCreate(store, addressFor(log, runId), format);
});

/** Deletes a conversation, after those of its child runs. */
export const deleteWithChildren: (store: Store, log: Log) => Effect.Effect<void, StoreFailure> = Effect.fnUntraced(
  function* (store: Store, log: Log) {
    for (const { entry } of yield* store.marks(log, [CHILD], EVERY)) {
      const child = entry.event.type === "marked" && (yield* store.find(addressFor(log, String(entry.event.data))));
      if (child) yield* deleteWithChildren(store, child);
    }
    yield* store.delete(log);
  },
);
