import { isObject, type Json, type JsonObject } from "../protocol/json.ts";

/** What a call is for, as far as its name and its arguments tell. One that nothing is known of is an `action`. */
export type CallKind =
  "skill" | "plan" | "question" | "agent" | "read" | "search" | "write" | "edit" | "command" | "action";

/** Tried in order on a tool's name, as words in lower case. They cover the well-known agents' tools, and their like. */
const BY_NAME: readonly (readonly [CallKind, RegExp])[] = [
  ["read", /^fold read$/],
  ["write", /\b(?:create|save) file\b/],
  // Whatever else its name says, `add_to_list` or `send_status` changes the world.
  ["action", /\b(?:send|post|add|create|delete|remove|cancel|submit|publish)\b/],
  ["skill", /\b(?:skills?|playbook|runbook|guidelines|instructions|rules)\b/],
  ["plan", /\b(?:todo\w*|checklist)\b|^(?:(?:update|write|set|exit) )?plan(?: mode| exit)?$|^task tracker$/],
  [
    "question",
    /^(?:question|confirm)$|\b(?:ask\b|clarif|elicit)|\b(?:user|human) (?:input|question)|approval|from user/,
  ],
  ["agent", /\b(?:sub)?agents?$|\bdelegate|^(?:new |sub ?)?task(?: output)?$|^wait$/],
  [
    "command",
    /\b(?:bash|(?:power)?shell|terminal|command|stdin|i?python|javascript|eval\w*|browser)\b|^(?:run|exec|execute|batch)(?: tests?| code)?$/,
  ],
  ["edit", /\b(?:multi)?edit(?:or)?\b|\bpatch\b|\breplace\b/],
  ["write", /\bwrite\b/],
  ["action", /\b(?:set|update)\b/],
  ["search", /\b(?:(?:web)?(?:search|fetch)|grep|glob|find|list|ls|get|look ?up|query|status|wait|poll|sleep)\b/],
  ["read", /\b(?:read|view|cat)\b|\b(?:open|load) file\b|^open$/],
];

/** Tried in order on the names of the arguments, when the tool's own name says nothing. */
const BY_ARGUMENT: readonly (readonly [CallKind, RegExp])[] = [
  ["question", /^(?:questions?|choices)$/],
  ["agent", /^(?:task|(?:sub)?agent(?:_type)?)$/],
  ["command", /^(?:command|cmd)$/],
  ["edit", /^old_?(?:str|string|text)$/i],
  ["write", /^(?:contents?|file_text)$/],
];

const LONGEST_NAME = 200;
const PROGRESS = ["status", "state", "done", "completed"];

/** `mcp__mail__sendEmail` gives `send email`. */
const wordsOf = (name: string): string =>
  (name.split("__").at(-1) ?? "")
    .slice(0, LONGEST_NAME)
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[^A-Za-z]+/g, " ")
    .trim()
    .toLowerCase();

const isTodoList = (value: Json): boolean =>
  Array.isArray(value) &&
  value.length > 1 &&
  value.every((item: Json) => isObject(item) && PROGRESS.some((field) => field in item));

export function kindOf(name: string, args: JsonObject): CallKind {
  const words = wordsOf(name);
  const named = BY_NAME.find(([, pattern]) => pattern.test(words))?.[0];
  const values = Object.values(args);
  if ((named ?? "action") === "action" && values.length === 1 && values.every(isTodoList)) return "plan";
  const names = Object.keys(args);
  return named ?? BY_ARGUMENT.find(([, pattern]) => names.some((one) => pattern.test(one)))?.[0] ?? "action";
}
