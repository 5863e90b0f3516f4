import { memoised } from "../../core/memoised.ts";
import { parseKeepingDigits } from "../../protocol/exact-json.ts";
import { isObject } from "../../protocol/json.ts";
import type { InspectedMessage, ShownPart } from "../inspection.ts";
import type { IndexedInspection } from "./indexed.ts";

export const valueText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** A call's arguments as a person would read them. Any that are no JSON object stay as they are. */
export function byField(written: string): string {
  try {
    const fields = parseKeepingDigits(written);
    if (!isObject(fields)) return written;
    const lines = Object.entries(fields).map(([name, value]) => {
      const text = valueText(value);
      return `${name}:${text.includes("\n") ? "\n" : " "}${text}`;
    });
    return lines.join("\n") || written;
  } catch {
    return written;
  }
}

/** Many tools print JSON with all but ASCII escaped, which nobody would search for. */
const unescaped = (text: string): string =>
  text.replace(/\\u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));

const bodies = new WeakMap<object, string>();

/** Stands between the pieces of a message, so that no phrase runs from one into the next. */
const BETWEEN = " ¦ ";

/** All of a message's text but its reasoning, for searching and for passages. `shown` stands in for its results. */
export function bodyOf(message: InspectedMessage, shown?: readonly string[]): string {
  return memoised(bodies, shown ?? message, () => {
    const calls = message.calls.flatMap((call) => [call.name, byField(call.arguments)]);
    const results = (shown ?? message.results.map(({ text }) => text)).map(unescaped);
    return [message.text, ...calls, ...results, ...(message.documents ?? [])].filter(Boolean).join(BETWEEN);
  });
}

export const textOf = (message: InspectedMessage, shown?: readonly string[]): string =>
  [bodyOf(message, shown), message.reasoning].filter(Boolean).join(BETWEEN);

/** The text that a part puts before the model, less any reasoning that a rewrite has voided. */
export function shownText({ message }: IndexedInspection, part: ShownPart): string {
  if (part.kind === "message") {
    const original = message.get(part.version ?? part.id);
    return original ? (part.voided ? bodyOf : textOf)(original, part.shown) : "";
  }
  const documents = part.quotes?.flatMap(({ id, partial }) => (partial ? [] : (message.get(id)?.documents ?? [])));
  return [part.text, ...(documents ?? [])].join(BETWEEN);
}
