import { describe, expect, test } from "vitest";
import { startChat, user } from "./chat.ts";
import { rig, runAgent } from "./frameworks.ts";
import { agent, fileText, logsIn, proxied, read } from "./proxy.ts";

const readsThrice = ({ index }) => (index < 3 ? { calls: [read(`f${index}`)] } : "Done.");

/** The roles of the messages that were pinned, and how many of them were let go. */
async function pinsIn(db) {
  const [{ events }, ...others] = await logsIn(db);
  expect(others).toEqual([]);
  return {
    pinned: events.flatMap(({ pinned, role }) => (pinned ? role : [])),
    released: events.flatMap(({ type, ids }) => (type === "unpinned" ? ids : [])).length,
  };
}

describe("the library", () => {
  test("state lists a pin until it is taken off", async () => {
    const { chat } = await startChat();
    const { ids } = await chat.append([user("Never push."), user("Use tabs.")], { pin: true });
    expect((await chat.state()).pins).toEqual(ids);
    await chat.unpin([ids[0]]);
    await chat.unpin([ids[0]]);
    expect((await chat.state()).pins).toEqual([ids[1]]);
  });

  test("one wrong id unpins nothing", async () => {
    const { chat } = await startChat();
    const { ids } = await chat.append([user("Never push.")], { pin: true });
    await expect(chat.unpin([...ids, "#999"])).rejects.toMatchObject({ code: "unknown_id" });
    await expect(chat.unpin(ids[0])).rejects.toMatchObject({ place: "ids" });
    expect((await chat.state()).pins).toEqual(ids);
  });
});

describe("the proxy", () => {
  test("a header pins by index, its absence changes nothing, and an index left out is unpinned", async () => {
    const { origin, db, mock } = await proxied({ reply: readsThrice });
    const client = agent(origin, { format: "openai-chat" });
    const step = (pins) => {
      Object.assign(client.options, { defaultHeaders: pins && { "x-casement-pin": pins } });
      return client.step();
    };
    await step("1");
    await step("1, 3");
    await step(undefined);
    expect(await pinsIn(db)).toEqual({ pinned: ["user", "tool"], released: 0 });
    await step("3");
    expect(await pinsIn(db)).toEqual({ pinned: ["user", "tool"], released: 1 });
    expect(mock.requests[0].headers["x-casement-pin"]).toBeUndefined();
  });

  test("a malformed header is refused", async () => {
    const { post } = await proxied();
    const response = await post("/v1/chat/completions", { messages: [user("Hi")] }, { "x-casement-pin": "first" });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("x-casement-pin")]);
  });
});

test.each(["AI SDK 7", "LangChain", "Agents SDK"])("%s pins while the predicate holds", async (framework) => {
  const { mock, engine, db } = await rig({ reply: readsThrice });
  const pin = (message) => mock.requests.length < 3 && JSON.stringify(message).includes("f0:0:");
  await runAgent({
    framework,
    api: "openai-chat",
    mock,
    engine,
    options: { pin, keep: { read: "latest" }, prices: { read: 0.5 } },
  });
  expect(await pinsIn(db)).toEqual({ pinned: ["tool"], released: 1 });
});

test("through the proxy, a pinned result and a kept tool's outlast the folds that hide their neighbours", async () => {
  const calls = (index) => [index === 2 ? { ...read("rules"), name: "rules" } : read(`f${index}`)];
  const reply = ({ index }) => (index < 40 ? { calls: calls(index) } : "Done.");
  const { origin, mock } = await proxied({ reply }, { budget: 6000, keep: { rules: "all" } });
  const client = agent(origin, { format: "openai-chat", tools: ["read", "rules"] });
  Object.assign(client.options, { defaultHeaders: { "x-casement-pin": "3" } });
  await client.run();
  const { text } = mock.requests.at(-1).reading;
  expect(["f0", "f1", "rules"].map((path) => text.includes(fileText(path)))).toEqual([true, false, true]);
});
