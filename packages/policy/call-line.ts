import type { Exchange } from "../core/policy.ts";
import { oneLine, sliceText } from "../core/slice.ts";
import type { Texts } from "../core/texts.ts";
import { messageId } from "../protocol/ids.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import { infoOf } from "./calls.ts";
import { meaningfulLines, type Outcome } from "./outcome.ts";

/** In UTF-16 units. */
const VERDICT_LENGTH = 200;
const LINE_LENGTH = 300;
const BODY_LENGTH = 100;
const MOST_ARGUMENTS = 12;
const DEFINITIONS_SHOWN = 6;

/** Arguments that set how the host runs a call. They are the same call after call, so they are shown when they change. */
const SETTING = /^(?:workdir|cwd|timeout\w*|yield_time_ms|max_output_tokens|duration|replace_all)$/;
const DEFINITION =
  /^(?:\s*\d+[→\t])?(?:export |pub |default |async |abstract )*(?:function|class|def|func(?: \([^)\n]*\))?|fn|type|interface|struct|enum|trait) (\w+)/gm;

/** Text from a tool stands indented under its call, so that none of it can pass for a line of the record. */
export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

export const clippedLine = (line: string): string =>
  line.length > LINE_LENGTH ? `${sliceText(line, 0, LINE_LENGTH)}…` : line;

const lineCount = (text: string): number => text.trimEnd().split("\n").length;

function valueText(value: Json, length: number): string {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const shown = text.length > length ? `${sliceText(text, 0, length)}…` : text;
  return typeof value === "string" && /\s|^$/.test(shown) ? `"${shown.replace(/\r?\n/g, "\\n")}"` : shown;
}

/** Such as `Edit path=rates.go new=(12 lines)`. No value takes more than `length`. */
export function callText({ call }: Exchange, length: number, previous: JsonObject, texts: Texts): string {
  const { args, kind } = infoOf(call);
  const named = Object.entries(args).filter(([name, value]) => !SETTING.test(name) || previous[name] !== value);
  const fields = named.slice(0, MOST_ARGUMENTS).map(([name, value]) => {
    const isBody =
      (kind === "write" || kind === "edit") &&
      typeof value === "string" &&
      value.length > BODY_LENGTH &&
      value.includes("\n");
    return `${oneLine(name, BODY_LENGTH)}=${isBody && value.length > length / 2 ? `(${texts.lineCount(lineCount(value))})` : valueText(value, length)}`;
  });
  const { files } = infoOf(call);
  const unnamed = kind === "edit" ? files.filter((file) => !fields.some((field) => field.includes(file))) : [];
  return [oneLine(call.name, BODY_LENGTH), ...unnamed, ...fields, ...(named.length > MOST_ARGUMENTS ? ["…"] : [])].join(
    " ",
  );
}

/** What follows the arrow when a result is shown whole. */
export function wholeResult(
  { result, resultId, hasMedia }: Exchange,
  { failed, verdict }: Outcome,
  texts: Texts,
): string[] {
  const lines = [...meaningfulLines(result.text), ...(hasMedia ? [`${messageId(resultId)} ${texts.media}`] : [])];
  const mark = failed ? `${texts.callFailed}: ` : "";
  const [only = texts.noOutput] = lines;
  if (lines.length <= 1) return [`${mark}${only}`];
  const heading =
    failed && verdict ? `${mark}${oneLine(verdict, VERDICT_LENGTH)}` : texts.lineCount(lineCount(result.text));
  return [`${messageId(resultId)}, ${heading}`, ...indented(lines)];
}

/** What follows the arrow when it is not: its id, its size and how it went. */
export function briefResult(
  { call, result, resultId }: Exchange,
  { failed, verdict, details }: Outcome,
  texts: Texts,
): string[] {
  const names =
    infoOf(call).kind === "read"
      ? [...new Set(Array.from(result.text.matchAll(DEFINITION), ([, name = ""]) => name))]
      : [];
  const defines =
    names.length > 0 ? `; ${texts.defines(names.slice(0, DEFINITIONS_SHOWN), names.length - DEFINITIONS_SHOWN)}` : "";
  const size = `${messageId(resultId)}, ${texts.lineCount(lineCount(result.text))}`;
  const said = verdict ? `: ${oneLine(verdict, VERDICT_LENGTH)}` : "";
  return [`${size}${failed ? `, ${texts.callFailed}` : ""}${said}${defines}`, ...indented(details.map(clippedLine))];
}
