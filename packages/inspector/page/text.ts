import { isObject } from "../../protocol/json.ts";
import type { Message, Part } from "../inspection.ts";
import type { Model } from "./model.ts";

export const valueText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** A call's arguments as a person would read them. Any that are no JSON object stay as they are. */
export function byField(written: string): string {
  try {
    const fields: unknown = JSON.parse(written);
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

const texts = new WeakMap<object, string>();

/** A message's text, for searching and for passages. `shown` stands in for its results. */
export function textOf(message: Message, shown?: readonly string[]): string {
  const known = texts.get(shown ?? message);
  if (known !== undefined) return known;
  const calls = message.calls.map((call) => `${call.name} ${byField(call.arguments)}`);
  const results = (shown ?? message.results.map(({ text }) => text)).map(unescaped);
  const text = [message.text, ...calls, ...results, message.reasoning].filter(Boolean).join("\n");
  texts.set(shown ?? message, text);
  return text;
}

export function shownText(model: Model, part: Part): string {
  if (part.kind !== "message") return part.text;
  const message = model.message.get(part.id);
  return message ? textOf(message, part.shown) : "";
}
