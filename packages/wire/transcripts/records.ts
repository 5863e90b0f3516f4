import * as Result from "effect/Result";
import { printParseErrorCode, visit } from "jsonc-parser";
import { InvalidInput } from "../../protocol/errors.ts";
import { isObject, type Json, type JsonObject, objectIn } from "../../protocol/json.ts";

/** Far above any real log, and far below what overflows the stack in `JSON.stringify`. */
const MAX_NESTING = 256;

/** A value from a log, and where it stands. */
export interface Located<Value = JsonObject> {
  readonly value: Value;
  /** The file, with the line if it holds JSON Lines. */
  readonly origin: string;
  /** The JSON path from there; empty at the top. */
  readonly path: string;
}

export interface ParsedLog {
  /** The lines of JSON Lines, the elements of an array, or the one value. */
  readonly records: readonly Located<Json>[];
  readonly comments: number;
  readonly warnings: readonly string[];
}

export const placeOf = ({ origin, path }: Located<unknown>): string => (path === "" ? origin : `${origin}:${path}`);

export const faultAt = (at: Located<unknown>, problem: string): Result.Result<never, InvalidInput> =>
  Result.fail(new InvalidInput({ place: placeOf(at), problem }));

export const fieldOf = (
  { value, origin, path }: Located<Json | undefined>,
  key: string,
): Located<Json | undefined> => ({
  value: isObject(value) ? value[key] : undefined,
  origin,
  path: path === "" ? key : `${path}.${key}`,
});

/** An object inside a record. Errors name the record. */
export const within = (record: Located, key: string): Located => ({ ...record, value: objectIn(record.value[key]) });

const elementsOf = (list: readonly Json[], origin: string, path: string): Located<Json>[] =>
  list.map((value, index) => ({ value, origin, path: `${path}[${index}]` }));

/** The elements of a list, or else the value itself. */
export const spread = (record: Located<Json>): Located<Json>[] =>
  Array.isArray(record.value) ? elementsOf(record.value, record.origin, record.path) : [record];

export function requireObjects(records: readonly Located<Json>[]): Result.Result<readonly Located[], InvalidInput> {
  const stray = records.find(({ value }) => !isObject(value));
  return stray ? faultAt(stray, "expected a JSON object") : Result.succeed(records as readonly Located[]);
}

/** The objects in a list. An absent list is empty. */
export function listAt(list: Located<Json | undefined>): Result.Result<readonly Located[], InvalidInput> {
  const value = list.value ?? [];
  return Array.isArray(value)
    ? requireObjects(elementsOf(value, list.origin, list.path))
    : faultAt(list, "expected a list");
}

/** Parses one JSON value, or JSON Lines. A last line that was cut short is a warning; any other fault is an error. */
export function parseLog(saved: string, name: string): Result.Result<ParsedLog, InvalidInput> {
  const text = saved.replace(/^\uFEFF/, "");
  const whole = parseJson(text);
  return Result.flatMap(whole === undefined ? parseLines(text, name) : Result.succeed(asLog(whole, name)), (log) => {
    const deep = log.records.find(({ value }) => nestsPast(value, MAX_NESTING));
    return deep ? faultAt(deep, `JSON is nested more than ${MAX_NESTING} levels deep`) : Result.succeed(log);
  });
}

const asLog = (whole: Json, name: string): ParsedLog => ({
  records: spread({ value: whole, origin: name, path: "" }),
  comments: 0,
  warnings: [],
});

function parseLines(text: string, name: string): Result.Result<ParsedLog, InvalidInput> {
  const log = { records: [] as Located<Json>[], comments: 0, warnings: [] as string[] };
  const lines = text.trimEnd().split("\n");
  for (const [index, untrimmed] of lines.entries()) {
    const line = untrimmed.trim();
    if (line.startsWith("//")) log.comments++;
    if (line === "" || line.startsWith("//")) continue;
    const origin = `${name}:${index + 1}`;
    const value = parseJson(line);
    if (value !== undefined) log.records.push({ value, origin, path: "" });
    else if (log.records.length === 0) return syntaxFault(text, name, 1);
    else if (index < lines.length - 1 || !line.startsWith("{")) return syntaxFault(untrimmed, name, index + 1);
    else log.warnings.push(`${origin}: the last line is half written and was left out`);
  }
  return Result.succeed(log);
}

function nestsPast(value: Json, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsPast(inner, levels - 1));
}

function parseJson(text: string): Json | undefined {
  return Result.getOrUndefined(Result.try((): Json => JSON.parse(text)));
}

/** `JSON.parse` does not always say where it stopped, so a second parser finds the first fault. */
function syntaxFault(text: string, name: string, firstLine: number): Result.Result<never, InvalidInput> {
  let fault = new InvalidInput({ place: `${name}:${firstLine}`, problem: "not valid JSON" });
  const stopAtFault = (code: number, offset: number, length: number, line: number, column: number): never => {
    const cause = printParseErrorCode(code)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    const hint = text.slice(offset + length).trim() === "" ? "; it may have been cut short" : "";
    const problem = `not valid JSON: ${cause} at column ${column + 1}${hint}`;
    fault = new InvalidInput({ place: `${name}:${firstLine + line}`, problem });
    throw fault;
  };
  Result.try(() => visit(text, { onError: stopAtFault }, { disallowComments: true }));
  return Result.fail(fault);
}
