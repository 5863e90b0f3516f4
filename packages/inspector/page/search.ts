import type { Message } from "../inspection.ts";
import type { Model } from "./model.ts";
import { textOf } from "./text.ts";

/** What the reader typed: plain text, whose words must all occur, in any case. */
export interface Query {
  readonly words: readonly RegExp[];
  readonly phrase: RegExp;
  /** Captures the phrase or any word, for highlighting. */
  readonly any: RegExp;
  /** If it is an id, such as `#12`. */
  readonly id?: number;
}

const BEFORE = 40;
const LENGTH = 180;

export function queryOf(text: string): Query | undefined {
  const words = text.match(/\S+/g)?.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!words) return undefined;
  const phrase = words.join("\\s+");
  const id = /^\s*#(\d+)\s*$/.exec(text)?.[1];
  return {
    words: words.map((word) => new RegExp(word, "iu")),
    phrase: new RegExp(phrase, "iu"),
    any: new RegExp(`(${[phrase, ...words].join("|")})`, "iu"),
    id: id === undefined ? undefined : Number(id),
  };
}

export const matches = ({ words }: Query, text: string): boolean => words.every((word) => word.test(text));

/** The messages that match, oldest first, but with those that hold the very phrase before the rest. */
export function search(model: Model, query: Query): Message[] {
  const named = model.message.get(query.id ?? 0);
  const found = model.messages.filter((message) => message !== named && matches(query, textOf(message)));
  const exact = new Set(found.filter((message) => query.phrase.test(textOf(message))));
  return [...(named ? [named] : []), ...exact, ...found.filter((message) => !exact.has(message))];
}

/** A line from the text: around the best match, or else from its start. */
export function passageOf(text: string, query?: Query): string {
  const at = query ? (query.phrase.exec(text) ?? query.any.exec(text))?.index : 0;
  const start = Math.max(0, (at ?? 0) - BEFORE);
  const from = start > 0 ? start + text.slice(start, at).search(/\s/) + 1 : 0;
  const line = text.slice(from, from + LENGTH).replace(/\p{Cs}/gu, "");
  return `${from > 0 ? "…" : ""}${line.replace(/\s+/g, " ").trim()}${from + LENGTH < text.length ? "…" : ""}`;
}
