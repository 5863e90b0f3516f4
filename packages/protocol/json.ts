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
