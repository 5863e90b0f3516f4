import * as Schema from "effect/Schema";
import { PositiveInt } from "./check.ts";
import { LIMITS } from "./limits.ts";

const optional = Schema.optionalKey;
const text = (longest: number) => Schema.NonEmptyString.check(Schema.isMaxLength(longest));

const WindowId = text(LIMITS.windowId).check(
  Schema.isPattern(/^[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_ ./:-]*[\p{L}\p{M}\p{N}_])?$/u, {
    expected: "letters, digits and _, with - . / : or spaces between them",
  }),
);
const guarded = { expectedWindowId: text(LIMITS.windowId) };
export const MemoryScope = Schema.Literals(["window", "shared"]);
export const MemoryKey = text(LIMITS.memoryKey);
const memoryWrite = { scope: optional(MemoryScope), replace: optional(Schema.Boolean) };

const PatchOperation = Schema.Struct({
  op: Schema.Literals(["add", "remove", "replace", "move", "copy", "test"]),
  path: Schema.String,
  from: optional(Schema.String),
  value: optional(Schema.Json),
});

/** The arguments of each of the engine's tools. */
export const COMMANDS = {
  window_enter: Schema.Struct({
    windowId: WindowId,
    goal: optional(text(LIMITS.goal)),
    handoff: optional(text(LIMITS.handoff)),
  }),
  window_complete: Schema.Struct({ ...guarded, result: text(LIMITS.result) }),
  window_read: Schema.Struct({ windowId: optional(WindowId) }),
  memory_set: Schema.Struct({ ...guarded, key: MemoryKey, value: Schema.NullOr(Schema.String), ...memoryWrite }),
  memory_patch: Schema.Struct({
    ...guarded,
    patch: Schema.Array(PatchOperation).check(Schema.isMaxLength(LIMITS.patchOperations)),
    ...memoryWrite,
  }),
  fold: Schema.Struct({
    ...guarded,
    summary: Schema.NonEmptyString,
    rounds: optional(PositiveInt),
  }),
  fold_list: Schema.Struct({}),
  fold_read: Schema.Struct({ id: text(LIMITS.readIds), cursor: optional(Schema.Natural) }),
  history_search: Schema.Struct({ query: Schema.NonEmptyString, windowId: optional(WindowId) }),
  compress: Schema.Struct(guarded),
};

export type ToolName = keyof typeof COMMANDS;
export type Arguments<Name extends ToolName> = (typeof COMMANDS)[Name]["Type"];
export type Command = { [Name in ToolName]: { readonly tool: Name } & Arguments<Name> }[ToolName];

export const TOOL_NAMES = Object.keys(COMMANDS) as ToolName[];

export const ToolMode = Schema.Literals(["all", "recall", "none"]);
export type ToolMode = typeof ToolMode.Type;

/** The host may fold any range, where a model folds the tail. */
export const HostFold = Schema.Struct({
  ...COMMANDS.fold.fields,
  from: optional(Schema.String),
  to: optional(Schema.String),
});
export type HostFold = typeof HostFold.Type;
