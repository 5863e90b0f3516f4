import { expect, test } from "vitest";
import { call, calling, filler, reply, startChat, startEngine, user } from "../chat.ts";
import { mockFor } from "../mocks.ts";

const model = { call: async () => ({}) };

test.each([
  ["budgit", () => startEngine({ budgit: 1000 })],
  ["promt", () => startEngine({ texts: { promt: "" } })],
  ["maxTokens", () => startEngine({ maintenance: { ...model, limits: { maxTokens: 1 } } })],
  ["nameSpace", ({ engine }) => engine.conversation("test", { nameSpace: "other" })],
  ["tenant", ({ engine }) => engine.list({ tenant: "other" })],
  ["namespce", ({ engine }) => engine.delete("test", { namespce: "other" })],
  ["ID", async ({ engine, chat }) => engine.import(await chat.export(), { ID: "copy" })],
  ["idempotencykey", ({ chat }) => chat.append([user("Again.")], { idempotencykey: "a" })],
  ["tool", ({ chat }) => chat.request({ tool: [] })],
  ["maxTokens", ({ chat }) => chat.call(model, { maxTokens: 1 })],
  ["window", ({ chat }) => chat.search("suppliers", { window: "main" })],
])("the misspelt option %s is refused, and changes nothing", async (name, attempt) => {
  const started = await startChat();
  await expect(attempt(started)).rejects.toThrow(`Unknown option "${name}"`);
  expect(await started.chat.history()).toHaveLength(1);
});

test("a search finds the earlier messages of its own append, and not itself", async () => {
  const { chat } = await startChat();
  await chat.request();
  const searching = { ...calling(call("history_search", { query: "zeppelin" })), content: "I will look for zeppelin." };
  const { results } = await chat.append([reply("Which?"), user("The zeppelin costs 40."), searching]);
  expect(results[0].text).toContain("The zeppelin costs 40.");
  expect(results[0].text).not.toContain("I will look");
});

test.each([
  [{ op: "move", from: "/list/0", path: "/list/1" }, { list: ["b", "a"] }],
  [
    { op: "copy", from: "/list", path: "/twin" },
    { list: ["a", "b"], twin: ["a", "b"] },
  ],
  [{ op: "move", from: "/list", path: "/moved" }, { moved: ["a", "b"] }],
  [{ op: "move", from: "/list/0", path: "/list/2" }, undefined],
  [{ op: "copy", from: "/list/0", path: "/list/9" }, undefined],
  [{ op: "copy", from: "/none", path: "/twin" }, undefined],
  [{ op: "copy", path: "/twin" }, undefined],
  [{ op: "move", from: "/list", path: "/list/0" }, undefined],
  [{ op: "add", path: "/list/", value: "c" }, undefined],
  [{ op: "add", path: "/list/01", value: "c" }, undefined],
])("a patch keeps to RFC 6902: %j", async (operation, memory) => {
  const { chat, use } = await startChat();
  const patch = [{ op: "add", path: "/list", value: ["a", "b"] }, operation];
  const { code } = await use("memory_patch", { expectedWindowId: "main", patch });
  expect(code).toBe(memory ? undefined : "patch_failed");
  expect((await chat.state()).windows[0].memory).toEqual(memory ?? {});
});

test("a text that is undefined was not given, and keeps its default", async () => {
  const { chat } = await startChat({ texts: { window: undefined } });
  expect((await chat.request()).messages.at(-1).content).toContain("Window: main");
});

test("a hosted tool's credentials are sent, and are stored neither with the tools nor with a failed request", async () => {
  const mock = await mockFor({ reply: () => ({ status: 400 }) });
  const chat = await (await startEngine()).conversation("hosted", { format: "openai-responses" });
  const hosted = (token) => ({ type: "mcp", server_label: "docs", authorization: token, headers: { "x-key": token } });
  const own = { type: "function", name: "get", parameters: { type: "object", properties: { headers: {} } } };
  await chat.append([user("Hello")]);
  const reordered = (tool) => Object.fromEntries(Object.entries(tool).reverse());
  for (const tool of [hosted("first-secret"), reordered(hosted("second-secret"))]) {
    const tools = [tool, own];
    expect((await chat.request({ tools })).tools.slice(0, 2)).toEqual(tools);
    expect((await chat.request()).tools.slice(0, 2)).toEqual(tools);
  }
  await expect(chat.call({ baseUrl: mock.url, model: "mock" })).rejects.toThrow();
  expect(mock.requests[0].body.tools[0]).toEqual(hosted("second-secret"));
  expect((await chat.failures())[0].request.tools[1]).toEqual(own);
  expect(JSON.stringify(await chat.export())).not.toContain("-secret");
  expect(await chat.rewrites()).toEqual([]);
});

test("with no read tool and a budget at the limit, nothing is hidden only to save cost", async () => {
  const { chat, work } = await startChat({ tools: "none", budget: 32_000 });
  for (let step = 0; step < 80; step++) await work(filler(`step_${step}`, 700));
  const rewrites = await chat.rewrites();
  expect(rewrites.length).toBeGreaterThan(1);
  expect(Math.min(...rewrites.map(({ before }) => before))).toBeGreaterThan(32_000);
});
