/** Gemini may give its calls no ids, and some servers give every call the same one. */

import { expect, test } from "vitest";
import { StepReplies } from "../../packages/engine/reconcile/step-replies.ts";
import { defaultPolicy } from "../../packages/library/index.ts";
import { formatNamed } from "../../packages/providers/formats.ts";
import { call, calling, filler, result, startChat, startEngine, textOf, user } from "../chat.ts";

const sameId = (name, args) => call(name, args, "call_0");

test("a stub gives each of a reply's calls its own result, though they have no ids", async () => {
  const chat = await (await startEngine({ budget: 2000 })).conversation("test", { format: "gemini" });
  const round = (outputs) => [
    {
      role: "model",
      parts: Object.keys(outputs).map((command) => ({ functionCall: { name: "bash", args: { command } } })),
    },
    {
      role: "user",
      parts: Object.values(outputs).map((response) => ({ functionResponse: { name: "bash", response } })),
    },
  ];
  await chat.append([
    { role: "user", parts: [{ text: "Migrate both." }] },
    ...round({ "migrate production": { error: "permission denied" }, "migrate staging": { output: "Migrated" } }),
    ...["a", "b", "c", "d", "e", "f"].flatMap((name) => round({ [`cat ${name}`]: { output: filler(name, 450) } })),
  ]);
  const lines = JSON.stringify(await chat.request()).split("\\n");
  expect(lines.filter((line) => line.includes("migrate "))).toEqual([
    expect.stringMatching(/migrate production.* failed.*permission denied/),
    expect.stringMatching(/migrate staging.*Migrated/),
  ]);
});

test("a plan clips the one result that it names, and no other with that call's id", async () => {
  const policy = {
    ...defaultPolicy(),
    plan({ parts }) {
      const [first, second, third] = parts.filter(({ kind }) => kind === "round");
      return third && { hide: [first.id], clip: [second.exchanges[1].id], digestTokens: 100 };
    },
  };
  const { chat } = await startChat({ policy });
  for (const names of [["a"], ["b", "c"], ["d"]]) {
    const calls = names.map((path) => sameId("read", { path }));
    await chat.append([calling(...calls), ...names.map((name, at) => result(calls[at], filler(name, 800)))]);
  }
  const { messages } = await chat.request();
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  expect(results.map((text) => `${text[0]} ${text.includes("casement-cut") ? "cut" : "whole"}`)).toEqual([
    "b whole",
    "c cut",
    "d whole",
  ]);
});

test("the host is left its own call, and results are sent in the order of the calls", async () => {
  const { chat } = await startChat();
  await chat.request();
  const own = sameId("lookup", {});
  const { pending } = await chat.append([calling(own, sameId("fold_list", {}))]);
  expect(pending).toEqual([own]);
  await chat.append([result(own, "Found it.")]);
  const results = (await chat.request()).messages.filter(({ role }) => role === "tool");
  expect(results.map(({ content }) => content.includes("Found it."))).toEqual([true, false]);
});

test("a call that its guard refused is not left to the host in place of another", async () => {
  const { chat } = await startChat({ guardedTools: ["save"] });
  await chat.request();
  const calls = ["main", "other", "main"].map((expectedWindowId) => sameId("save", { expectedWindowId }));
  const { pending, results } = await chat.append([calling(...calls)]);
  expect(pending).toEqual([]);
  expect(results.map(({ text }) => text.includes("meant for other"))).toEqual([false, true, false]);
  expect(textOf(await chat.request())).toContain("Not run");
});

test("a result that comes in the same append answers the host's call, and the engine's is still run", async () => {
  const { chat } = await startChat();
  const own = sameId("lookup", {});
  const { pending, results } = await chat.append([calling(sameId("fold_list", {}), own), result(own, "Found it.")]);
  expect([pending.length, results.length]).toEqual([0, 1]);
  const sent = (await chat.request()).messages.filter(({ role }) => role === "tool");
  expect(sent.map(({ content }) => content.includes("Found it."))).toEqual([false, true]);
});

test("ids that are made unique keep each result with its call, around one of the engine's", async () => {
  const chat = await (await startEngine()).conversation("test", { format: "anthropic" });
  const use = (name) => ({ type: "tool_use", id: "call_0", name, input: {} });
  const answer = (content) => ({ type: "tool_result", tool_use_id: "call_0", content });
  await chat.append([user("Look."), { role: "assistant", content: ["first", "fold_list", "last"].map(use) }]);
  await chat.append([user([answer("of first"), answer("of last")])]);
  const [{ content: calls }, { content: results }] = (await chat.request()).messages.slice(-2);
  const answers = calls.map(({ id }) => results.find(({ tool_use_id }) => tool_use_id === id).content);
  expect(answers).toEqual(["of first", expect.not.stringContaining("of "), "of last"]);
});

test("a client that resends its history gets its own call, and not one that the engine answered", () => {
  const replies = new StepReplies(formatNamed("openai-chat"));
  const own = sameId("lookup", {});
  replies.add([calling(sameId("history_search", {}), own)], (name) => name === "history_search");
  replies.answered([{ callId: "call_0", ok: true, text: "Nothing matches." }]);
  expect(replies.joined()[0].tool_calls).toEqual([own]);
});

const MADE_UP = [0, 1].map((at) => `bash_1798000000000_${at}`);

test.each([
  ["made-up ids and two names", MADE_UP, ["deploy", "check"]],
  ["made-up ids and one name", MADE_UP, ["bash", "bash"]],
  ["one id and two names", ["call_0", "call_0"], ["deploy", "check"]],
])("Gemini's results may come out of order, with %s", async (_, ids, names) => {
  const chat = await (await startEngine({ budget: 2000 })).conversation("test", { format: "gemini" });
  const asking = (...calls) => ({ role: "model", parts: calls.map((functionCall) => ({ functionCall })) });
  const answering = ({ id, name }, output) => ({
    role: "user",
    parts: [{ functionResponse: { id, name, response: { output } } }],
  });
  const [live, test] = ["live", "test"].map((site, at) => ({ id: ids[at], name: names[at], args: { site } }));
  await chat.append([{ role: "user", parts: [{ text: "Do both." }] }, asking(live, test)]);
  expect((await chat.append([answering(test, "of test")])).pending).toEqual([{ functionCall: live }]);
  await chat.append([answering(live, "of live")]);
  for (const name of "abcdef") await chat.append([asking({ name, args: {} }), answering({ name }, filler(name, 450))]);
  const lines = JSON.stringify(await chat.request()).split("\\n");
  expect(
    lines
      .filter((line) => line.includes("site="))
      .map((line) => /site=\w+ → of \w+/.exec(line)?.[0])
      .sort(),
  ).toEqual(["site=live → of live", "site=test → of test"]);
});
