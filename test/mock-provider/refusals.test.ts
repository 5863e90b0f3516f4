import { describe, expect, test } from "vitest";
import { accept, respond, validate } from "./index.ts";

const user = (content = "Hi") => ({ role: "user", content });
const assistant = (content = "Yes") => ({ role: "assistant", content });
const system = { role: "system", content: "Be brief." };

/** A case is a rule, a fragment of its wording, the history, and any other fields and rules. */
function refuses(format, field, defaults, cases) {
  test.each(cases)("refuses %s: %s", (...[rule, wording, history, fields, rules]) => {
    const view = { ...defaults, [field]: history, ...fields };
    expect(validate(format, view, rules)).toMatchObject({ rule, message: expect.stringContaining(wording) });
    if (rules) expect(validate(format, view), "without the backend's own rules").toBeUndefined();
  });
}

describe("OpenAI Chat", () => {
  const tool = (name) => ({ type: "function", function: { name } });
  const call = (...ids) => ({
    role: "assistant",
    content: null,
    tool_calls: ids.map((id) => ({ id, type: "function", function: { name: "f", arguments: "{}" } })),
  });
  const result = (id, content = "ok") => ({ role: "tool", tool_call_id: id, content });
  const strict = { strictTemplate: true };
  const small = { contextLimit: 3 };

  test("accepts results in any order, under a strict template too", () => {
    const messages = [system, user(), call("a", "b"), result("b"), result("a"), assistant(), user("😀")];
    expect(validate("openai-chat", { messages }, strict)).toBeUndefined();
  });

  refuses("openai-chat", "messages", {}, [
    ["unanswered_call", "must be followed by tool messages", [user(), call("a", "b"), result("a")]],
    ["unanswered_call", "response messages: a", [user(), call("a"), user(), result("a")]],
    ["orphan_result", "preceeding message", [user(), result("a")]],
    ["orphan_result", "preceeding message", [user(), call("a"), result("a"), result("a")]],
    ["duplicate_id", "Duplicate value", [user(), call("a", "a"), result("a")]],
    [
      "duplicate_id",
      "Duplicate value",
      [user(), call("a"), result("a"), call("a"), result("a")],
      {},
      { deepSeek: true },
    ],
    ["reasoning_missing", "must be passed back", [user(), call("a"), result("a")], {}, { deepSeek: true }],
    ["id_length", "maximum length 40", [user(), call("a".repeat(41)), result("a".repeat(41))]],
    ["empty_list", "'tools': empty array", [user()], { tools: [] }],
    ["empty_list", "tool_calls': empty array", [user(), call(), user()]],
    ["empty_list", "'messages': empty array", []],
    ["empty_content", "got null", [user(), assistant(null), user()]],
    ["media_in_result", "role 'user'", [user(), call("a"), result("a", [{ type: "image_url" }])]],
    [
      "arguments_type",
      "expected a string",
      [{ ...assistant(), tool_calls: [{ id: "a", function: { arguments: {} } }] }],
    ],
    ["role", "'robot'", [{ role: "robot", content: "Hi" }]],
    ["ends_on_assistant", "Expected last role", [user(), assistant()]],
    ["tool_name", "pattern", [user()], { tools: [tool("a.b")] }],
    ["duplicate_tool", "unique", [user()], { tools: [tool("f"), tool("f")] }],
    ["tool_choice_without_tools", "only allowed", [user()], { tool_choice: "none" }],
    ["stream_options", "only allowed", [user()], { stream_options: { include_usage: true } }],
    ["lone_surrogate", "no low surrogate", [user("\ud83d")]],
    ["malformed", "wrong shape", [null]],
    ["system_position", "at the beginning", [system, system, user()], {}, strict],
    ["no_user_message", "No user query", [system, call("a"), result("a")], {}, strict],
    ["alternation", "must alternate", [user(), user()], {}, strict],
    ["alternation", "must alternate", [user(), assistant(), call("a"), result("a")], {}, strict],
    ["user_after_tool", "Unexpected role", [user(), call("a"), result("a"), user()], {}, { noUserAfterTool: true }],
    ["overflow", "maximum context length is 3", [user()], {}, small],
    ["overflow", "available context size", [user()], {}, { ...small, server: "llama.cpp" }],
    ["overflow", "99 output tokens", [user()], { max_tokens: 99 }, { contextLimit: 100, server: "vllm" }],
  ]);

  test("the limit is inclusive, and follows the token factor", () => {
    const view = { messages: [user()] };
    const { inputTokens } = accept("openai-chat", view);
    expect(validate("openai-chat", view, { contextLimit: inputTokens })).toBeUndefined();
    expect(validate("openai-chat", view, { contextLimit: inputTokens, tokenFactor: 1.1 })?.rule).toBe("overflow");
  });
});

describe("OpenAI Responses", () => {
  const write = () =>
    respond("openai-responses", { input: [user()] }, { reasoning: "Hm.", calls: [{ name: "f", id: "a" }] }).output;
  const [reasoning, reasonedCall] = write();
  const [, otherCall] = write();
  const call = (call_id) => ({ type: "function_call", call_id, name: "f", arguments: "{}" });
  const result = (call_id) => ({ type: "function_call_output", call_id, output: "ok" });
  const withReasoning = (fields) => [user(), { ...reasoning, ...fields }, reasonedCall, result("a")];

  test("accepts unknown items, and a call that lost both its id and its reasoning", () => {
    const input = [user(), { type: "from_the_future" }, { ...reasonedCall, id: undefined }, result("a")];
    expect(validate("openai-responses", { input })).toBeUndefined();
  });

  refuses("openai-responses", "input", { store: false }, [
    ["orphan_result", "No tool call found", [user(), result("a"), call("a")]],
    ["unanswered_call", "No tool output found", [user(), call("a")]],
    ["reasoning_without_call", "required following item", [user(), reasoning, user()]],
    ["reasoning_without_call", "required following item", [user(), reasoning]],
    ["reasoning_without_call", "required following item", [user(), reasoning, otherCall, result("a")]],
    ["call_without_reasoning", "required 'reasoning' item", [user(), reasonedCall, result("a")]],
    ["not_stored", "Items are not persisted", withReasoning({ encrypted_content: null })],
    ["not_stored", "not found", [{ type: "item_reference", id: "msg_1" }]],
    ["not_stored", "Previous response", [user()], { previous_response_id: "resp_1" }],
    [
      "bad_signature",
      "could not be verified",
      withReasoning({ encrypted_content: reasoning.encrypted_content.slice(0, 24) }),
    ],
    ["missing_field", "summary", withReasoning({ summary: undefined })],
    ["duplicate_id", "Duplicate item", [...withReasoning(), ...withReasoning()]],
    ["id_length", "maximum length 64", [user(), call("a".repeat(65)), result("a".repeat(65))]],
    ["part_type", "input_text", [user(), assistant([{ type: "input_text", text: "Yes" }]), user()]],
    ["role", "'tool'", [{ role: "tool", content: "ok" }]],
    ["empty_list", "'input'", []],
    ["output_limit", ">= 16", [user()], { max_output_tokens: 15 }],
    ["ends_on_assistant", "Expected last role", [user(), assistant()], {}, { strictTemplate: true }],
  ]);
});

describe("Anthropic Messages", () => {
  const text = (value, cache_control) => ({ type: "text", text: value, cache_control });
  const call = (id, input = {}) => ({ type: "tool_use", id, name: "f", input });
  const result = (id, content = "ok") => ({ type: "tool_result", tool_use_id: id, content });
  const round = (id) => [assistant([call(id)]), user([result(id)])];
  const marker = { type: "ephemeral" };
  const marked = (length) => [user(Array.from({ length }, () => text("Hi", marker)))];
  const tools = [{ name: "f", input_schema: {} }];

  test("accepts split results, an empty result, text after results and four markers", () => {
    const messages = [
      ...marked(4),
      assistant([call("a"), call("b")]),
      user([result("a", "")]),
      user([result("b"), text("Go")]),
    ];
    expect(validate("anthropic", { messages, tools })).toBeUndefined();
  });

  test("a model with mid-history system messages takes one only after a user message", () => {
    const check = (...messages) => validate("anthropic", { messages }, { midHistorySystem: true })?.rule;
    expect(check(user(), system, assistant(), user(), system)).toBeUndefined();
    expect(check(user(), system, user())).toBe("system_position");
    expect(check(user(), assistant(), system)).toBe("system_position");
  });

  refuses("anthropic", "messages", { tools }, [
    ["unanswered_call", "immediately after: b", [user(), assistant([call("a"), call("b")]), user([result("a")])]],
    ["unanswered_call", "immediately after: a", [user(), assistant([call("a")]), user([text("Go"), result("a")])]],
    ["orphan_result", "unexpected `tool_use_id`", [user([result("a")])]],
    ["duplicate_result", "single result", [user(), assistant([call("a")]), user([result("a"), result("a")])]],
    ["duplicate_id", "must be unique", [user(), ...round("a"), ...round("a")]],
    ["id_pattern", "should match pattern", [user(), ...round("functions.f:0")]],
    ["arguments_type", "valid dictionary", [user(), assistant([call("a", "{}")]), user([result("a")])]],
    ["empty_content", "must be non-empty", [user([text("")])]],
    ["empty_content", "must be non-empty", [user(), assistant([call("a")]), user([result("a", [text("")])])]],
    ["empty_content", "non-whitespace", [user(" \n")]],
    ["empty_content", "non-empty content", [user(), assistant([]), user()]],
    ["empty_list", "at least one", []],
    ["first_role", "first message", [assistant(), user()]],
    ["role", "Unexpected role", [{ role: "tool", content: "ok" }]],
    ["role", "can only be in `assistant`", [user([call("a")])]],
    ["ends_on_assistant", "prefill", [user(), assistant()]],
    ["system_position", "not supported on this model", [user(), system]],
    ["tool_blocks_without_tools", "must define `tools`", [user(), ...round("a")], { tools: undefined }],
    ["too_many_markers", "Found 5", marked(5)],
    ["too_many_markers", "Found 5", marked(3), { system: [text("Be brief.", marker)], cache_control: marker }],
    ["marker_order", "ttl='1h'", [user([text("a", marker), text("b", { ...marker, ttl: "1h" })])]],
    ["marker_on_thinking", "not permitted", [user(), assistant([{ type: "thinking", cache_control: marker }]), user()]],
    ["missing_field", "max_tokens", [user()], { max_tokens: undefined }],
    ["output_limit", "must be greater", [user()], { thinking: { type: "enabled", budget_tokens: 4096 } }],
    ["lone_surrogate", "no low surrogate", [user("\ud83d")]],
    ["overflow", "prompt is too long", [user()], {}, { contextLimit: 3 }],
  ]);
});

describe("Anthropic calls that outlast their round", () => {
  const search = assistant([{ type: "server_tool_use", id: "s", name: "web_search", input: {} }]);
  const found = assistant([{ type: "web_search_tool_result", tool_use_id: "s", content: [] }]);
  const call = assistant([{ type: "tool_use", id: "a", name: "wait", input: {} }]);
  const result = (status) => user([{ type: "tool_result", tool_use_id: "a", content: "ok", status }]);
  const tools = [{ type: "wait_20261101", name: "wait" }];

  test("continues a paused turn with its search's result", () => {
    expect(respond("anthropic", { messages: [user()] }, { search: true }).stop_reason).toBe("pause_turn");
    expect(respond("anthropic", { messages: [user(), search] }, {}).content).toEqual(found.content);
  });

  test("accepts a later result for a running call", () => {
    const messages = [user(), call, result("running"), assistant(), result()];
    expect(validate("anthropic", { messages, tools })).toBeUndefined();
  });

  refuses("anthropic", "messages", { tools }, [
    ["unanswered_call", "without a corresponding", [user(), search, user()]],
    ["orphan_result", "web_search_tool_result", [user(), found, user()]],
    ["orphan_result", "tool_result", [user(), call, result("completed"), assistant(), result()]],
    ["wait_missing", "wait_20261101", [user(), call, result("running")], { tools: [{ name: "wait" }] }],
  ]);
});
