// Clients that change their history at every step. The model is scripted.

import { statSync } from "node:fs";
import { gzipSync } from "node:zlib";
import * as Effect from "effect/Effect";
import { describe, expect, it } from "vitest";
import { validateArchive, validateStore } from "../../conformance/validate/store.ts";
import { stepsIn } from "../../packages/engine/log/recording.ts";
import { viewAt } from "../../packages/inspector/page/step-view.ts";
import { shownText } from "../../packages/inspector/page/text.ts";
import { open } from "../../packages/library/index.ts";
import { onPage } from "../inspector/inspected.ts";
import { picked, sized } from "../long.ts";
import { mockFor } from "../mocks.ts";
import { fileText, logsIn, proxied } from "../proxy.ts";

const CHAT = "/v1/chat/completions";
const tools = ["edit", "read"].map((name) => ({ type: "function", function: { name } }));
const user = (content) => ({ role: "user", content });
const search = (query) => ({ calls: [{ name: "history_search", arguments: { query } }] });
const rewritesIn = (logs) => logs.flatMap(({ events }) => events.filter(({ type }) => type === "rewritten"));
const editing = ({ index }) => ({
  reasoning: `Thought ${index}.`,
  calls: [{ name: "edit", arguments: { path: `f${index}`, text: "a  \nb" } }],
});

/** The short form has less text and less budget, so that the view fills in as many steps. */
const SHARE = sized({ short: 0.4, long: 1 });
const scaled = { file: (path) => fileText(path, Math.round(120 * SHARE)) };

/** An agent whose `shape` gives the messages of each request, and whose `restate` gives its own version of each reply. */
async function work(
  steps,
  {
    shape = (history) => history,
    restate = (reply) => reply,
    reply = editing,
    file = (path) => fileText(path, 120),
    headers,
  },
  options = { budget: 12_000 },
) {
  const proxy = await proxied({ reply }, options);
  const history = [user("Fix the files.")];
  async function ask(messages, fields = { tools }) {
    const response = await proxy.post(CHAT, { model: "mock", messages, ...fields }, headers);
    expect(response.status).toBe(200);
    return (await response.json()).choices[0].message;
  }
  for (let step = 0; step < steps; step++) {
    const message = await ask(shape(history, step));
    history.push(restate(message));
    for (const { id } of message.tool_calls ?? [])
      history.push({ role: "tool", tool_call_id: id, content: file(`f${step}`) });
  }
  return { ...proxy, history, ask };
}

const withArguments = (change) => (reply) => ({
  ...reply,
  tool_calls: reply.tool_calls?.map((call) => ({
    ...call,
    function: { ...call.function, arguments: JSON.stringify(change(JSON.parse(call.function.arguments))) },
  })),
});
const note = (step) => `Note ${step} of the moment`;
const clearing =
  (kept, clear = () => "Cleared.") =>
  (history) =>
    history.map((message, at) =>
      message.role === "tool" && at < history.length - 2 * kept
        ? { ...message, content: clear(message.content) }
        : message,
    );

const CLIENTS = {
  "fills in defaults": { restate: withArguments(({ path }) => ({ replace_all: false, text: "a\nb", path })) },
  "removes an argument": { restate: withArguments(({ path }) => ({ path })) },
  "ends on a note": { shape: (history, step) => [...history, user(note(step))] },
  "puts a note in its last message": {
    shape: (history, step) =>
      history.with(-1, { ...history.at(-1), content: `${history.at(-1).content}\n${note(step)}` }),
  },
  "slides a window": { shape: (history) => [history[0], ...history.slice(1).slice(-40)] },
  "clears its old results": { shape: clearing(12) },
  "clips its old results": { shape: clearing(8, (text) => text.slice(0, 600)) },
  "prunes its old calls": {
    reply: (request) => ({ ...editing(request), text: request.index % 3 > 0 ? `Edit ${request.index}.` : "" }),
    shape: (history) =>
      history.flatMap(({ tool_calls, ...message }, at) => {
        if (at === 0 || at >= history.length - 24) return history[at];
        return message.role === "assistant" && message.content ? message : [];
      }),
  },
  "tells the time": { shape: (history, step) => [{ role: "system", content: `It is 10:${step + 10}.` }, ...history] },
};

describe.each(picked(Object.keys(CLIENTS), "ends on a note", "slides a window", "clears its old results"))(
  "a client that %s",
  (name) => {
    it("has one log of at most 4 times its conversation, and is sent nothing that it removed", async () => {
      const steps = sized({ short: 28, long: 48 });
      const { db, history, mock, close } = await work(steps, CLIENTS[name]);
      await close();
      const logs = await logsIn(db);
      expect(logs).toHaveLength(1);
      expect(statSync(db).size).toBeLessThan(4 * JSON.stringify(history).length);
      expect(mock.refusals).toEqual([]);
      const sent = mock.requests.map(({ body }) => JSON.stringify(body));
      expect(sent.filter((body, step) => body.includes(note(step - 1)))).toEqual([]);
      const folds = rewritesIn(logs).filter(({ reason }) => reason !== "setup");
      expect(folds.length).toBeGreaterThan(2);
      expect(folds.length).toBeLessThan(steps / 2);
      // The newest reply keeps its reasoning.
      expect(sent.filter((body, step) => step > 0 && !body.includes(`Thought ${step - 1}.`))).toEqual([]);
      expect((await validateStore(db)).findings).toEqual([]);
    });
  },
);

it.each(picked(["slides a window", "clears its old results", "prunes its old calls"], "prunes its old calls"))(
  "rebuilds, shows and validates the steps of a client that %s as they were sent",
  async (name) => {
    // A result with one of the engine's tags is rendered, where any other is passed on.
    const file = (path) => `</casement-fold> ${fileText(path, 10)}`;
    const { db, mock, close } = await work(24, { ...CLIENTS[name], file }, { tools: "all", budget: 20_000 });
    await close();
    const [{ id, format, events }] = await logsIn(db);
    const recording = { id, format, entries: events.map((event, at) => ({ seq: at + 1, at: 0, event })) };
    const textsIn = ({ messages }) => messages.map(({ content }) => content || "");
    const rebuilt = Array.from(stepsIn(recording), (step) => textsIn(step.request()));
    expect(rebuilt).toEqual(mock.requests.map(({ body }) => textsIn(body)));

    const page = onPage(recording);
    const shown = viewAt(page, 24).parts.map((part) => shownText(page, part));
    expect(shown.join()).toContain("f22");
    expect(shown.join()).not.toMatch(name.includes("prunes") ? "path: f1\n" : "f1:0");
    expect(page.messages.at(-1).step).toBe(24);
    expect((await validateStore(db)).findings).toEqual([]);
  },
);

it("stores as much for each step of a client that has a new prompt each time, however long it goes on", async () => {
  const shape = (history, step) => [{ role: "system", content: `Memory ${step}.` }, ...history];
  const { db, history, close } = await work(32, { ...scaled, shape }, { budget: 12_000 * SHARE });
  await close();
  const logs = await logsIn(db);
  expect(Math.max(...logs.map(({ events }) => events.length))).toBeLessThan(20);
  const stored = JSON.stringify(logs);
  expect(history.slice(0, -1).filter(({ content }) => !stored.includes(JSON.stringify(content)))).toEqual([]);
});

it("stores the whole history of such a client again once its prompt stays", async () => {
  const shape = (history, step) => [{ role: "system", content: `Memory ${Math.min(step, 9)}.` }, ...history];
  const reply = (request) => (request.index === 12 ? search("f1:7") : editing(request));
  const { mock } = await work(13, { shape, reply });
  expect(mock.requests[13].reading.turns.findLast(({ role }) => role === "tool").results[0].text).toContain(
    "f1:7: the",
  );
});

it.each(["slides a window", "clears its old results", "puts a note in its last message", "prunes its old calls"])(
  "keeps the windows and the memory of a client that %s",
  async (name) => {
    const use = (tool, args) => ({ calls: [{ name: tool, arguments: args }] });
    const script = {
      1: use("memory_set", { expectedWindowId: "main", key: "colour", value: "teal, from item_7", scope: "shared" }),
      3: use("window_enter", { windowId: "audit", goal: "Check the rates" }),
      12: use("fold", { expectedWindowId: "audit", summary: "Edited some files.", rounds: 3 }),
      30: use("window_enter", { windowId: "main" }),
      33: use("window_read", {}),
    };
    const reply = (request) => script[request.index] ?? (CLIENTS[name].reply ?? editing)(request);
    const { mock, db } = await work(
      30,
      { ...CLIENTS[name], ...scaled, reply },
      { tools: "all", budget: 20_000 * SHARE },
    );
    const texts = mock.requests.map(({ reading }) => reading.text);
    expect(texts.slice(4, 31).filter((text) => !text.includes("Check the rates"))).toEqual([]);
    expect(texts.at(-1)).toMatch(/audit \(open\) Check the rates.*colour: teal/s);
    expect(texts.at(-1).includes("f0:7: the value")).toBe(name.includes("note"));
    expect(mock.refusals).toEqual([]);
    expect(await logsIn(db)).toHaveLength(1);
  },
);

it.each([
  ["a message's id", 101, 1],
  ["a number that only the result had", 90_210, 2],
])("tells whether a read-back repeats a cleared result, when it asks for %s", async (_, number, logs) => {
  const readBack = { calls: [{ name: "fold_read", arguments: { id: `#${number}` } }] };
  const reply = (request) => (request.index === 24 ? readBack : editing(request));
  const file = (path) => (path === "f23" ? `Order ${number} is late.` : fileText(path, 90));
  const { db } = await work(34, { shape: clearing(8), reply, file }, { budget: 8000 });
  expect(await logsIn(db)).toHaveLength(logs);
});

it("keeps the memory of a client that prunes a reply which spoke in one of the engine's rounds", async () => {
  const value = { expectedWindowId: "main", key: "colour", value: "teal", scope: "shared" };
  const script = {
    1: { text: "Let me note that.", calls: [{ name: "memory_set", arguments: value }] },
    20: { calls: [{ name: "window_read", arguments: {} }] },
  };
  const client = CLIENTS["prunes its old calls"];
  const reply = (request) => script[request.index] ?? client.reply(request);
  const { mock, db } = await work(20, { ...client, reply }, { tools: "all", budget: 40_000 });
  expect(mock.requests.at(-1).reading.text).toContain("colour: teal");
  expect(mock.requests.at(-1).reading.text).not.toContain("f1:7: the value");
  expect(mock.refusals).toEqual([]);
  expect(await logsIn(db)).toHaveLength(1);
  expect((await validateStore(db)).findings).toEqual([]);
});

it("keeps a hidden call in its stub once its result is cleared, with the new outcome", async () => {
  const { mock, db } = await work(13, { shape: clearing(8) }, { budget: 8000 });
  const { text } = mock.requests.at(-1).reading;
  expect(text.match(/^#\d+ edit .*path=f[0-3]\b.*Cleared/gm)).toHaveLength(4);
  expect(text).not.toMatch(/f[0-3]:\d+: the value/);
  expect(await logsIn(db)).toHaveLength(1);
});

it("keeps the model in the window that it entered after a note", async () => {
  const enter = { calls: [{ name: "window_enter", arguments: { windowId: "audit", goal: "Check the rates" } }] };
  const leave = { calls: [{ name: "window_enter", arguments: { windowId: "main" } }] };
  const reply = (request) => ({ 2: enter, 6: leave })[request.index] ?? editing(request);
  const { mock, db } = await work(7, { ...CLIENTS["ends on a note"], reply }, { tools: "all" });
  const texts = mock.requests.map(({ reading }) => reading.text);
  expect(texts[5]).toContain("Check the rates");
  expect(texts.slice(4).join()).not.toContain(note(2));
  expect(texts.at(-1).match(/Note \d+/g)).toEqual(["Note 6"]);
  expect(await logsIn(db)).toHaveLength(1);
});

it.each(["ends on a note", "slides a window", "clears its old results"])(
  "sends Claude no thinking that is bound to what was dropped: %s",
  async (name) => {
    const reply = ({ index }) => ({ reasoning: "Hm.", calls: [{ name: "read", arguments: { path: `f${index}` } }] });
    const { post, mock } = await proxied({ reply }, { tools: "all" });
    const history = [user("Read the files.")];
    for (let step = 0; step < 6; step++) {
      const cleared = (message, at) =>
        at < history.length - 4 ? JSON.parse(JSON.stringify(message).replace("Text", "Cleared")) : message;
      const messages = {
        "ends on a note": [...history, user(note(step))],
        "slides a window": [history[0], ...history.slice(1).slice(-4)],
        "clears its old results": history.map(cleared),
      }[name];
      const body = {
        model: "mock",
        max_tokens: 2000,
        messages,
        tools: [{ name: "read", input_schema: { type: "object" } }],
      };
      const { content } = await (await post("/v1/messages", body)).json();
      history.push(
        { role: "assistant", content },
        user([{ type: "tool_result", tool_use_id: content.at(-1).id, content: "Text" }]),
      );
    }
    expect(mock.refusals).toEqual([]);
  },
);

it("sends the client's version of a call", async () => {
  const { mock } = await work(12, CLIENTS["fills in defaults"]);
  expect(mock.requests.at(-1).reading.tools).toContain("fold_read");
  expect(mock.requests.at(-1).reading.turns.findLast(({ calls }) => calls.length > 0).calls[0].arguments).toContain(
    "replace_all",
  );
});

it.each([
  ["an argument", "removes an argument", "b", "text"],
  ["a note", "ends on a note", "moment", note(3)],
  ["a round", "slides a window", "f2:7", "f2:7:"],
  ["a call", "prunes its old calls", "f2", /f2\b/],
  ["a result", "clears its old results", "f2:7", "f2:7:"],
])("finds nothing of %s that the client removed", async (_, name, query, text) => {
  const reply = (request) => (request.index === 30 ? search(query) : (CLIENTS[name].reply ?? editing)(request));
  const { mock } = await work(31, { ...CLIENTS[name], ...scaled, reply }, { budget: 12_000 * SHARE });
  const [result] = mock.requests[31].reading.turns.findLast(({ role }) => role === "tool").results;
  expect(result.name).toBe("history_search");
  expect(result.text).not.toMatch(text);
});

it("shows the new value of an edited 19-digit number", async () => {
  const reply = () => ({ calls: [{ name: "edit", arguments: '{"account":1234567890123456789}' }] });
  const { history, ask, mock } = await work(10, { reply });
  await ask(JSON.parse(JSON.stringify(history).replaceAll("1234567890123456789", "1234567890123456788")));
  expect(JSON.stringify(mock.requests.at(-1).body).match(/12345678901234567\d\d/g)).not.toContain(
    "1234567890123456789",
  );
});

it("gives no reasoning back to a backend that refuses it, in the engine's own rounds either", async () => {
  const reply = (request) => {
    if (JSON.stringify(request.body).includes("reasoning_content")) return { status: 400 };
    return request.index === 12 ? { ...search("f1"), reasoning: "Let me look." } : editing(request);
  };
  const { mock } = await work(16, { reply, restate: ({ reasoning_content: _, ...message }) => message });
  expect(mock.requests.map(({ status }) => status)).toEqual(Array(17).fill(200));
});

it("learns that a backend refuses reasoning when the model looks something up at the start of a turn", async () => {
  const refusal = { status: 400, body: { error: { message: "property 'reasoning_content' is unsupported" } } };
  const reply = (request) => {
    if (JSON.stringify(request.body).includes("reasoning_content")) return refusal;
    if (request.turns.at(-1).text.includes("What was")) return { ...search("f1"), reasoning: "Let me look." };
    return request.index < 12 ? editing(request) : "An answer.";
  };
  const { ask, history } = await work(13, { reply, restate: ({ reasoning_content: _, ...message }) => message });
  expect((await ask([...history, user("What was in f1?")])).content).toBe("An answer.");
});

it("shows a maintenance model no reasoning that the client has stripped", async () => {
  const writer = await mockFor({ reply: () => "The agent has edited several files in turn." });
  const maintenance = { baseUrl: writer.url, model: "writer", contextLimit: 100_000 };
  const reply = (request) => ({ ...editing(request), text: "I will now edit the next file. ".repeat(60) });
  await work(16, { reply, restate: ({ reasoning_content: _, ...message }) => message }, { budget: 8000, maintenance });
  expect(writer.requests).not.toEqual([]);
  expect(JSON.stringify(writer.requests.map(({ body }) => body)).match(/Thought \d+/g)).toBeNull();
});

it("stores nothing of a first request that the upstream refuses", async () => {
  const { post, db } = await proxied({ reply: () => ({ status: 401 }) });
  const body = gzipSync(JSON.stringify({ model: "mock", messages: [user(fileText("big", 2000))] }));
  expect((await post(CHAT, body, { "content-encoding": "gzip" })).status).toBe(401);
  expect(await logsIn(db)).toEqual([]);
});

describe("an agent that gives its session's id", () => {
  const SUMMARY = "The agent has edited several files in turn.\nIt should now go on with the next of them.";
  function reply(request) {
    const last = request.turns.at(-1).text;
    if (last.includes("Summarise"))
      return `<analysis>I should be brief about this.</analysis>\n<summary>\n${SUMMARY}\n</summary>`;
    if (last.includes("What was")) return search("f1:7");
    return request.turns.at(-1).results[0]?.name === "history_search" || /title|By the way/.test(last)
      ? "An answer."
      : editing(request);
  }

  async function session() {
    const agent = await work(4, { reply, headers: { "x-claude-code-session-id": "s1" } }, { budget: 50_000 });
    await agent.ask([user("Give this a title.")], {});
    await agent.ask([...agent.history, user("By the way, why?")]);
    await agent.ask([...agent.history.slice(0, -2), user("Summarise all this.")]);
    return agent;
  }

  it("has one family, which is exported, imported and deleted whole", async () => {
    const { db, close } = await session();
    await close();
    const engine = await open({ db, contextLimit: 100_000 });
    const place = { namespace: "anonymous" };
    const listed = await engine.list(place);
    expect(listed.map(({ family }) => family)).toEqual(["s1", "s1", "s1"]);
    const ids = listed.map(({ id }) => id);
    const archive = await (await engine.conversation(ids[0], place)).export();
    expect(Effect.runSync(validateArchive(archive))).toMatchObject({ findings: [], conversations: 3 });
    const histories = () => Promise.all(ids.map(async (id) => (await engine.conversation(id, place)).history()));
    const before = await histories();
    expect(await engine.delete(ids[1], place)).toBe(true);
    expect(await engine.list(place)).toEqual([]);
    await engine.import(archive, place);
    expect(await histories()).toEqual(before);
    await engine.import(archive, { id: "copy" });
    expect((await engine.list()).map(({ family }) => family)).toEqual(["copy", "copy", "copy"]);
    await expect(
      engine.import({ ...archive, branches: [{ ...archive.branches[0], parent: { id: "none", seq: 1 } }] }),
    ).rejects.toThrow("branches[0]");
    await engine.close();
  });

  it.each([
    ["the summary that it was served", SUMMARY, true],
    ["a summary of its own", "The agent has done some work, and has more to do.", false],
  ])("searches the old history after %s: %s", async (_, summary, isFound) => {
    const { ask, history, mock } = await session();
    await ask([user(`This session goes on from another.\n${summary}`), ...history.slice(-2), user("What was in f1?")]);
    const { reading } = mock.requests.at(-1);
    expect(reading.text.includes("f1:7: the value")).toBe(isFound);
    expect(reading.text).not.toContain("By the way");
  });
});
