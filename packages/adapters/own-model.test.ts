import * as langchain from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { langchainModel, rig as quietRig, runAgent, WAYS } from "../../test/frameworks.ts";
import { combinations, picked } from "../../test/long.ts";
import { fileText } from "../../test/proxy.ts";
import { extendsView, NARRATIVE, narratingAgent } from "../../test/scripted-agent.ts";
import { NARRATIVE_TOKENS, outputFor } from "../engine/maintenance/options.ts";
import * as aiSdk from "../providers/frameworks/ai-sdk.ts";
import * as agentsSdk from "../providers/frameworks/openai-agents.ts";
import { casementMiddleware } from "./langchain/index.ts";

const rig = (mockOptions) => quietRig(mockOptions, { maintenance: undefined });
const options = { tools: "all" };
const objectOf = (reply) => (typeof reply === "string" ? { text: reply } : reply);
const narrativesTo = (mock) => mock.requests.filter(({ reading }) => extendsView(reading));

describe.each(combinations(WAYS))("$framework over $api, stream: $stream", (way) => {
  test("the agent's own model writes the narrative unseen, and the usage counts it", async () => {
    const { mock, engine } = await rig({ reply: narratingAgent() });
    const { text, input, history, events, pieces } = await runAgent({ ...way, mock, engine, options });

    expect(mock.refusals).toEqual([]);
    expect(text).toBe("Done.");
    expect(narrativesTo(mock).map(({ reading }) => reading.stream)).toEqual([way.stream]);
    expect(mock.requests.at(-1).reading.text).toContain(NARRATIVE);
    expect(JSON.stringify([history, events, pieces.join("")])).not.toContain(NARRATIVE.slice(0, 14));
    expect(input).toBe(mock.requests.reduce((sum, { inputTokens }) => sum + inputTokens, 0));
  });
});

test.each(combinations(WAYS.filter(({ stream }) => stream)))(
  "$framework over $api: a narrative whose stream is closed early is not shown",
  async (way) => {
    const text = `${NARRATIVE} It is safe to delete the ledger ${"only when the team has agreed and ".repeat(9)}it is saved.`;
    const { mock, engine } = await rig({ reply: narratingAgent(() => ({ fault: "truncate", text })) });
    expect((await runAgent({ ...way, mock, engine, options })).text).toBe("Done.");
    expect(narrativesTo(mock)).not.toEqual([]);
    expect(mock.requests.at(-1).reading.text).not.toContain(NARRATIVE.slice(0, 14));
  },
);

test.each(WAYS.filter(({ framework, api }) => api === "openai-responses" && framework !== "LangChain"))(
  "$framework, stream: $stream: the provider keeps the agent's calls, and not the narrative",
  async (way) => {
    const script = narratingAgent();
    const reply = (request) =>
      extendsView(request) ? NARRATIVE : { reasoning: "Next.", ...objectOf(script(request)) };
    const { mock, engine } = await rig({ reply });
    const extra = way.framework === "Agents SDK" ? { store: undefined } : { providerOptions: {} };
    await runAgent({ ...way, mock, engine, options, extra });
    expect([mock.requests.at(-1).reading.text.includes(NARRATIVE), mock.refusals]).toEqual([true, []]);
    const isKept = ({ response }) => mock.kept.has(response.id);
    expect(mock.requests.filter((request) => !isKept(request))).toEqual(narrativesTo(mock));
    const [{ cachedTokens, inputTokens }] = narrativesTo(mock);
    expect(cachedTokens).toBeGreaterThan(inputTokens / 2);
  },
);

test.each([
  [true, { type: "reasoning", text: "", providerOptions: { openai: { itemId: "rs_1" } } }],
  [true, { type: "tool-call", toolCallId: "ws_1", toolName: "web_search", providerExecuted: true }],
  [
    false,
    { type: "reasoning", text: "", providerOptions: { openai: { itemId: "rs_1", reasoningEncryptedContent: "x" } } },
  ],
])("AI SDK: a narrative follows the agent's `store` if a part is only on the server: %s (%#)", (relies, part) => {
  expect(aiSdk.reliesOnServer({ role: "assistant", content: [part] })).toBe(relies);
});

test("Agents SDK: a narrative follows the agent's `store` if reasoning is only an id", () => {
  const bare = { type: "reasoning", id: "rs_1", content: [] };
  expect([bare, { ...bare, providerData: { encryptedContent: "x" } }].map(agentsSdk.reliesOnServer)).toEqual([
    true,
    false,
  ]);
});

describe.each(
  picked(
    WAYS.filter(({ api }) => api === "openai-chat"),
    { framework: "AI SDK 7", stream: true },
  ),
)("$framework, stream: $stream", (way) => {
  test.each([
    ["refused", { status: 400 }],
    ["cut off", { fault: "length", text: NARRATIVE }],
  ])("a narrative that is %s does not fail the step", async (_, failure) => {
    const { mock, engine } = await rig({ reply: narratingAgent(() => failure) });
    expect((await runAgent({ ...way, mock, engine, options })).text).toBe("Done.");
    expect(narrativesTo(mock)).toHaveLength(1);
    expect(mock.requests.at(-1).reading.text).not.toContain(NARRATIVE);
  });

  test("after a tool call in place of the narrative, tools are forbidden", async () => {
    const narrate = ({ body }) => (body.tool_choice === "none" ? NARRATIVE : { calls: [{ name: "read" }] });
    const { mock, engine } = await rig({ reply: narratingAgent(narrate) });
    expect((await runAgent({ ...way, mock, engine, options })).reads).toHaveLength(5);
    expect(mock.requests.at(-1).reading.text).toContain(NARRATIVE);
  });

  test("with maintenance off, no narrative is asked for", async () => {
    const { mock, engine } = await rig({ reply: narratingAgent() });
    await runAgent({ ...way, mock, engine, options: { ...options, maintenance: false } });
    expect(narrativesTo(mock)).toEqual([]);
  });
});

test.each([
  ["AI SDK 7", { toolChoice: "required", stopSequences: ["\n\n\n"], maxOutputTokens: 500 }],
  ["Agents SDK", { providerData: { response_format: { type: "json_object" }, stop: ["\n\n\n"] }, maxTokens: 500 }],
])("%s: the narrative has room of its own, and none of the step's form of reply", async (framework, extra) => {
  const { mock, engine } = await rig({ reply: narratingAgent() });
  await runAgent({ framework, api: "openai-chat", mock, engine, options, extra }).catch(() => {});
  const [{ reading }] = narrativesTo(mock);
  expect(reading.outputLimit).toBe(outputFor(NARRATIVE_TOKENS, 0));
  expect(Object.keys(reading.body).filter((name) => /^(tool_choice|response_format|stop)$/.test(name))).toEqual([]);
});

test("LangChain: a response format is not applied to the narrative, and no event shows it", async () => {
  const { mock, engine } = await rig({ reply: narratingAgent(undefined, '{"verdict":"fine"}') });
  const read = langchain.tool(({ path }) => fileText(path), { name: "read", schema: z.object({ path: z.string() }) });
  const agent = langchain.createAgent({
    model: langchainModel("openai-chat", mock),
    tools: [read],
    responseFormat: langchain.providerStrategy(z.object({ verdict: z.string() })),
    middleware: [casementMiddleware(engine, options)],
  });
  const input = { messages: [{ role: "user", content: "Read the files." }] };
  const shown = [];
  for await (const { event, data } of agent.streamEvents(input, { version: "v2", recursionLimit: 100 })) {
    if (event === "on_chat_model_stream" || event === "on_chat_model_end") shown.push((data.chunk ?? data.output).text);
  }
  expect(narrativesTo(mock).map(({ reading }) => reading.body.response_format)).toEqual([undefined]);
  expect(mock.requests.at(-1).reading.text).toContain(NARRATIVE);
  expect(shown.join("")).toContain("fine");
  expect(shown.join("")).not.toContain(NARRATIVE);
});
