/** How long a turn waits for a narrative. The clock is faked under real HTTP clients, so this file is isolated. */
import { ChatOpenAI } from "@langchain/openai";
import * as langchain from "langchain";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { langchainModel, rig, runAgent, WAYS } from "../../test/frameworks.ts";
import { fileText } from "../../test/proxy.ts";
import { gate, NARRATIVE, narratingAgent } from "../../test/scripted-agent.ts";
import { casementMiddleware } from "./langchain/index.ts";

const MINUTE = 60_000;
const options = { tools: "all" };
const input = { messages: [{ role: "user", content: "Read the files." }] };
const config = { recursionLimit: 100 };

async function onFakeClock(narrate) {
  const made = await rig({ reply: narratingAgent(narrate) }, { maintenance: undefined });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  return made;
}

/** Runs an agent whose narrative is never answered, and checks when it hangs up and goes on. */
async function expectWait(minutes, run) {
  const asked = gate();
  const { mock, engine } = await onFakeClock(() => asked.release() ?? { fault: "stall" });
  const running = run({ mock, engine });
  await asked.opened;
  const narrative = mock.requests.at(-1);
  expect(narrative.reading.stream).toBe(minutes === 2);
  await vi.advanceTimersByTimeAsync((minutes - 0.5) * MINUTE);
  expect([narrative.hungUp, mock.requests.at(-1) === narrative]).toEqual([false, true]);
  await vi.advanceTimersByTimeAsync(MINUTE);
  await vi.waitFor(() => expect(narrative.hungUp).toBe(true), { timeout: 10_000 });
  await running;
  expect(JSON.stringify(mock.requests.at(-1).response)).toContain("Done.");
}

function agentOn(model, engine) {
  const read = langchain.tool(({ path }) => fileText(path), { name: "read", schema: z.object({ path: z.string() }) });
  return langchain.createAgent({ model, tools: [read], middleware: [casementMiddleware(engine, options)] });
}

async function drain(stream) {
  for await (const _ of await stream);
}

const RUNS = {
  invoke: (agent) => agent.invoke(input, config),
  updates: (agent) => drain(agent.stream(input, { ...config, streamMode: "updates" })),
  messages: (agent) => drain(agent.stream(input, { ...config, streamMode: "messages" })),
  "events v2": (agent) => drain(agent.streamEvents(input, { ...config, version: "v2" })),
  "events v3": (agent) => drain(agent.streamEvents(input, { ...config, version: "v3" })),
};

test.each(WAYS.filter(({ api }) => api === "openai-chat"))(
  "$framework, stream: $stream: a silent narrative gets two minutes if it streams, and otherwise five",
  (way) => expectWait(way.stream ? 2 : 5, (made) => runAgent({ ...way, ...made, options })),
);

test.each([
  ["invoke", "anthropic", { streaming: true }, 2],
  ["events v2", "openai-responses", {}, 2],
  ["events v3", "anthropic", {}, 2],
  ["updates", "anthropic", {}, 5],
  ["messages", "openai-chat", { disableStreaming: true }, 5],
])("LangChain by %s over %s, with %o: a silent narrative gets %i minutes", (how, api, fields, minutes) =>
  expectWait(minutes, ({ mock, engine }) => RUNS[how](agentOn(langchainModel(api, mock, fields), engine))),
);

test.each([
  [{}, 2],
  [{ streaming: false }, 5],
])("LangChain with a model by name and %o: a silent narrative gets %i minutes", (fields, minutes) =>
  expectWait(minutes, async ({ mock, engine }) => {
    const settings = { apiKey: "sk-test", configuration: { baseURL: mock.url }, ...fields };
    return RUNS.messages(agentOn(await langchain.initChatModel("openai:mock", settings), engine));
  }),
);

/** Lets half a minute pass before each event of a narrative's stream. */
async function slowFetch(url, init) {
  const response = await fetch(url, init);
  if (!init.body.includes("<casement-task>")) return response;
  const events = (await response.text()).split(/(?<=\n\n)/);
  async function pull(controller) {
    await vi.advanceTimersByTimeAsync(MINUTE / 2);
    if (events.length > 0) controller.enqueue(Buffer.from(events.shift()));
    else controller.close();
  }
  return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), response);
}

test.each([
  ["messages", "openai-chat"],
  ["messages", "anthropic"],
  ["events v3", "anthropic"],
])("LangChain by %s over %s: a narrative that reasons and writes for many minutes is kept", async (how, api) => {
  const { mock, engine } = await onFakeClock(() => ({ reasoning: "Let me sum up. ".repeat(12), text: NARRATIVE }));
  const model =
    api === "anthropic"
      ? langchainModel(api, mock, { clientOptions: { fetch: slowFetch } })
      : new ChatOpenAI({ model: "mock", apiKey: "sk-test", configuration: { baseURL: mock.url, fetch: slowFetch } });
  const start = Date.now();
  await RUNS[how](agentOn(model, engine));
  expect(Date.now() - start).toBeGreaterThan(5 * MINUTE);
  expect(mock.requests.at(-1).reading.text).toContain(NARRATIVE);
});
