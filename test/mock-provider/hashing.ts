import { hash, randomBytes } from "node:crypto";

export const digest = (text: string): string => hash("sha1", text, "base64url");
export const randomId = (): string => randomBytes(10).toString("hex");

const isObject = (value: unknown): value is object => typeof value === "object" && !!value && !Array.isArray(value);
const sortKeys = (_: string, value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** A digest that ignores the order of keys. */
export const keyOf = (value: unknown): string => digest(JSON.stringify([value], sortKeys));
