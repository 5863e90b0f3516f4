import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { refuse } from "../../core/commands/decision.ts";
import { writeMemory } from "../../core/commands/memory.ts";
import { check } from "../../protocol/check.ts";
import { MemoryKey, MemoryScope } from "../../protocol/commands.ts";
import type { EngineError } from "../../protocol/errors.ts";
import { messageId } from "../../protocol/ids.ts";
import type { Json } from "../../protocol/json.ts";
import { type Handle, transact } from "../handle.ts";
import type { Draft } from "../log/draft.ts";
import { knownWindow, orRefused } from "./commands.ts";

const Target = Schema.Struct({
  key: MemoryKey,
  scope: Schema.optional(MemoryScope),
  windowId: Schema.optional(Schema.String),
});

/** One key, in the shared memory or in a window's: by default the active one's. */
export type MemoryTarget = typeof Target.Type;

export interface MemoryVersion {
  /** From 1. */
  readonly version: number;
  /** Null where it was deleted. */
  readonly value: Json;
  /** The id of the reply whose call wrote it. Absent when the host did. */
  readonly step?: string;
  readonly at: number;
}

const onKey = <A>(
  handle: Handle,
  target: MemoryTarget,
  work: (draft: Draft, owner: string | null) => Effect.Effect<A, EngineError>,
): Effect.Effect<A, EngineError> =>
  Effect.flatMap(Effect.fromResult(check(Target, target, "target")), ({ scope, windowId }) =>
    transact(handle, (draft) => {
      const owner = scope === "shared" ? null : (windowId ?? draft.state.active);
      return Effect.flatMap(owner === null ? Effect.void : knownWindow(draft, owner), () => work(draft, owner));
    }),
  );

const versionsOf = (draft: Draft, owner: string | null, key: string) =>
  Effect.map(draft.entriesOf("memory_written"), (entries): MemoryVersion[] =>
    entries
      .flatMap(({ at, event }) => {
        if (event.type !== "memory_written" || event.owner !== owner) return [];
        const step = event.round && { step: messageId(event.round.id) };
        return event.changes.filter((change) => change.key === key).map(({ value }) => ({ value, at, ...step }));
      })
      .map((version, at) => ({ version: at + 1, ...version })),
  );

export const memoryHistory = (handle: Handle, target: MemoryTarget) =>
  onKey(handle, target, (draft, owner) => versionsOf(draft, owner, target.key));

/** Writes an earlier version's value as the newest version. */
export const restoreMemory = (handle: Handle, { version, ...target }: MemoryTarget & { readonly version: number }) =>
  onKey(handle, target, (draft, owner) =>
    Effect.flatMap(versionsOf(draft, owner, target.key), (versions) => {
      const found = versions.find((candidate) => candidate.version === version);
      const decision = found
        ? writeMemory(draft, { owner, replace: true, values: new Map([[target.key, found.value]]) }, {})
        : refuse("unknown_id", `${target.key} has ${versions.length} versions, and no version ${version}`);
      draft.emit(...decision.events);
      return Effect.asVoid(orRefused(decision));
    }),
  );

export const setLocked = (handle: Handle, target: MemoryTarget, locked: boolean) =>
  onKey(handle, target, (draft, owner) =>
    Effect.sync(() => draft.emit({ type: "memory_locked", owner, key: target.key, locked })),
  );
