import type * as Schema from "effect/Schema";

export type Json = Schema.Json;
export type JsonObject = Schema.JsonObject;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The objects in a field that may hold anything. */
export const objectsIn = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);

/** The text in a field that may hold anything. */
export const stringIn = (value: unknown): string => (typeof value === "string" ? value : "");

/** The number in a field that may hold anything. */
export const numberIn = (value: unknown): number => (typeof value === "number" && Number.isFinite(value) ? value : 0);

/** The object in a field that may hold anything. */
export const objectIn = (value: unknown): JsonObject => (isObject(value) ? value : {});

/** A shallow copy with its keys in order. Stored digests rely on this order. */
export const withSortedKeys = (object: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));

/** The value with `change` applied to each string in it. Whatever that leaves alone is shared, not copied. */
export function mapStrings<Value extends Json>(value: Value, change: (text: string) => string): Value {
  if (typeof value === "string") return change(value) as Value;
  if (typeof value !== "object" || value === null) return value;
  let result = value;
  for (const [key, child] of Object.entries(value)) {
    const changed = mapStrings(child, change);
    if (changed === child) continue;
    result = Array.isArray(result) ? Object.assign([], result, { [key]: changed }) : { ...result, [key]: changed };
  }
  return result;
}
