import { type Measured, PrefixCache, sizeOf } from "./cache.ts";
import { chat } from "./chat/api.ts";
import { spokenText } from "./content.ts";
import { gemini } from "./gemini/api.ts";
import { messages } from "./messages/api.ts";
import { hasBreakpoints, isClaude } from "./models.ts";
import { produce } from "./output.ts";
import { refuse } from "./refusal.ts";
import { responses } from "./responses/api.ts";
import type { ResponsesBody } from "./responses/items.ts";
import { ResponseStorage } from "./responses/storage.ts";
import type { MockReply, Reading } from "./script.ts";
import { checkSurrogates, checkWholeBody } from "./shared-rules.ts";
import type { Api, Format, Json, Prompt, Rendered, Rules, Usage } from "./types.ts";

export const APIS: Record<Format, Api<object>> = {
  "openai-chat": chat,
  "openai-responses": responses,
  anthropic: messages,
  gemini,
};

export interface ProviderOptions extends Rules {
  /** Shorter prefixes are not cached. Default 1,024. */
  cacheMinimum?: number;
}

/** A request that broke no rule. */
export interface Accepted {
  reading: Reading;
  inputTokens: number;
  voided: Json[];
  /** Reads and writes the cache, so call it once. */
  answer(reply: MockReply): Rendered & { usage: Usage; outputTokens: number };
}

/** The provider without its HTTP. */
export class Provider {
  readonly #options: ProviderOptions;
  readonly #cache: PrefixCache;
  readonly storage = new ResponseStorage();

  constructor(options: ProviderOptions = {}) {
    this.#options = options;
    this.#cache = new PrefixCache(options.tokenFactor, options.cacheMinimum);
  }

  /** Throws a `Refusal`. */
  accept(format: Format, body: Json): Accepted {
    const { whole, prompt, measured } = this.#read(format, body);
    const inputTokens = sizeOf(measured);
    this.#checkSize(format, inputTokens, prompt.outputLimit ?? 0);
    return {
      reading: readingOf(format, body, prompt),
      inputTokens,
      voided: prompt.voided,
      answer: (reply) => {
        const output = produce(reply, format, prompt.outputLimit, this.#options.tokenFactor);
        const usage = this.#cache[cacheRuleOf(format, String(body.model))](measured);
        const rendered = APIS[format].render(whole, prompt, output, usage, this.#options);
        if (format === "openai-responses") this.storage.keep(whole as ResponsesBody, rendered.json as never);
        return { ...rendered, usage, outputTokens: output.tokens };
      },
    };
  }

  #read(format: Format, body: Json): { whole: object; prompt: Prompt; measured: Measured[] } {
    try {
      checkSurrogates(body);
      checkWholeBody(format, body, this.#options);
      const whole = format === "openai-responses" ? this.storage.expand(body as never) : body;
      const prompt = APIS[format].read(whole, this.#options);
      return { whole, prompt, measured: this.#cache.measure(`${format} ${body.model}`, prompt.segments) };
    } catch (error) {
      // The readers trust the body's shape, so a wrong shape surfaces here.
      if (error instanceof TypeError) refuse("malformed", `The request body has the wrong shape: ${error.message}`);
      throw error;
    }
  }

  #checkSize(format: Format, input: number, output: number): void {
    const { contextLimit: limit = Number.POSITIVE_INFINITY, server } = this.#options;
    if (server === "vllm" && input + output > limit)
      refuse(
        "overflow",
        `This model's maximum context length is ${limit} tokens. However, you requested ${output} output tokens and your prompt contains at least ${input} input tokens.`,
      );
    if (input <= limit) return;
    if (server !== "llama.cpp") throw APIS[format].overflow(input, limit);
    refuse(
      "overflow",
      `request (${input} tokens) exceeds the available context size (${limit} tokens), try increasing it`,
      400,
      { code: 400, type: "exceed_context_size_error", n_prompt_tokens: input, n_ctx: limit },
    );
  }
}

function cacheRuleOf(format: Format, model: string): "byBreakpoints" | "byBoundaries" | "byCommonPrefix" {
  if (format === "anthropic" || (format === "openai-chat" && isClaude(model))) return "byBreakpoints";
  return hasBreakpoints(model) ? "byBoundaries" : "byCommonPrefix";
}

function readingOf(format: Format, body: Json, { system, tools, turns, outputLimit }: Prompt): Reading {
  const names = new Map<string, string>();
  for (const { calls, results } of turns) {
    for (const { id, name } of calls) names.set(id, name);
    for (const result of results) result.name = names.get(result.callId) ?? "";
  }
  const text = [system, ...turns.map(spokenText)].filter(Boolean).join("\n");
  return { format, model: String(body.model), system, tools, turns, text, outputLimit, stream: !!body.stream, body };
}
