import type { Refusal } from "./refusal.ts";

export type Format = "openai-chat" | "openai-responses" | "anthropic" | "gemini";
export type Json = Record<string, unknown>;

export interface Call {
  id: string;
  name: string;
  /** JSON text, whatever the format. */
  arguments: string;
}

/** One message. Results always travel in a `tool` turn, and an assistant's neighbouring items make one turn. */
export interface PromptTurn {
  role: "system" | "user" | "assistant" | "tool";
  text: string;
  reasoning: string;
  calls: Call[];
  results: { callId: string; name: string; text: string }[];
}

/** Where backends differ. The rules that they share are always on. */
export interface Rules {
  /** The most input tokens. Default: no limit. */
  contextLimit?: number;
  /** Multiplies every count, to imitate another tokenizer. */
  tokenFactor?: number;
  /** Imitates that server's overflow error and its way of telling the limit (`/props`, `max_model_len`). */
  server?: "llama.cpp" | "vllm";
  /** Demands at most one system message, in front; a user message; and roles that alternate. */
  strictTemplate?: boolean;
  /** Refuses a user message straight after a tool result, as Mistral does. */
  noUserAfterTool?: boolean;
  /** Demands reasoning back, as DeepSeek does. In chat, also call ids that never repeat. */
  deepSeek?: boolean;
  /** Refuses `prompt_cache_breakpoint` on every model, as the backend for a ChatGPT login does. */
  noBreakpoints?: boolean;
  /** The most images in a request. Default: 100 in Messages, and otherwise no limit. */
  maxImages?: number;
  /** The largest body, in bytes. Default: 32 MB in Messages, and otherwise 50 MB. */
  maxBytes?: number;
  /** Messages: accepts `role: "system"` within the history, as the newest models do. */
  midHistorySystem?: boolean;
  /** Gemini: gives calls no ids, as older models do. */
  noCallIds?: boolean;
  /** Chat: accepts a request that ends in an assistant message, as local servers do. */
  prefill?: boolean;
  /** Accepts signatures and encrypted reasoning that this mock did not write, as in a recorded history. */
  foreignSignatures?: boolean;
}

/** A piece of the prompt, in the order that the model reads it. */
export interface Segment {
  /** Equal for pieces that the cache treats as equal. */
  key: string;
  text: string;
  /** Tokens beyond the text's: framing and media. */
  extra: number;
  breakpoint?: boolean;
  /** Set for OpenAI's messages, whose roles decide where the cache is looked up. */
  role?: PromptTurn["role"];
  /** Set on calls and results, since a run of either is one position when a breakpoint looks back. */
  run?: string;
}

/** What the model is given, the same in every format. */
export interface Shown {
  /** The leading system text. Later system messages are turns. */
  system: string;
  tools: string[];
  turns: PromptTurn[];
  outputLimit: number | undefined;
}

export interface Prompt extends Shown {
  segments: Segment[];
  /** Reasoning that was dropped because its prefix changed, as the API reports it. */
  voided: Json[];
  /** What reasoning written in reply to this prompt is tied to. */
  binding: { prefix: string; previous?: string };
}

export interface Usage {
  input: number;
  cached: number;
  written: number;
}

/** A reply after the output limit has been applied. */
export interface Output {
  text: string;
  reasoning: string;
  calls: Call[];
  search: boolean;
  citations?: Json[] | undefined;
  cutShort: boolean;
  failed?: boolean;
  tokens: number;
  reasoningTokens: number;
}

export interface StreamEvent {
  name?: string;
  data: Json | string;
  /** Carries a piece of the model's output. */
  delta?: boolean;
}

export interface Rendered {
  json: Json;
  events: StreamEvent[];
}

/** One wire format. */
export interface Api<Body = Json> {
  /** Throws a `Refusal` for a request that the provider would refuse. */
  read(body: Body, rules: Rules): Prompt;
  overflow(tokens: number, limit: number): Refusal;
  render(body: Body, prompt: Prompt, output: Output, usage: Usage, rules: Rules): Rendered;
  errorBody(refusal: Refusal, retryAfter?: number): Json;
  streamError(message: string, eventsSent: number): StreamEvent;
}
