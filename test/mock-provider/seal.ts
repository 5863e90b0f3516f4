import { randomId } from "./hashing.ts";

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
