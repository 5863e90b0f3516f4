import * as Result from "effect/Result";
import { RULE_FILE } from "../core/instructions.ts";
import { fieldCache, memoised } from "../core/memoised.ts";
import type { Call } from "../protocol/content.ts";
import { parseKeepingDigits } from "../protocol/exact-json.ts";
import { isObject, type Json, type JsonObject, stringIn } from "../protocol/json.ts";
import { nestsPast } from "../protocol/limits.ts";
import { type CallKind, kindOf } from "./kinds.ts";
import { patchIn, pathsPatched, withPatchesAs } from "./patches.ts";
import { readScript, type Script } from "./script.ts";
import { shellInfo } from "./shell.ts";

export interface CallInfo {
  readonly kind: CallKind;
  /** Arguments that are not a JSON object stand under `input`. */
  readonly args: JsonObject;
  /** The names of the files that it works on, without their folders. */
  readonly files: readonly string[];
  readonly path?: string;
  /** Present if it gives or replaces one file's whole text. */
  readonly wholeFile?: string;
  readonly changesFiles: boolean;
  /** A command that may restore, move or remove the files that it names. */
  readonly mayUndo?: boolean;
  /** A command that may discard or bring back the changes to any file. */
  readonly mayDiscard?: boolean;
  /** The patches that a command or a script holds. */
  readonly patch?: string;
  /** A command whose output holds the text of files, whatever else it does. */
  readonly printsFiles?: boolean;
  /** It is a shell command that sends, publishes or deploys, which no file will show later. */
  readonly actsOutside?: boolean;
  /** Such a command, from the step that does so. */
  readonly act?: string;
  /** It is a script that sets the plan, whatever else it does. */
  readonly setsPlan?: boolean;
}

const PATH_ARGUMENT = /^(?:(?:file|notebook|absolute|target)_?)?(?:path|file)$|^(?:file|notebook)_?name$/i;
const COMMAND_ARGUMENTS = ["command", "cmd", "keystrokes"];

const baseName = (path: string): string => path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);

/** The strings and numbers in a value, without their JSON. */
export function leavesOf(value: Json): string[] {
  if (value === null || typeof value === "boolean") return [];
  return typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [String(value)];
}

/** The JSON object, or list of more than numbers, that a text holds, unless it is too deep to walk. */
export function parsedJson(text: string): Json | undefined {
  if (!/^\s*(?:\{\s*["}]|\[\s*["{[])/.test(text)) return undefined;
  const parsed = Result.getOrUndefined(Result.try(() => parseKeepingDigits(text) as Json));
  return nestsPast(parsed) ? undefined : parsed;
}

export function parsedObject(text: string): JsonObject | undefined {
  const parsed = parsedJson(text);
  return isObject(parsed) ? parsed : undefined;
}

/** `["bash", "-lc", "ls"]` gives `ls`. */
const commandIn = (args: JsonObject): string =>
  COMMAND_ARGUMENTS.flatMap((name) => leavesOf(args[name] ?? null))
    .join(" ")
    .replace(/^\w*sh -l?c /, "");

/** An editor with several commands may only be viewing, and what writes no file is an action. */
function settled(kind: CallKind, args: JsonObject, files: readonly string[]): CallKind {
  if (kind !== "edit" && kind !== "write") return kind;
  if (args.command === "view") return "read";
  if (files.length === 0) return "action";
  return args.command === "create" ? "write" : kind;
}

const patchedIn = (patch: string): string[] => pathsPatched(patch).map(baseName);

/** What a command or a script does, given what it does beside its patches. */
function withPatch(info: Omit<CallInfo, "args">, patch: string): Omit<CallInfo, "args"> {
  const patched = patchedIn(patch);
  if (patched.length === 0) return info;
  return { ...info, patch, files: [...new Set([...patched, ...info.files])], changesFiles: true };
}

function commandInfo(command: string): Omit<CallInfo, "args"> {
  const rest = withPatchesAs(command, () => "");
  return withPatch(shellInfo(rest), rest.includes("apply_patch") ? patchIn(command) : "");
}

/** A script is of its tools' kind if they agree, the plan aside. Otherwise it is a command. */
function scriptInfo({ kinds, commands, text }: Script): Omit<CallInfo, "args"> {
  const [only = "plan", ...others] = kinds.filter((kind) => kind !== "plan");
  const shell = shellInfo(commands);
  const kind = others.length > 0 ? "command" : only === "command" ? shell.kind : only;
  return withPatch({ ...shell, kind }, kinds.includes("edit") || commands.includes("apply_patch") ? patchIn(text) : "");
}

function readCall(call: Call): CallInfo {
  const args = parsedObject(call.arguments || "{}") ?? { input: call.arguments };
  const named = kindOf(call.name, args);
  const script = named === "command" ? readScript(stringIn(args.input)) : undefined;
  if (script) return { ...scriptInfo(script), args, setsPlan: script.kinds.includes("plan") };
  if (named === "command") return { ...commandInfo(commandIn(args)), args };

  const path = Object.entries(args)
    .map(([name, value]) => (PATH_ARGUMENT.test(name) ? stringIn(value) : ""))
    .find(Boolean);
  const patch = named === "edit" ? leavesOf(args).join("\n") : "";
  const files = [...(path ? [baseName(path)] : []), ...patchedIn(patch)];
  const kind = settled(named, args, files);
  const isWhole = kind === "write" || (kind === "read" && Object.keys(args).length === 1);
  const changesFiles = kind === "write" || kind === "edit";
  return { kind, args, files, path, changesFiles, wholeFile: isWhole ? path : undefined };
}

const known = fieldCache<Call, CallInfo>();

/** What can be told of a call without its result. Reading a rule file counts as loading a skill. */
export const infoOf = (call: Call): CallInfo =>
  memoised(known, call, () => {
    const info = readCall(call);
    return info.kind === "read" && info.files.length > 0 && info.files.every((file) => RULE_FILE.test(file))
      ? { ...info, kind: "skill" }
      : info;
  });
