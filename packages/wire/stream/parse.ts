import * as Result from "effect/Result";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import { checkNesting } from "../../protocol/nesting.ts";

/** Undefined unless the text is the JSON of an object, nested within the limit. */
export function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) && Result.isSuccess(checkNesting(value, "")) ? value : undefined;
  } catch {
    return undefined;
  }
}
