import { sum } from "../../packages/core/tokens.ts";
import type { Json, JsonObject } from "../../packages/protocol/json.ts";
import type { Driver, Message, Request, ToolCall } from "./driver.ts";

/** The host's one tool. */
export const WORK_TOOL: JsonObject = {
  type: "function",
  function: { name: "work", description: "Does the work.", parameters: { type: "object", properties: {} } },
};

export const userMessage = (content: string): Message => ({ role: "user", content });

export const toolMessage = (callId: string, content: string): Message => ({
  role: "tool",
  tool_call_id: callId,
  content,
});

export const replyMessage = (text: string | undefined, calls: readonly ToolCall[] = []): Message => ({
  role: "assistant",
  content: text ?? null,
  ...(calls.length > 0 && { tool_calls: calls }),
});

/** Arguments given as a string are sent as they are, valid or not. */
export const toolCall = (id: string, name: string, args: Json = {}): ToolCall => ({
  id,
  type: "function",
  function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
});

/** Lines `from` onwards of a text in which no line repeats. Each is about nine tokens. */
export const fillerLines = (from: number, count: number): string =>
  Array.from({ length: count }, (_, at) => `Line ${from + at} says nothing of interest.`).join("\n");

/** Every string in a value, one to a line. */
export function textIn(value: unknown): string {
  if (typeof value === "string") return value;
  return typeof value === "object" && value !== null ? Object.values(value).map(textIn).join("\n") : "";
}

export const callsIn = ({ messages }: Request): ToolCall[] => messages.flatMap((message) => message.tool_calls ?? []);

/** The least that a request can count: its texts, calls and tools, with no framing. */
export function leastTokens({ countTokens }: Driver, request: Request): number {
  const texts = request.messages.map(({ content }) => textIn(content));
  const calls = callsIn(request).map((call) => call.function.arguments);
  return sum([...texts, ...calls, textIn(request.tools)].map(countTokens));
}

/** Why no provider would take these messages, if there is a reason. */
export function pairingFault({ messages }: Request): string | undefined {
  let open = new Set<string>();
  for (const [at, { role, tool_call_id: answered = "", tool_calls: calls = [] }] of messages.entries()) {
    if (role === "tool") {
      if (!open.delete(answered)) return `messages[${at}] answers ${answered}, which is not an open call`;
    } else if (open.size > 0) {
      return `messages[${at}] comes before the result of ${[...open].join(", ")}`;
    } else {
      open = new Set(calls.map(({ id }) => id));
    }
  }
  return open.size > 0 ? `it ends without the result of ${[...open].join(", ")}` : undefined;
}

/** The first of `earlier` that `later` does not repeat in place, or -1 if it only adds to them. */
export const firstChange = (earlier: readonly unknown[], later: readonly unknown[]): number =>
  earlier.findIndex((piece, at) => JSON.stringify(piece) !== JSON.stringify(later[at]));

/** A value as a short line of evidence. */
export function brief(value: unknown, longest = 300): string {
  const json = JSON.stringify(value) ?? "nothing";
  return json.length > longest ? `${json.slice(0, longest / 2)} … ${json.slice(-longest / 2)}` : json;
}
