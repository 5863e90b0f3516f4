// A mark in a log says: here it holds this history.
import type { Content } from "../../protocol/content.ts";

/** Replies this long are not the same for two users by chance. */
const TELLING_LENGTH = 1000;
const RANDOM_ID = /(?![a-z]{8})[a-zA-Z\d]{8}/;

/** How far a message goes towards telling its conversation from all others, where 1 is enough. */
export function evidenceIn({ role, text, calls }: Content): number {
  if (role !== "assistant") return 0;
  return calls.some(({ id, name }) => RANDOM_ID.test(id.replace(name, ""))) ? 1 : text.length / TELLING_LENGTH;
}

/** How many messages at the start two users may have in common, such as "Hi" and a set greeting. */
export function commonLength(history: readonly { readonly evidence: number }[]): number {
  let evidence = 0;
  for (const [at, message] of history.entries()) {
    evidence += message.evidence;
    if (evidence >= 1) return at;
  }
  return history.length;
}

/**
 * Reasoning and the engine's rounds may repeat the system prompt, where a host puts what it knows of its user. While
 * a log that holds any could be another user's, its marks name the `prompt`, and only a request with that finds it.
 */
export const markOf = (prefix: string, prompt?: string): string => `history:${prefix}${prompt ? `:${prompt}` : ""}`;
