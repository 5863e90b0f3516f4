import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { inOrder, startMock } from "./index.ts";

const schema = { type: "object", properties: { path: { type: "string" } } };
const openai = (mock) => new OpenAI({ baseURL: mock.url, apiKey: "key", maxRetries: 0 });
const anthropic = (mock) => new Anthropic({ baseURL: mock.origin, apiKey: "key", maxRetries: 0 });

/** Each sends a history through the official client, and gives back the reply and the messages that continue it. */
const clients = {
  async "openai-chat"(mock, messages, stream, limit, options) {
    const tools = [{ type: "function", function: { name: "read", parameters: schema } }];
    const body = { model: "m", messages, tools, max_tokens: limit };
    const { completions } = openai(mock).chat;
    const { choices, usage } = await (stream
      ? completions.stream({ ...body, stream_options: { include_usage: true } }, options).finalChatCompletion()
      : completions.create(body, options));
    const [{ message, finish_reason }] = choices;
    const results = (message.tool_calls ?? []).map(({ id }) => ({ role: "tool", tool_call_id: id, content: "data" }));
    const [input, output] = [usage.prompt_tokens, usage.completion_tokens];
    return { text: message.content ?? "", cut: finish_reason === "length", input, output, next: [message, ...results] };
  },
  async "openai-responses"(mock, input, stream, limit, options) {
    const tools = [{ type: "function", name: "read", parameters: schema }];
    const body = { model: "m", input, tools, store: false, max_output_tokens: limit };
    const { responses } = openai(mock);
    const { output, output_text, status, usage, error } = await (stream
      ? responses.stream(body, options).finalResponse()
      : responses.create(body, options));
    if (!usage) throw new Error(error?.message ?? "No terminal event");
    const results = output
      .filter(({ type }) => type === "function_call")
      .map(({ call_id }) => ({ type: "function_call_output", call_id, output: "data" }));
    const next = [...output, ...results];
    return {
      text: output_text ?? "",
      cut: status === "incomplete",
      input: usage.input_tokens,
      output: usage.output_tokens,
      next,
    };
  },
  async anthropic(mock, messages, stream, limit, options) {
    const body = { model: "m", messages, tools: [{ name: "read", input_schema: schema }], max_tokens: limit };
    const api = anthropic(mock).messages;
    const { content, stop_reason, usage } = await (stream
      ? api.stream(body, options).finalMessage()
      : api.create(body, options));
    const results = content
      .filter(({ type }) => type === "tool_use")
      .map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "data" }));
    const text = content.map((block) => block.text ?? "").join("");
    const next = [
      { role: "assistant", content },
      { role: "user", content: results },
    ];
    return { text, cut: stop_reason === "max_tokens", input: usage.input_tokens, output: usage.output_tokens, next };
  },
};

async function serve(options) {
  const mock = await startMock(options);
  onTestFinished(() => mock.close());
  return mock;
}

const hello = [{ role: "user", content: "Hello" }];
const long = "One two three four five six seven eight. ".repeat(10);

describe.each(Object.keys(clients).flatMap((format) => [true, false].map((stream) => ({ format, stream }))))(
  "the official client for $format, stream $stream",
  ({ format, stream }) => {
    const send = (mock, { history = hello, limit = 1000, ...options } = {}) =>
      clients[format](mock, history, stream, limit, options);

    test("runs a tool loop with reasoning and parallel calls", async () => {
      const calls = ["a", "文件😀".repeat(9)].map((path) => ({ name: "read", arguments: { path } }));
      const step = { reasoning: "Two files matter.", text: "Reading both of them now.", calls };
      const mock = await serve({ reply: inOrder(step, step, long) });
      const history = [...hello];
      for (let round = 0; round < 2; round++) history.push(...(await send(mock, { history })).next);
      const last = await send(mock, { history });

      const { reading, inputTokens, outputTokens, voided, hungUp } = mock.requests[2];
      expect(last).toMatchObject({ text: long, cut: false, input: inputTokens, output: outputTokens });
      expect({ voided, hungUp, tools: reading.tools }).toEqual({ voided: [], hungUp: false, tools: ["read"] });
      expect(reading.turns.map(({ role }) => role).join(" ")).toBe("user assistant tool tool assistant tool tool");
      expect(reading.turns[1].text).toBe(step.text);
      expect(reading.turns[1].calls.map((call) => JSON.parse(call.arguments))).toEqual(calls.map((c) => c.arguments));
      expect(reading.turns[2].results).toMatchObject([{ name: "read", text: "data" }]);
    });

    test("stops at the output limit", async () => {
      const reply = await send(await serve({ reply: () => long }), { limit: 18 });
      expect(reply).toMatchObject({ cut: true, output: 18, text: long.slice(0, 81) });
    });

    test("gets no text when reasoning eats the output", async () => {
      const mock = await serve({ reply: inOrder({ fault: "length" }, { reasoning: long, text: "Late." }) });
      expect(await send(mock, { limit: 20 })).toMatchObject({ cut: true, output: 20, text: "" });
      expect(await send(mock, { limit: 20 })).toMatchObject({ cut: true, output: 20, text: "" });
      expect(await send(mock)).toMatchObject({ cut: false, text: "Late." });
    });

    test("gets an empty reply with a normal stop", async () => {
      expect(await send(await serve({ reply: () => ({ fault: "empty" }) }))).toMatchObject({ cut: false, text: "" });
    });

    test("is throttled with retry-after, which is no refusal", async () => {
      const mock = await serve({ reply: () => ({ fault: "throttle", retryAfter: 7 }) });
      const error = await send(mock).catch((thrown) => thrown);
      expect([error.status, error.headers.get("retry-after"), mock.refusals]).toEqual([429, "7", []]);
    });

    test("gets a scripted status and body", async () => {
      const mock = await serve({ reply: () => ({ status: 503, body: { error: { message: "Loading model" } } }) });
      await expect(send(mock)).rejects.toThrow(/503.*Loading model/);
    });

    test("is refused past the context limit", async () => {
      const mock = await serve({ contextLimit: 50 });
      const wording = {
        "openai-chat": /maximum context length is 50/,
        "openai-responses": /exceeds the context window/,
        anthropic: /too long/,
      };
      await expect(send(mock, { history: [{ role: "user", content: long }] })).rejects.toThrow(wording[format]);
      expect(mock.refusals).toMatchObject([{ rule: "overflow", status: 400, request: { format, status: 400 } }]);
    });

    test.each(["cut", "truncate", "stream-error"])("fails on %s", async (fault) => {
      const mock = await serve({ reply: () => ({ text: long, fault }) });
      await expect(send(mock)).rejects.toThrow(fault === "stream-error" ? /server had an error/ : undefined);
      expect(mock.requests).toMatchObject([{ hungUp: false }]);
    });

    test.each([{ fault: "stall" }, { fault: "stall-in-stream" }, { trickleMs: 60_000 }])(
      "is seen to hang up on %o",
      async (fault) => {
        const mock = await serve({ reply: () => ({ text: long, ...fault }) });
        const stop = new AbortController();
        const failed = expect(send(mock, { signal: stop.signal })).rejects.toThrow();
        await vi.waitUntil(() => mock.requests.length > 0, { interval: 5, timeout: 10_000 });
        stop.abort();
        await failed;
        await vi.waitUntil(() => mock.requests[0].hungUp, { interval: 5, timeout: 10_000 });
      },
    );

    test("gets all of a trickled reply", async () => {
      expect((await send(await serve({ reply: () => ({ text: long, trickleMs: 1 }) }))).text).toBe(long);
    });
  },
);

test("a cut stream delivers its first half", async () => {
  const mock = await serve({ reply: () => ({ text: "a".repeat(64), fault: "cut" }) });
  let text = "";
  const read = async () => {
    for await (const chunk of await openai(mock).chat.completions.create({ model: "m", messages: hello, stream: true }))
      text += chunk.choices[0].delta.content;
  };
  await expect(read()).rejects.toThrow();
  expect(text).toBe("a".repeat(32));
});

test("a stored response can be continued by its id", async () => {
  const { responses } = openai(await serve({ reply: ({ text }) => `<${text}>` }));
  const { id } = await responses.create({ model: "m", input: "a" });
  expect((await responses.create({ model: "m", input: "b", previous_response_id: id })).output_text).toBe(
    "<a\n<a>\nb>",
  );
});

test("only a local server tells its context limit", async () => {
  const get = async (server, path) => (await fetch((await serve({ server, contextLimit: 99 })).origin + path)).json();
  expect((await get("llama.cpp", "/props")).default_generation_settings.n_ctx).toBe(99);
  expect((await get("vllm", "/v1/models")).data[0].max_model_len).toBe(99);
  expect((await get(undefined, "/v1/models")).data[0]).not.toHaveProperty("max_model_len");
  expect(await get(undefined, "/props")).toHaveProperty("error");
});

test("an error in the script is not swallowed", async () => {
  const mock = await startMock({ reply: () => Promise.reject(new Error("Wrong view")) });
  await expect(clients["openai-chat"](mock, hello, false)).rejects.toThrow(/500/);
  await expect(mock.close()).rejects.toThrow("Wrong view");
});
