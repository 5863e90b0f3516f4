import { describe, expect, test } from "vitest";
import { LONG } from "../../../test/long.ts";
import { NARRATIVE, scriptedAgent, TOOLS } from "../../../test/scripted-agent.ts";
import { API_NAMES } from "../../providers/formats.ts";
import { NARRATIVE_TOKENS } from "./options.ts";

const compress = { name: "compress", arguments: { expectedWindowId: "main" } };
const read = { name: "read", arguments: { path: "ledger/more.txt" } };
/** A scripted agent that asks for a checkpoint at its sixth step. */
const agentOf = (options = {}, calls = [compress]) =>
  scriptedAgent({ maintenance: "own", act: (step) => step === 6 && { calls }, ...options });

describe.each(API_NAMES)("%s", (format) => {
  test("the agent's own model writes the narrative, unseen, on its own cache, and the usage counts it", async () => {
    const agent = await agentOf({ format });
    await agent.work(5);
    const before = agent.mock.requests.length;
    const texts = [];
    const onDelta = (delta) => texts.push(delta.text);
    const { usage } = await agent.chat.call(agent.model, { tools: TOOLS[format], onDelta });

    expect(agent.mock.refusals).toEqual([]);
    expect(agent.narrations()).toHaveLength(1);
    expect(agent.narrations()[0].cachedTokens).toBeGreaterThan(agent.narrations()[0].inputTokens / 2);
    expect(agent.steps().at(-1).reading.text).toContain(NARRATIVE);
    expect(texts.join("")).not.toContain(NARRATIVE);
    expect(usage.input).toBe(agent.mock.requests.slice(before).reduce((sum, { inputTokens }) => sum + inputTokens, 0));
  });
});

test("a checkpoint asked for beside the host's own call waits for the next call, and nothing is sent between", async () => {
  const agent = await agentOf({}, [compress, read]);
  await agent.work(6);
  expect(agent.narrations()).toEqual([]);
  await agent.work(1);
  expect(agent.steps().at(-1).reading.text).toContain(NARRATIVE);
});

test("with maintenance off, no narrative is asked for", async () => {
  const agent = await agentOf({ maintenance: false });
  await agent.work(7);
  expect(agent.narrations()).toEqual([]);
});

test.each([
  ["a server's error", { status: 500 }],
  ["a refusal", { status: 400 }],
  ["throttling", { fault: "throttle" }],
  ["a cut stream", { fault: "cut", text: NARRATIVE }],
])("%s costs one try, is not read in pages, and does not fail the agent's call", async (_, failure) => {
  const agent = await agentOf({ narrate: () => failure });
  await agent.work(7);
  expect(agent.narrations()).toHaveLength(1);
  expect((await agent.chat.rewrites()).map(({ reason }) => reason)).toContain("compress");
});

test.runIf(LONG)("a silent model leaves the agent time to meet its deadline", async () => {
  const agent = await agentOf({ narrate: () => ({ fault: "stall" }) });
  await agent.work(5);
  await agent.work(1, { deadline: Date.now() + 3000 });
  expect(agent.narrations()).toHaveLength(1);
});

test("the narrative has room beyond a thinking budget", async () => {
  const body = { max_tokens: 9100, thinking: { type: "enabled", budget_tokens: 9000 } };
  const agent = await agentOf({ format: "anthropic", body });
  await agent.work(6);
  expect(agent.narrations()[0].reading.body).toMatchObject({
    thinking: body.thinking,
    max_tokens: 9000 + NARRATIVE_TOKENS * 2.5,
  });
});

test("the narrative keeps the agent's fields, but not those that shape its replies", async () => {
  const body = { temperature: 0.3, tool_choice: "required", response_format: { type: "json_object" }, stop: ["\n"] };
  const agent = await agentOf({ body });
  await agent.work(6);
  const sent = agent.narrations()[0].reading.body;
  expect(Object.keys(body).filter((name) => name in sent)).toEqual(["temperature"]);
  expect(agent.steps().at(-1).reading.body).toMatchObject(body);
});

test("a run's tree pays for its narratives", async () => {
  const act = (step) => (step === 6 ? { calls: [compress] } : step === 7 && { text: "All is well.", calls: [] });
  const agent = await agentOf({ act });
  const execute = ({ path }) => `${path} was settled by the clerk. `.repeat(60);
  const run = await agent.chat.run({ model: agent.model, tools: [{ ...TOOLS["openai-chat"][0].function, execute }] });
  const subRun = (await agent.chat.runs()).find(({ role }) => role === "maintenance");
  expect(subRun).toMatchObject({ status: "completed", parentRunId: run.runId });
  expect(run.treeTokens).toBe(run.selfTokens + subRun.selfTokens);
});
