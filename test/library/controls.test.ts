import { existsSync, readFileSync } from "node:fs";
import * as Effect from "effect/Effect";
import { expect, test } from "vitest";
import { Casement } from "../../packages/library/effect.ts";
import { call, calling, filler, reply, startChat, startEngine, textOf, user } from "../chat.ts";
import { scratchDb } from "../scratch.ts";

const main = { expectedWindowId: "main" };

test("a namespace scopes ids, listing and deletion", async () => {
  const engine = await startEngine();
  for (const namespace of ["one", "two"])
    await (await engine.conversation("same", { namespace })).append([user(namespace)]);
  expect(await engine.list()).toEqual([]);
  expect(await engine.delete("same", { namespace: "one" })).toBe(true);
  expect(await engine.list({ namespace: "one" })).toEqual([]);
  expect(await engine.list({ namespace: "two" })).toMatchObject([{ id: "same", events: 1 }]);
  expect(await (await engine.conversation("same", { namespace: "two" })).history()).toEqual([user("two")]);
});

test("memory keeps its versions with their steps, and the host can lock and restore", async () => {
  const { chat, use } = await startChat();
  const { ids } = await chat.append([calling(call("memory_set", { ...main, key: "price", value: "120" }))]);
  await chat.setMemory({ ...main, key: "price", value: null });
  await chat.restoreMemory({ key: "price", version: 1 });
  const versions = await chat.memoryHistory({ key: "price" });
  expect(versions.map(({ value, step }) => [value, step])).toEqual([
    ["120", ids[0]],
    [null, undefined],
    ["120", undefined],
  ]);

  const write = { ...main, key: "price", value: "1", replace: true };
  await chat.lockMemory({ key: "price" });
  expect((await use("memory_set", write)).code).toBe("key_locked");
  await chat.unlockMemory({ key: "price" });
  expect((await use("memory_set", write)).ok).toBe(true);
  await expect(chat.restoreMemory({ key: "price", version: 9 })).rejects.toThrow("no version 9");
  await expect(chat.setMemory({ ...write, expectedWindowId: "other" })).rejects.toMatchObject({
    code: "window_mismatch",
  });
});

test("a guarded host tool is refused in the wrong window, and never reaches the host", async () => {
  const { chat } = await startChat({ guardedTools: ["deploy"] });
  const tools = [{ type: "function", function: { name: "deploy", parameters: { type: "object", properties: {} } } }];
  expect((await chat.request({ tools })).tools[0].function.parameters.required).toEqual(["expectedWindowId"]);
  const right = call("deploy", main);
  const { pending, results } = await chat.append([
    calling(call("deploy", { expectedWindowId: "staging" }), call("deploy"), right),
  ]);
  expect(results.map(({ code }) => code)).toEqual(["window_mismatch", "invalid_arguments"]);
  expect(pending).toEqual([right]);
});

test("a host tool named like one of the engine's is the host's", async () => {
  const { chat } = await startChat();
  const { tools } = await chat.request({ tools: [{ type: "function", function: { name: "compress" } }] });
  expect(tools.filter((tool) => tool.function.name === "compress")).toHaveLength(1);
  expect((await chat.append([calling(call("compress"))])).pending).toHaveLength(1);
});

test("a fork at a message has its effects and nothing later, and the two go their own ways", async () => {
  const { chat, use, work } = await startChat();
  await work(filler("early", 900));
  const { ids } = await chat.append([calling(call("memory_set", { ...main, key: "k", value: "v" }))]);
  await work("LATER");
  await use("compress", main);
  const fork = await chat.fork({ at: ids[0], id: "copy" });
  expect((await fork.state()).windows).toEqual([
    { id: "main", status: "open", revision: 1, goal: "", memory: { k: "v" } },
  ]);
  expect(textOf(await fork.request())).toContain("early line 89");
  await fork.append([user("FORK_ONLY")]);
  expect(await fork.search("LATER")).toEqual([]);
  expect(await chat.search("FORK_ONLY")).toEqual([]);
  await expect(chat.fork({ at: ids[0], id: "copy" })).rejects.toThrow("exists already");
  await expect(chat.fork({ at: "#9999", id: "other" })).rejects.toMatchObject({ code: "unknown_id" });
});

test("an export imports as the same conversation, and a damaged one is refused", async () => {
  const { chat, use, work } = await startChat();
  await work(filler("folded", 900));
  await use("fold", { ...main, summary: "Read it." });
  await use("window_enter", { windowId: "next", goal: "Next" });
  const request = await chat.request();
  const archive = JSON.parse(JSON.stringify(await chat.export()));

  const engine = await startEngine();
  await expect(engine.import({ ...archive, entries: archive.entries.slice(1) })).rejects.toThrow("archive.entries[0]");
  await expect(engine.import({ ...archive, casement: 3 })).rejects.toThrow("format version 3");
  expect(await engine.list()).toEqual([]);
  const copy = await engine.import(archive);
  expect(await copy.request()).toEqual(request);
  expect(await copy.state()).toEqual(await chat.state());
  expect(await copy.export()).toEqual(archive);
});

test("after a delete the text is nowhere in the files, and an old handle says so", async () => {
  const db = scratchDb();
  const { chat, work } = await startChat({ db, budget: 4000 });
  for (let step = 0; step < 100; step++) await work(`zebrafinch_${step}\n${filler("x", 200)}`);
  await chat.search("zebrafinch");
  const holdsText = () =>
    [db, `${db}-wal`].some((file) => existsSync(file) && readFileSync(file).includes("zebrafinch"));
  expect(holdsText()).toBe(true);
  await chat.delete();
  expect(holdsText()).toBe(false);
  await expect(chat.append([reply("Hello?")])).rejects.toMatchObject({ code: "conversation_deleted" });
});

test("the same engine is an Effect service", async () => {
  const program = Effect.gen(function* () {
    const chat = yield* (yield* Casement).conversation("test");
    yield* chat.append([user("Hello.")]);
    return { history: yield* chat.history(), refusal: yield* Effect.flip(chat.read("#99")) };
  });
  const layer = Casement.layer({ db: ":memory:", contextLimit: 8000 });
  expect(await Effect.runPromise(Effect.provide(program, layer))).toMatchObject({
    history: [user("Hello.")],
    refusal: { _tag: "Refused", code: "unknown_id" },
  });
});

test("a fork at the first message has the prompt and tools that it was sent with", async () => {
  const chat = await (await startEngine()).conversation("first", { namespace: "ana" });
  const { ids } = await chat.append([user("Hello.")]);
  const tools = [{ type: "function", function: { name: "clock" } }];
  const request = await chat.request({ system: "Be brief.", tools });
  await chat.append([reply("Hi.")]);
  const fork = await chat.fork({ at: ids[0], id: "again" });
  expect(await fork.request()).toEqual(request);
  expect(await fork.export()).toMatchObject({ namespace: "ana" });
});
