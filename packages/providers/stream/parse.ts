import { parseExact } from "../../protocol/exact-json.ts";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import { nestsPast } from "../../protocol/limits.ts";

export type ParseObject = (text: string) => JsonObject | undefined;

/** Undefined unless the text is the JSON of an object, nested within the limit. */
function objectFrom(text: string, parse: (text: string) => unknown): JsonObject | undefined {
  try {
    const value = parse(text);
    return isObject(value) && !nestsPast(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export const parseObject: ParseObject = (text) => objectFrom(text, JSON.parse);

/** For JSON that is passed on, by `printExact`. */
export const parseExactObject: ParseObject = (text) => objectFrom(text, parseExact);
