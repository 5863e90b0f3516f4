import type { Exchange } from "../core/policy.ts";
import { oneLine, sliceText } from "../core/slice.ts";
import type { Texts } from "../core/texts.ts";
import { type Call, fullName, type ToolResult } from "../protocol/content.ts";
import { messageId } from "../protocol/ids.ts";
import type { Json } from "../protocol/json.ts";
import { infoOf } from "./calls.ts";
import { decisionIn } from "./decisions.ts";
import { type Outcome, outcomeOf } from "./outcome.ts";
import { meaningfulLines } from "./output.ts";
import { withPatchesAs } from "./patches.ts";
import { unescaped } from "./script.ts";

/** Parts a call from its outcome. The first one in an entry is always that. */
export const ARROW = " → ";

export const withoutArrow = (call: string): string => call.replaceAll(ARROW, " \\u2192 ");

/** In UTF-16 units. */
const VERDICT_LENGTH = 200;
/** The least of an outcome that a shortened entry keeps. */
export const TERSE_OUTCOME = 40;
const LINE_LENGTH = 300;
const BODY_LENGTH = 100;
const MOST_ARGUMENTS = 12;
const DEFINITIONS_SHOWN = 6;
const TITLES_SHOWN = 6;

/** Arguments that set how the host runs a command. They are the same call after call, so they are shown when they change. */
const SETTING = /^(?:workdir|cwd|timeout\w*|yield_time_ms|max_output_tokens|duration|replace_all)$/;
const DEFINITION =
  /^(?: *\d+[→\t])?(?:export |pub |default |async |abstract )*(?:function|class|def|func(?: \([^)\n]*\))?|fn|type|interface|struct|enum|trait) (\w{1,80})/gm;

/** Text from a tool stands indented under its call, so that none of it can pass for a line of the record. */
export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

export const clipped = (text: string, length = LINE_LENGTH): string =>
  text.length > length ? `${sliceText(text, 0, length)}…` : text;

function lineCount(whole: string): number {
  const text = whole.trimEnd();
  let lines = 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

function valueText(value: Json, length: number): string {
  const shown = clipped(typeof value === "string" ? value : JSON.stringify(value), length);
  return typeof value === "string" && /\s|^$/.test(shown) ? `"${shown.replace(/\r?\n/g, "\\n")}"` : shown;
}

const sizeText = (text: string, texts: Texts): string => `(${texts.lineCount(lineCount(text))})`;

/** A patch gives way to its size, or it would cut off what a script or a command does after it. */
function withoutPatches(value: Json, texts: Texts): Json {
  if (Array.isArray(value)) return value.map((inner) => withoutPatches(inner, texts));
  if (typeof value !== "string") return value;
  return withPatchesAs(value, (patch) => sizeText(patch.includes("\n") ? patch : unescaped(patch), texts));
}

/** The newest value of each argument. */
export type Settings = ReadonlyMap<string, Json>;

/** Whether a call's text may depend on the settings before it. */
export const hasSettings = (call: Call): boolean => Object.keys(infoOf(call).args).some((name) => SETTING.test(name));

/** Such as `Edit path=rates.go new=(12 lines)`. No value takes more than `length`. `previous` has the earlier settings. */
export function callText(call: Call, length: number, previous: Settings, texts: Texts): string {
  const { args, kind, files, patch } = infoOf(call);
  const isBody = (value: Json): value is string =>
    (kind === "write" || kind === "edit") &&
    typeof value === "string" &&
    value.length > Math.max(BODY_LENGTH, length / 2) &&
    value.includes("\n");
  const isNews = ([name, value]: [string, Json]): boolean =>
    kind === "action" || !SETTING.test(name) || previous.get(name) !== value;

  const named = Object.entries(args).filter(isNews);
  const fields = named.slice(0, MOST_ARGUMENTS).map(([name, value]) => {
    const brief = patch ? withoutPatches(value, texts) : value;
    const shown = isBody(brief) && !patch ? sizeText(brief, texts) : valueText(brief, length);
    return `${oneLine(name, BODY_LENGTH)}=${shown}`;
  });
  // An entry is shortened from its end, and an action's short arguments are those that tell it from the others.
  if (kind === "action") fields.sort((a, b) => Number(a.length > BODY_LENGTH) - Number(b.length > BODY_LENGTH));
  const patched = kind === "edit" || patch ? files.filter((file) => !fields.some((field) => field.includes(file))) : [];
  const more = named.length > MOST_ARGUMENTS || patched.length > MOST_ARGUMENTS ? ["…"] : [];
  const words = [oneLine(fullName(call), BODY_LENGTH), ...patched.slice(0, MOST_ARGUMENTS), ...fields, ...more];
  return withoutArrow(words.join(" "));
}

/** How a call went, to follow `lead`. A last line may be about anything, so it is called that, and comes after a cause. */
function withVerdict(lead: string, { verdict = "", cause = "", isLastLine }: Outcome, texts: Texts): string {
  const [said, why] = [oneLine(verdict, VERDICT_LENGTH), oneLine(cause, VERDICT_LENGTH)];
  const joined = (separator: string, ...parts: string[]): string => parts.filter(Boolean).join(separator);
  return isLastLine
    ? joined("; ", joined(": ", lead, why), texts.lastLine(said))
    : joined(": ", lead, joined(" | ", said, why));
}

const failedText = ({ result: { failure } }: Exchange, texts: Texts): string =>
  failure ? `${texts.callFailed} (${oneLine(failure, VERDICT_LENGTH)})` : texts.callFailed;

function titlesText({ titles = [] }: ToolResult, texts: Texts): string {
  const shown = titles
    .filter(Boolean)
    .slice(0, TITLES_SHOWN)
    .map((title) => oneLine(title, BODY_LENGTH));
  return shown.length > 0 ? texts.documents(shown, titles.length - shown.length) : "";
}

/** What follows the arrow when a result is shown whole. The first line says how it went, since it may be all that is kept. */
export function wholeResult(exchange: Exchange, texts: Texts): string[] {
  const { result, resultId, hasMedia } = exchange;
  const { failed, isDoubtful, verdict, cause, isFromFields } = outcomeOf(exchange);
  const id = messageId(resultId);
  const isDecision = decisionIn(exchange) !== undefined;
  const lines = [
    ...meaningfulLines(result.text),
    ...(hasMedia ? [`${id} ${titlesText(result, texts) || texts.media}`] : []),
  ];
  const [first = texts.noOutput, ...rest] = lines;
  const failure = failed && (!isDecision || result.failure) ? failedText(exchange, texts) : "";
  const mark = failure && `${failure}: `;
  if (rest.length === 0 && (!isFromFields || first.length <= TERSE_OUTCOME)) return [`${mark}${first}`];
  if ((isDecision && !isFromFields) || (verdict === first && !cause))
    return [`${id}, ${mark}${first}`, ...indented(rest)];

  const isTelling = verdict && (isDoubtful || isFromFields);
  const heading = isTelling
    ? withVerdict(failure, outcomeOf(exchange), texts)
    : mark + texts.lineCount(lineCount(result.text));
  return [`${id}, ${heading}`, ...indented(lines)];
}

export const isDefinition = (line: string): boolean => line.trimStart().search(DEFINITION) === 0;

function definitionsIn(text: string, texts: Texts): string {
  const names = [...new Set(Array.from(text.matchAll(DEFINITION), ([, name = ""]) => name))];
  const shown = names.slice(0, DEFINITIONS_SHOWN);
  return names.length > 0 ? `; ${texts.defines(shown, names.length - shown.length)}` : "";
}

/** What follows the arrow when it is not: its id, its size and how it went. */
export function briefResult(exchange: Exchange, texts: Texts): string[] {
  const { call, result, resultId } = exchange;
  const { failed, verdict, details } = outcomeOf(exchange);
  const lines = lineCount(result.text);
  // "1 line" would make a long JSON text seem small.
  const size = `${messageId(resultId)}, ${lines > 1 ? texts.lineCount(lines) : texts.characterCount(result.text.length)}`;
  const mark = failed ? `, ${failedText(exchange, texts)}` : "";
  const heading = verdict ? withVerdict(size + mark, outcomeOf(exchange), texts) : size + mark;
  const defines = infoOf(call).kind === "read" ? definitionsIn(result.text, texts) : "";
  const documents = result.titles ? `; ${titlesText(result, texts)}` : "";
  return [`${heading}${defines}${documents}`, ...indented(details.map((line) => clipped(line)))];
}
