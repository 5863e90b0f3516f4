import * as Result from "effect/Result";
import { RULE_FILE } from "../core/instructions.ts";
import { memoised } from "../core/memoised.ts";
import type { Call } from "../protocol/content.ts";
import { isObject, type Json, type JsonObject, stringIn } from "../protocol/json.ts";

/** What a call is for, as far as its name and its arguments tell. One that nothing is known of is an `action`. */
export type CallKind =
  "skill" | "plan" | "question" | "agent" | "read" | "search" | "write" | "edit" | "command" | "action";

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
}

/** Tried in order on a tool's name, as words in lower case. They cover the well-known agents' tools, and their like. */
const KINDS: readonly (readonly [CallKind, RegExp])[] = [
  ["read", /^fold read$/],
  ["skill", /\b(?:skills?|playbook|runbook|guidelines|instructions|rules)\b/],
  [
    "plan",
    /^(?!.*\b(?:add|create|complete|delete|remove)\b).*\b(?:todo\w*|checklist)\b|^(?:(?:update|write|set|exit) )?plan(?: mode| exit)?$|^task tracker$/,
  ],
  [
    "question",
    /^(?:question|confirm)$|\bask(?: (?:user|human|followup)\b|$)|\b(?:user|human) (?:input|question|approval)|\b(?:clarif|elicit)|request approval/,
  ],
  ["agent", /\b(?:sub)?agents?$|\bdelegate|^(?:new |sub ?)?task(?: output)?$/],
  [
    "command",
    /\b(?:bash|(?:power)?shell|exec\w*|terminal|command|stdin|python|javascript|eval\w*|batch|browser)\b|^run\b(?: tests?)?$/,
  ],
  ["edit", /\b(?:multi)?edit\b|\bpatch\b|\breplace\b/],
  ["write", /\bwrite\b|\bcreate file\b/],
  ["search", /\b(?:(?:web)?(?:search|fetch)|grep|glob|find|list|ls|get|look ?up|query|status)\b/],
  ["read", /\b(?:read|view|cat|open)\b/],
];

const PATH_ARGUMENT = /^(?:(?:file|notebook|absolute|target)_?)?(?:path|file|name)$/i;
const COMMAND_ARGUMENTS = ["command", "cmd", "keystrokes"];
const FILE_NAME = /[\w@+-]+(?:\.[\w-]+)*\.[A-Za-z][A-Za-z0-9]{0,5}\b(?![(/])/g;
const PATCHED_FILE = /^(?:\*\*\* \w+ File:|\+\+\+) (.+)$/gm;
const COMMAND_SCANNED = 600;
const QUOTED = /'[^']*'|"[^"]*"/g;
const LOOKS =
  /^(?:do |then )?(?:cd|cat|sed -n|head|tail|nl|rg|grep|ls|find|wc|echo|printf|pwd|sort|for|done|true|git (?:log|show|diff|status|grep))\b/;
const PRINTS_FILE = /(?:^|[;&\n]\s*|do )(?:cat|sed -n|head|nl)\s/;
const WRITES = /(?<![\d&=-])>(?!&|\s*\/dev\/null)|<<|\bsed -i|\btee\b/;

export const filesNamedIn = (text: string): string[] => [...new Set(text.match(FILE_NAME))];

const baseName = (path: string): string => path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);

/** The strings and numbers in a value, without their JSON. */
export function leavesOf(value: Json): string[] {
  if (value === null || typeof value === "boolean") return [];
  return typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [String(value)];
}

function kindByName(name: string): CallKind {
  const own = name.slice(name.lastIndexOf("__") + 1);
  const words = own
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[^A-Za-z]+/g, " ")
    .trim()
    .toLowerCase();
  return KINDS.find(([, pattern]) => pattern.test(words))?.[0] ?? "action";
}

/** A shell command that only looks at things is a read or a search like any other. */
function commandInfo(args: JsonObject): CallInfo {
  const command = COMMAND_ARGUMENTS.flatMap((name) => leavesOf(args[name] ?? null))
    .join(" ")
    .slice(0, COMMAND_SCANNED);
  const bare = command.replace(QUOTED, "''");
  const changesFiles = WRITES.test(bare);
  const steps = bare
    .split(/[;&|\n]+/)
    .map((step) => step.trim())
    .filter((step) => step.length > 1);
  const onlyLooks = !changesFiles && steps.length > 0 && steps.every((step) => LOOKS.test(step));
  const kind = onlyLooks ? (PRINTS_FILE.test(bare) ? "read" : "search") : "command";
  return { kind, args, files: filesNamedIn(command), changesFiles };
}

function read(call: Call): CallInfo {
  const parsed = Result.getOrUndefined(Result.try((): unknown => JSON.parse(call.arguments || "{}")));
  const args = isObject(parsed) ? parsed : { input: call.arguments };
  const named = kindByName(call.name);
  if (named === "command") return commandInfo(args);

  const path = Object.entries(args)
    .map(([name, value]) => (PATH_ARGUMENT.test(name) ? stringIn(value) : ""))
    .find(Boolean);
  const patched =
    named === "edit" ? [...leavesOf(args).join("\n").matchAll(PATCHED_FILE)].map(([, file = ""]) => file) : [];
  const files = [...(path ? [path] : []), ...patched].map(baseName);
  // An editor with several commands may only be viewing, and what writes no file is an action.
  const isViewing = named === "edit" && args.command === "view";
  const kind = isViewing ? "read" : (named === "edit" || named === "write") && files.length === 0 ? "action" : named;
  const isWhole = kind === "write" || (kind === "read" && Object.keys(args).length === 1);
  return {
    kind,
    args,
    files,
    path,
    changesFiles: kind === "write" || kind === "edit",
    ...(isWhole && path && { wholeFile: path }),
  };
}

const known = new WeakMap<Call, CallInfo>();

export const infoOf = (call: Call): CallInfo =>
  memoised(known, call, () => {
    const info = read(call);
    return info.kind === "read" && info.files.some((file) => RULE_FILE.test(file)) ? { ...info, kind: "skill" } : info;
  });
