import { isObject, type JsonObject } from "../../protocol/json.ts";

/** Undefined unless the text is the JSON of an object. */
export function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
