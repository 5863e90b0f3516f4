import { randomId } from "./hashing.ts";
import type { MockReply } from "./script.ts";
import { count, startWithin } from "./tokens.ts";
import type { Format, Output } from "./types.ts";

const DEFAULT_OUTPUT_LIMIT = 4096;

/** Spends the output limit on reasoning, then text, then calls, and cuts off what does not fit. */
export function produce(reply: MockReply, format: Format, limit: number | undefined, factor = 1): Output {
  const measure = (text: string): number => Math.ceil(count(text) * factor);
  const given: MockReply = reply.fault === "empty" ? {} : reply;
  const endless = reply.fault === "length" && !given.reasoning && !given.text && !given.calls;
  const room = limit ?? (endless ? DEFAULT_OUTPUT_LIMIT : Number.POSITIVE_INFINITY);
  let tokens = 0;
  let overran = false;
  const spend = (text: string): string => {
    if (overran) return "";
    const size = measure(text);
    overran = tokens + size > room;
    const written = overran ? startWithin(text, room - tokens, measure) : text;
    tokens = Math.min(room, tokens + size);
    return written;
  };

  const reasoning = spend(endless ? " think".repeat(Math.ceil(room / factor) + 1) : (given.reasoning ?? ""));
  const reasoningTokens = tokens;
  const text = spend(given.text ?? "");
  const calls = (given.calls ?? []).flatMap(({ name, arguments: values = {}, id }) => {
    if (spend(name) !== name) return [];
    const json = spend(typeof values === "string" ? values : JSON.stringify(values));
    return { id: id ?? `${format === "anthropic" ? "toolu" : "call"}_${randomId()}`, name, arguments: json };
  });
  const cutShort = overran || reply.fault === "length";
  return {
    reasoning,
    text,
    calls,
    search: !!given.search,
    citations: given.citations,
    tokens,
    reasoningTokens,
    cutShort,
    failed: reply.fault === "failed",
  };
}
