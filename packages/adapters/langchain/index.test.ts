import { MemorySaver } from "@langchain/langgraph";
import {
  anthropicPromptCachingMiddleware,
  createAgent,
  createMiddleware,
  providerStrategy,
  ToolMessage,
  tool,
  toolStrategy,
} from "langchain";
import { toStrictJsonSchema } from "openai/lib/transform";
import { expect, it } from "vitest";
import { z } from "zod";
import { langchainModel, reads, rig, runAgent, use } from "../../../test/frameworks.ts";
import { inOrder } from "../../../test/mock-provider/index.ts";
import { fileText, logsIn } from "../../../test/proxy.ts";
import { casementMiddleware } from "./index.ts";

const tools = [tool(({ path }) => fileText(path), { name: "read", schema: z.object({ path: z.string() }) })];
const ask = (content) => ({ messages: [{ role: "user", content }] });
const enter = use("window_enter", { windowId: "audit", goal: "Audit" }, { text: "Moving." });
const APIS = ["openai-chat", "openai-responses", "anthropic"];

async function agentOn(api, script, { middleware = [], budget, ...more } = {}) {
  const rigged = await rig({ reply: inOrder(...script) }, { tools: "all", budget });
  const model = langchainModel(api, rigged.mock);
  const all = [...middleware, casementMiddleware(rigged.engine)];
  return {
    ...rigged,
    agent: createAgent({ model, tools, middleware: all, ...more }).withConfig({ recursionLimit: 99 }),
  };
}

it.each(APIS)("names the conversation after the thread, and resumes it from a checkpoint: %s", async (api) => {
  const script = [enter, ...reads(0, 1), "Done.", "Yes."];
  const { agent, mock, engine } = await agentOn(api, script, { checkpointer: new MemorySaver(), name: "auditor" });
  for (const text of ["Audit it.", "Sure?"]) await agent.invoke(ask(text), { configurable: { thread_id: "t-1" } });
  expect(mock.refusals).toEqual([]);
  expect(await engine.list()).toMatchObject([{ id: "t-1", format: "langchain" }]);
  expect((await (await engine.conversation("t-1")).state()).activeWindowId).toBe("audit");
});

it.each(APIS)("shows none of the engine's calls in a stream of protocol events: %s", async (api) => {
  // In this mode LangChain itself sends a chat reply without text as an empty list, which is refused.
  const [first, ...rest] = reads(0, 9).map((step) => ({ ...step, text: "Next." }));
  const { agent, mock, db } = await agentOn(api, [first, enter, ...rest, "Done."], { budget: 5000 });
  const events = [];
  for await (const event of await agent.streamEvents(ask("Go."), { version: "v3" })) events.push(event);
  const shown = JSON.stringify(events.filter(({ method }) => method === "messages"));
  expect(shown).toMatch(/Moving.*"name":"read"/);
  expect(shown).not.toMatch(/"name":"window_enter"|windowId/);
  expect(mock.refusals.map(({ message }) => message)).toEqual([]);
  expect(mock.requests.flatMap(({ voided }) => voided)).toEqual([]);
  expect(await logsIn(db)).toHaveLength(1);
});

it.each(APIS.slice(1))("leaves out voided reasoning in standard content blocks: %s", async (api) => {
  const rigged = await rig({ reply: inOrder(...reads(0, 10), "Done.") }, { budget: 4000 });
  await runAgent({ framework: "LangChain", api, ...rigged, extra: { outputVersion: "v1" } });
  expect(rigged.mock.requests.at(-1).reading.tools).toContain("fold_read");
  expect(rigged.mock.requests.flatMap(({ voided }) => voided)).toEqual([]);
});

it("gives a structured response after a round of the engine's", async () => {
  const responseFormat = toolStrategy({ title: "verdict", type: "object", properties: { ok: { type: "boolean" } } });
  const { agent } = await agentOn("anthropic", [enter, use("verdict", { ok: true })], { responseFormat });
  const { structuredResponse, messages } = await agent.invoke(ask("Go."));
  expect(structuredResponse).toEqual({ ok: true });
  expect(messages[1].text).toBe("Moving.");
});

it("gives Casement's tools strict schemas where LangChain marks them so, and takes the nulls that result", async () => {
  const patch = [{ op: "add", path: "/total", from: null, value: "9" }];
  const unused = { scope: null, replace: null };
  const script = [use("memory_patch", { expectedWindowId: "main", patch, ...unused }), '{"ok":true}'];
  const responseFormat = providerStrategy(z.object({ ok: z.boolean() }));
  const { agent, mock } = await agentOn("openai-chat", script, { responseFormat });
  expect((await agent.invoke(ask("Go."))).structuredResponse).toEqual({ ok: true });
  const sent = mock.requests[0].body.tools.map((one) => one.function);
  expect(sent.filter(({ strict }) => strict).length).toBeGreaterThan(10);
  for (const { parameters } of sent) expect(toStrictJsonSchema(structuredClone(parameters))).toEqual(parameters);
  expect(mock.requests[1].reading.text).toContain("Saved: total");
});

it("keeps what the model said beside its look-ups out of a structured answer", async () => {
  const responseFormat = providerStrategy(z.object({ ok: z.boolean() }));
  const { agent } = await agentOn("anthropic", [enter, '{"ok":true}'], { responseFormat });
  expect((await agent.invoke(ask("Go."))).messages.at(-1).text).toBe('{"ok":true}');
});

const markLast = createMiddleware({
  name: "MarkLast",
  wrapModelCall(request, handler) {
    const last = request.messages.at(-1);
    const content = [{ type: "text", text: last.text, cache_control: { type: "ephemeral" } }];
    const marked = last.type === "tool" ? new ToolMessage({ ...last, content }) : last;
    return handler({ ...request, messages: request.messages.with(-1, marked) });
  },
});

it.each([
  ["LangChain's middleware", anthropicPromptCachingMiddleware({ minMessagesToCache: 1 })],
  ["a marker that moves", markLast],
])("keeps the prompt cache that is asked for by %s", async (_, caching) => {
  const { agent, mock, db } = await agentOn("anthropic", [...reads(0, 7), "Done."], { middleware: [caching] });
  await agent.invoke(ask("Go."));
  const [before, last] = mock.requests.slice(-2);
  expect(last.cachedTokens).toBe(before.inputTokens);
  expect(await logsIn(db)).toHaveLength(1);
});

it("keeps a user's image through a rewrite", async () => {
  const { agent, mock } = await agentOn("openai-chat", [enter, "Done."]);
  const image = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA", detail: "low" } };
  await agent.invoke(ask([{ type: "text", text: "Look." }, image]));
  expect(mock.requests[1].body.messages.find(({ role }) => role === "user").content).toContainEqual(image);
});
