import * as Result from "effect/Result";
import { printParseErrorCode, visit } from "jsonc-parser";
import { InvalidInput } from "../../protocol/errors.ts";
import { isObject, type Json, type JsonObject } from "../../protocol/json.ts";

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

const elementsOf = (list: readonly Json[], origin: string, path: string): Located<Json>[] =>
  list.map((value, index) => ({ value, origin, path: `${path}[${index}]` }));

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
  if (whole === undefined) return parseLines(text, name);
  const records = Array.isArray(whole) ? elementsOf(whole, name, "") : [{ value: whole, origin: name, path: "" }];
  return Result.succeed({ records, warnings: [] });
}

function parseLines(text: string, name: string): Result.Result<ParsedLog, InvalidInput> {
  const records: Located<Json>[] = [];
  const lines = text.trimEnd().split("\n");
  for (const [index, untrimmed] of lines.entries()) {
    const line = untrimmed.trim();
    if (line === "") continue;
    const origin = `${name}:${index + 1}`;
    const value = parseJson(line);
    if (value !== undefined) records.push({ value, origin, path: "" });
    else if (records.length === 0) return syntaxFault(text, name, 1);
    else if (index < lines.length - 1 || !line.startsWith("{")) return syntaxFault(untrimmed, name, index + 1);
    else return Result.succeed({ records, warnings: [`${origin}: the last line is half written and was left out`] });
  }
  return Result.succeed({ records, warnings: [] });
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
