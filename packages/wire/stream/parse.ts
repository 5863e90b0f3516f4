import { isObject, type JsonObject } from "../../protocol/json.ts";
import { nestsPast } from "../../protocol/nesting.ts";

/** Undefined unless the text is the JSON of an object, nested within the limit. */
export function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) && !nestsPast(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
