import { hash, randomBytes } from "node:crypto";

export const digest = (text: string): string => hash("sha1", text, "base64url");
export const randomId = (): string => randomBytes(10).toString("hex");

const isObject = (value: unknown): value is object => typeof value === "object" && !!value && !Array.isArray(value);
const sortKeys = (_: string, value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** A digest that ignores the order of keys. */
export const keyOf = (value: unknown): string => digest(JSON.stringify([value], sortKeys));

/** What a signature or an encrypted reasoning item holds. It is self-contained, so checking one needs no server. */
export interface Seal {
  prefix: string;
  /** Messages: the digest of the signature before this one. */
  previous?: string;
  /** Messages: the digest of the thinking. Responses: the reasoning itself. */
  content: string;
}

const MARK = "bW9jay1zZWFs";

export const seal = (fields: Seal): string =>
  MARK + Buffer.from(JSON.stringify({ ...fields, nonce: randomId() })).toString("base64");

/** Undefined for anything that `seal` did not write. */
export function unseal(sealed: unknown): Seal | undefined {
  if (typeof sealed !== "string" || !sealed.startsWith(MARK)) return undefined;
  try {
    return JSON.parse(Buffer.from(sealed.slice(MARK.length), "base64").toString());
  } catch {
    return undefined;
  }
}
