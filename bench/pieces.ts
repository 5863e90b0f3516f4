import { isDeepStrictEqual } from "node:util";
import { messageTokens, textTokens } from "../packages/core/tokens.ts";
import type { Content } from "../packages/protocol/content.ts";
import { type JsonObject, objectsIn } from "../packages/protocol/json.ts";
import { formats } from "../packages/wire/formats.ts";

/** One message of a request, or its tools. Equal ones are the same object. */
export interface Piece {
  readonly id: number;
  readonly message: JsonObject;
  readonly tokens: number;
  /** What the message says, and the values that it passes to tools. */
  readonly said: string;
  readonly passed: string;
  /** All that a model can read in it. */
  readonly text: string;
  readonly calls: readonly string[];
  readonly answers: readonly string[];
}

const valuesIn = (value: unknown): string[] =>
  typeof value === "object" && value !== null ? Object.values(value).flatMap(valuesIn) : [String(value)];

/** A call's values as the tool receives them, free of JSON's escapes. Some tools take text that is not JSON. */
function decoded(call: Content["calls"][number]): string[] {
  try {
    return valuesIn(JSON.parse(call.arguments));
  } catch {
    return [call.arguments];
  }
}

function pieceOf(id: number, message: JsonObject): Piece {
  if (message.role === "tools") {
    const text = JSON.stringify(message.tools);
    return { id, message, tokens: textTokens(text), said: "", passed: "", text, calls: [], answers: [] };
  }
  const content = formats["openai-chat"].read([message]);
  const said = content.text + content.results.map(({ text }) => text).join("\n");
  const passed = content.calls.flatMap(decoded).join("\n");
  return {
    id,
    message,
    tokens: messageTokens(content),
    said,
    passed,
    text: [content.reasoning, said, passed].join("\n"),
    calls: content.calls.map((call) => call.id),
    answers: content.results.map((result) => result.callId),
  };
}

export const tokensIn = (pieces: readonly Piece[]): number => pieces.reduce((total, { tokens }) => total + tokens, 0);

export const shows = (view: readonly Piece[], text: string): boolean =>
  view.findLastIndex((piece) => piece.text.includes(text)) >= 0;

/** Reads and counts each distinct OpenAI chat message once. A message must not change after it is given. */
export class Pieces {
  readonly #byJson = new Map<string, Piece>();
  readonly #byObject = new WeakMap<object, Piece>();
  #lastView: readonly Piece[] = [];

  /** Comparing with a `likely` piece is much cheaper than looking a copy up. */
  of(message: JsonObject, likely?: Piece): Piece {
    if (likely?.message === message) return likely;
    const known = this.#byObject.get(message);
    if (known) return known;
    if (likely && isDeepStrictEqual(likely.message, message)) return likely;
    const json = JSON.stringify(message);
    const piece = this.#byJson.get(json) ?? pieceOf(this.#byJson.size, message);
    this.#byJson.set(json, piece);
    this.#byObject.set(message, piece);
    return piece;
  }

  /** A request in the order that a provider caches it: tools, then messages. */
  view({ messages, tools }: JsonObject): readonly Piece[] {
    const lead = objectsIn(tools).length > 0 ? [{ role: "tools", tools: objectsIn(tools) }] : [];
    const all: JsonObject[] = [...lead, ...objectsIn(messages)];
    this.#lastView = all.map((message, at) => this.of(message, this.#lastView[at]));
    return this.#lastView;
  }
}
