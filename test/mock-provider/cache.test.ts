import { describe, expect, test } from "vitest";
import { Provider } from "./index.ts";

const words = (word, length = 2000) => ` ${word}`.repeat(length);
const user = (content) => ({ role: "user", content });

function sender(format) {
  const provider = new Provider();
  return (body) => provider.accept(format, { model: "m", max_tokens: 99, ...body }).answer({ text: "OK" }).json.usage;
}

describe.each([
  ["openai-chat", "messages", "prompt_tokens"],
  ["openai-responses", "input", "input_tokens"],
])("the cache of %s", (format, field, total) => {
  function cachedAfter(first, second, change) {
    const send = sender(format);
    expect(send({ [field]: first.map(user) })[`${total}_details`].cached_tokens).toBe(0);
    return send({ [field]: second.map(user), ...change })[`${total}_details`].cached_tokens;
  }
  const [a, b] = [words("a"), words("b")];

  test("holds the whole of an extended request", () => expect(cachedAfter([a, b], [a, b, "More"])).toBe(4008));
  test("ends where a message was edited", () => expect(cachedAfter([a, b], [a, words("b", 500) + a])).toBe(2504));
  test("reaches into the first message", () => expect(cachedAfter([a], [`${a} more`])).toBe(2000));
  test("is lost by a change in front", () => expect(cachedAfter([a, b], ["New", a, b])).toBe(0));
  test("is lost with the model", () => expect(cachedAfter([a], [a], { model: "other" })).toBe(0));
  test("is lost with the tools", () => {
    expect(cachedAfter([a], [a], { tools: [{ type: "function", name: "f", function: { name: "f" } }] })).toBe(0);
  });
  test("skips a short prefix", () => expect(cachedAfter(["Hi"], ["Hi"])).toBe(0));
});

describe("Anthropic's cache", () => {
  const plain = (text) => ({ type: "text", text });
  const marked = (text) => ({ ...plain(text), cache_control: { type: "ephemeral" } });
  /** Tokens read, written and uncached. */
  function usageAfter(first, second, change) {
    const send = sender("anthropic");
    send({ messages: [user(first)] });
    const usage = send({ messages: [user(second)], ...change });
    return [usage.cache_read_input_tokens, usage.cache_creation_input_tokens, usage.input_tokens];
  }
  const a = words("a");

  test("reads up to the old breakpoint and writes up to the new", () => {
    expect(usageAfter([marked(a)], [plain(a), marked("b"), plain("c d")])).toEqual([2004, 5, 6]);
  });
  test("needs a breakpoint to read", () => expect(usageAfter([marked(a)], [plain(a)])).toEqual([0, 0, 2004]));
  test("takes the automatic breakpoint", () => {
    expect(usageAfter([marked(a)], [plain(a)], { cache_control: { type: "ephemeral" } })).toEqual([2004, 0, 0]);
  });
  test("holds nothing where no breakpoint was", () => {
    expect(usageAfter([plain(a), marked("b")], [marked(a), marked("c")])).toEqual([0, 2009, 0]);
  });
  test("looks back 20 positions", () => {
    const readAcross = (length) =>
      usageAfter([marked(a)], [plain(a), ...Array(length).fill(plain("b")), marked("c")])[0];
    expect([readAcross(18), readAcross(19)]).toEqual([2004, 0]);
  });
  test("loses the messages when tool_choice changes", () => {
    expect(usageAfter([marked(a)], [marked(a)], { tool_choice: { type: "none" } })).toEqual([0, 2004, 0]);
  });
  test("skips a short prefix", () => expect(usageAfter([marked("b")], [marked("b")])).toEqual([0, 0, 5]));
});
