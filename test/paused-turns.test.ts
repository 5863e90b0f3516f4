import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, test } from "vitest";
import { defaultTexts } from "../packages/core/texts.ts";
import { startEngine, user } from "./chat.ts";
import { rig, runAgent, use } from "./frameworks.ts";
import { inOrder, respond, validate } from "./mock-provider/index.ts";
import { fileText, logsIn, proxied, read } from "./proxy.ts";
import { endpoint, tool } from "./runs.ts";

const PAUSE = { reasoning: "Search first.", search: true };
const ANSWER = { reasoning: "Now I know.", text: "It costs 41." };
const main = { expectedWindowId: "main" };
const lastRole = ({ messages }) => messages.at(-1).role;

async function anthropicChat() {
  const chat = await (await startEngine()).conversation("prices", { format: "anthropic" });
  await chat.append([user("What does it cost?")]);
  /** One step of a host's own loop. It throws if the provider would refuse the request. */
  async function step(reply, options) {
    const request = await chat.request(options);
    const { role, content } = respond("anthropic", request, reply);
    return { request, ...(await chat.append([{ role, content }])) };
  }
  return { chat, step };
}

describe("a managed call", () => {
  test.each([true, false])("stores a paused turn and sends it back (stream: %s)", async (stream) => {
    const { model, requests } = await endpoint(inOrder({ ...PAUSE, text: "Looking." }, PAUSE, ANSWER), {
      body: { stream },
    });
    const { chat } = await anthropicChat();
    expect(await chat.call(model)).toMatchObject({ text: "Looking.\n\nIt costs 41.", done: true });
    expect(requests.map(({ body }) => lastRole(body))).toEqual(["user", "assistant", "assistant"]);
    const { messages } = await chat.request();
    expect(messages.slice(1).map(({ content }) => content)).toEqual(requests.map(({ response }) => response.content));
  });

  test("hands back a turn that keeps pausing, and the next call goes on with it", async () => {
    const { model } = await endpoint(({ index }) => (index < 10 ? PAUSE : ANSWER));
    const { chat } = await anthropicChat();
    expect(await chat.call(model)).toMatchObject({ done: false, pending: [] });
    expect(await chat.call(model)).toMatchObject({ done: true, text: ANSWER.text });
  });

  test("loses no paused turn when the request after it fails", async () => {
    const { model, requests } = await endpoint(inOrder(PAUSE, { status: 400 }, ANSWER));
    const { chat } = await anthropicChat();
    await expect(chat.call(model)).rejects.toMatchObject({ code: "rejected" });
    expect((await chat.call(model)).text).toBe(ANSWER.text);
    expect(requests[2].body).toEqual(requests[1].body);
  });
});

test("a request stays open while its turn is paused", async () => {
  const { chat, step } = await anthropicChat();
  await step({ ...PAUSE, text: fileText("first") });
  await chat.fold({ ...main, summary: "Searched.", from: "#1" });
  const { messages } = await chat.request();
  expect(JSON.stringify(messages.at(-1))).toContain(defaultTexts.requestOpen("#1"));
});

describe("a run", () => {
  const run = async (script, more) => {
    const { model } = await endpoint(script);
    const chat = await (await startEngine()).conversation("prices", { format: "anthropic" });
    return chat.run({ task: "What does it cost?", model, tools: [tool("read", () => "ok")], ...more });
  };

  test("counts each pause as a step", async () => {
    expect(await run(inOrder(PAUSE, ANSWER))).toMatchObject({ status: "completed", text: ANSWER.text, steps: 2 });
  });

  test("takes no paused turn for a handover", async () => {
    const stopped = await run(() => ({ ...PAUSE, text: "Looking." }), { limits: { maxLoopSteps: 3 } });
    expect(stopped).toMatchObject({ status: "stopped", handover: { by: "engine" } });
  });
});

describe("a view with a call that the server runs", () => {
  test.each([
    ["alone", []],
    ["beside the host's", [read("a")]],
  ])("holds its notes back while that call is open, %s", async (_, calls) => {
    const { chat, step } = await anthropicChat();
    const { pending } = await step({ ...PAUSE, calls }, { tools: [{ name: "read", input_schema: {} }] });
    for (const { id } of pending) await chat.append([user([{ type: "tool_result", tool_use_id: id, content: "ok" }])]);
    const { request } = await step(ANSWER, { context: "It is noon." });
    expect(JSON.stringify(request)).toContain("server_tool_use");
    await chat.append([user("Thanks.")]);
    expect(JSON.stringify((await step(ANSWER)).request)).toContain("It is noon.");
  });

  test("stays valid when the user speaks before the turn is continued", async () => {
    const { chat, step } = await anthropicChat();
    await step(PAUSE);
    await chat.append([user("Never mind.")]);
    await step(ANSWER);
    await chat.append([user("Thanks.")]);
    expect(validate("anthropic", await chat.request())).toBeUndefined();
  });

  test.each([
    ["call", { from: "#1", to: "#4" }],
    ["result", { rounds: 1 }],
  ])("stays valid when a fold hides only the %s", async (_, range) => {
    const { chat, step } = await anthropicChat();
    await step({ ...PAUSE, text: fileText("first") });
    await step({ ...ANSWER, text: fileText("second") });
    await chat.fold({ ...main, summary: "Searched.", ...range });
    await chat.append([user("Thanks.")]);
    const request = await chat.request();
    expect(JSON.stringify(request).match(/(first|second):39/g)).toHaveLength(1);
    expect(validate("anthropic", request)).toBeUndefined();
  });
});

test.each([false, true])("the proxy gives a paused turn to its client, in one log (stream: %s)", async (stream) => {
  const script = inOrder(use("fold_list", {}), PAUSE, ANSWER);
  const { origin, mock, db } = await proxied({ reply: script }, { tools: "all" });
  const api = new Anthropic({ baseURL: origin, apiKey: "sk-test" }).messages;
  const body = { model: "mock", max_tokens: 1000, tools: [{ name: "read", input_schema: {} }] };
  const ask = (...messages) =>
    stream ? api.stream({ ...body, messages }).finalMessage() : api.create({ ...body, messages });
  const { stop_reason, role, content } = await ask(user("What does it cost?"));
  expect(stop_reason).toBe("pause_turn");
  expect((await ask(user("What does it cost?"), { role, content })).content.at(-1).text).toBe(ANSWER.text);
  expect(mock.refusals).toEqual([]);
  expect(mock.requests[2].body.messages.at(-1).content).toMatchObject(mock.requests[1].response.content);
  expect(await logsIn(db)).toHaveLength(1);
});

test.each(
  ["AI SDK 6", "AI SDK 7", "LangChain"].flatMap((framework) => [false, true].map((stream) => ({ framework, stream }))),
)("$framework has a paused turn stored, though it has no text (stream: $stream)", async (way) => {
  const { mock, engine, db } = await rig({ reply: inOrder(PAUSE, ANSWER) });
  await runAgent({ ...way, api: "anthropic", mock, engine });
  const [{ events }] = await logsIn(db);
  expect(JSON.stringify(events.find(({ role }) => role === "assistant"))).toContain("srvtoolu_");
});
