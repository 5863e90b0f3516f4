import type { IncomingHttpHeaders } from "node:http";
import type { Format, Json, Shown } from "./types.ts";

/** A request as a script sees it. */
export interface Reading extends Shown {
  format: Format;
  model: string;
  /** The system prompt and every turn's text, calls and results. Reasoning and tool definitions are left out. */
  text: string;
  stream: boolean;
  body: Json;
}

export interface MockReply {
  text?: string;
  reasoning?: string;
  /** Arguments given as a string are sent as they are, valid or not. */
  calls?: { name: string; arguments?: unknown; id?: string }[];
  /** Messages: starts a search on the server, whose result opens the next reply. With no calls, the turn is paused. */
  search?: boolean;
  /** Messages: the citations of the text. */
  citations?: Json[];
  /**
   * - `stall`: sends nothing, not even headers.
   * - `stall-in-stream`, `cut`, `stream-error`: sends half the reply, then goes silent, drops the socket or reports an error.
   * - `truncate`: sends half the reply, then ends the HTTP response cleanly with no terminal event.
   * - `throttle`: 429 with `retry-after`.
   * - `empty`: a normal stop with no content.
   * - `length`: a length stop. With no content given, reasoning uses the whole output limit.
   * - `failed`: Responses: the whole reply, with that status and an error.
   */
  fault?:
    | "stall"
    | "stall-in-stream"
    | "cut"
    | "stream-error"
    | "truncate"
    | "throttle"
    | "empty"
    | "length"
    | "failed";
  /** Seconds, for `throttle`. Default 1. */
  retryAfter?: number;
  /** The pause before each piece of 16 characters. */
  trickleMs?: number;
  /** Answers with this status and `body`, or with the format's error envelope when there is no body. */
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
}

interface Exchange {
  /** Counts the requests that reached the script, from 0. */
  index: number;
  headers: IncomingHttpHeaders;
  inputTokens: number;
  /** Aborts when the client hangs up or the mock closes. */
  signal: AbortSignal;
}

/** A string stands for `{ text }`. */
export type Script = (request: Reading & Exchange) => MockReply | string | Promise<MockReply | string>;

/** A script that gives these replies in order, and then the last one again. */
export const inOrder =
  (...replies: (MockReply | string)[]): Script =>
  ({ index }) =>
    replies[Math.min(index, replies.length - 1)] ?? {};
