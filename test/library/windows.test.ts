import { describe, expect, test } from "vitest";
import { call, calling, reply, result, scripted, startChat, textOf, user } from "../chat.ts";

const memoryOf = async (chat, id) => (await chat.state()).windows.find((window) => window.id === id).memory;

describe("back in alpha after a visit to beta", () => {
  async function returned() {
    const { chat, use, work } = await startChat();
    await use("window_enter", { windowId: "alpha", goal: "Price supplier Alpha" });
    await work("ALPHA_ROUND");
    await use("memory_set", { expectedWindowId: "alpha", key: "price", value: "120" });
    await use("window_enter", { windowId: "beta", goal: "Price supplier Beta" });
    await chat.append([user("Never pay in advance.")]);
    await work("BETA_ROUND");
    const inBeta = await chat.request();
    await use("window_enter", { windowId: "alpha" });
    return { chat, use, inBeta, inAlpha: await chat.request() };
  }

  test("a write meant for beta is refused, and told how to get there", async () => {
    const { chat, use } = await returned();
    const refusal = await use("memory_set", { expectedWindowId: "beta", key: "price", value: "95" });
    expect(refusal).toMatchObject({ ok: false, code: "window_mismatch" });
    expect(refusal.text).toContain('window_enter with windowId "beta"');
    expect(await memoryOf(chat, "alpha")).toEqual({ price: "120" });
    expect(await memoryOf(chat, "beta")).toEqual({});
  });

  test("the same write under alpha's id is refused, unless it says replace", async () => {
    const { chat, use } = await returned();
    const write = { expectedWindowId: "alpha", key: "price", value: "95" };
    const refusal = await use("memory_set", write);
    expect(refusal.code).toBe("would_overwrite");
    expect(refusal.text).toMatch(/"120".*Price supplier Alpha/);
    expect(await memoryOf(chat, "alpha")).toEqual({ price: "120" });
    expect((await use("memory_set", { ...write, replace: true })).ok).toBe(true);
    expect(await memoryOf(chat, "alpha")).toEqual({ price: "95" });
  });

  test("rounds stay in their windows, the user's words cross, and the record comes last", async () => {
    const { inAlpha, inBeta } = await returned();
    expect(textOf(inAlpha)).toContain("ALPHA_ROUND");
    expect(textOf(inAlpha)).not.toContain("BETA_ROUND");
    expect(textOf(inBeta)).toContain("BETA_ROUND");
    expect(textOf(inBeta)).not.toContain("ALPHA_ROUND");
    const last = inAlpha.messages.at(-1);
    expect(last.role).toBe("user");
    expect(last.content).toMatch(
      /Never pay in advance\..*<casement-state>\nActive window: alpha.*<\/casement-state>$/s,
    );
  });
});

test("resuming a window only appends to its last request", async () => {
  const { chat, use, work } = await startChat();
  await work("first");
  const before = await chat.request();
  await use("window_enter", { windowId: "side", goal: "A detour" });
  await use("memory_set", { expectedWindowId: "side", key: "budget", value: "900", scope: "shared" });
  await use("window_complete", { expectedWindowId: "side", result: "Nothing there." });
  const { messages } = await chat.request();
  expect(messages.slice(0, before.messages.length)).toEqual(before.messages);
  expect(messages.at(-1).content).toMatch(/budget: 900.*side: Nothing there\./s);
});

test("completing a window returns to its nearest open ancestor, and main cannot complete", async () => {
  const { chat, use } = await startChat();
  await use("window_enter", { windowId: "a", goal: "A" });
  await use("window_enter", { windowId: "b", goal: "B" });
  await use("window_enter", { windowId: "a" });
  await use("window_complete", { expectedWindowId: "a", result: "Done." });
  await use("window_enter", { windowId: "b" });
  await use("window_complete", { expectedWindowId: "b", result: "Done." });
  expect((await chat.state()).activeWindowId).toBe("main");
  expect((await use("window_complete", { expectedWindowId: "main", result: "Done." })).code).toBe(
    "main_cannot_complete",
  );
});

test("a round that leaves its window stays there, and the record names the results not seen", async () => {
  const { chat } = await startChat();
  const lookup = call("lookup");
  const calls = [
    call("window_enter", { windowId: "next", goal: "Next" }),
    lookup,
    call("memory_set", { expectedWindowId: "next", key: "k", value: "v" }),
  ];
  const appended = await chat.append([calling(...calls)]);
  expect(appended).toMatchObject({ windowId: "main", pending: [lookup], results: [{ ok: true }, { ok: true }] });
  const { ids } = await chat.append([result(lookup, "STAYS_IN_MAIN")]);
  const view = textOf(await chat.request());
  expect(view).not.toContain("STAYS_IN_MAIN");
  expect(view).toContain(`${ids[0]} (lookup)`);
});

test("a message scoped to its window reaches no other", async () => {
  const { chat, use } = await startChat();
  await chat.append([user("ONLY_MAIN")], { scope: "window" });
  expect(textOf(await chat.request())).toContain("ONLY_MAIN");
  await use("window_enter", { windowId: "other", goal: "Other" });
  expect(textOf(await chat.request())).not.toContain("ONLY_MAIN");
});

describe("with two handles on one conversation", () => {
  test("a write from an out-of-date request is refused once", async () => {
    const { engine, chat, use } = await startChat();
    await chat.request();
    await (await engine.conversation("test")).setMemory({ expectedWindowId: "main", key: "k", value: "theirs" });
    const write = { expectedWindowId: "main", key: "k", value: "ours" };
    expect((await chat.append([calling(call("memory_set", write))])).results[0].code).toBe("stale_revision");
    expect(textOf(await chat.request())).toContain("k: theirs");
    expect((await use("memory_set", write)).ok).toBe(true);
  });

  test("a model's own earlier write in the same reply is not another writer's", async () => {
    const { chat } = await startChat();
    await chat.request();
    const writes = ["a", "b"].map((key) => call("memory_set", { expectedWindowId: "main", key, value: "1" }));
    expect((await chat.append([calling(...writes)])).results.map(({ ok }) => ok)).toEqual([true, true]);
  });

  test("a reply lands in the window that its request was built for", async () => {
    const { engine, chat } = await startChat();
    await chat.request();
    await scripted(await engine.conversation("test")).use("window_enter", { windowId: "other", goal: "Other" });
    expect((await chat.append([reply("FROM_MAIN")])).windowId).toBe("main");
    expect(textOf(await chat.request())).not.toContain("FROM_MAIN");
  });

  test("a result is taken for a call that the other handle appended, and refused once that has answered it", async () => {
    const { engine, chat } = await startChat();
    const other = await engine.conversation("test");
    const [first, second] = [call("look", {}), call("look", {})];
    await chat.request();
    await other.append([calling(first)]);
    expect((await chat.append([result(first, "one")])).pending).toEqual([]);
    await chat.request();
    await chat.append([calling(second)]);
    await other.append([result(second, "two")]);
    await expect(chat.append([result(second, "again")])).rejects.toThrow("No call is open");
  });

  test("a reply that missed the newest message leaves it open", async () => {
    const { engine, chat } = await startChat();
    await chat.request();
    await (await engine.conversation("test")).append([user("One more thing.")]);
    await chat.append([reply("All done.")]);
    expect((await chat.request()).messages.at(-1)).toMatchObject({
      role: "user",
      content: expect.stringContaining("still open"),
    });
  });
});

test.each([
  ["memory_set", "{not json", "invalid_arguments"],
  ["memory_set", "[]", "invalid_arguments"],
  ["memory_set", { key: "k", value: "v" }, "invalid_arguments"],
  ["memory_set", `${"[".repeat(5000)}${"]".repeat(5000)}`, "invalid_arguments"],
  ["memory_set", { expectedWindowId: "main", key: "k", value: "word ".repeat(20_000) }, "memory_full"],
  ["memory_patch", { expectedWindowId: "main", patch: [{ op: "_get", path: "/k" }] }, "invalid_arguments"],
  [
    "memory_patch",
    { expectedWindowId: "main", patch: [{ op: "add", path: "/__proto__/x", value: 1 }] },
    "patch_failed",
  ],
  ["memory_patch", { expectedWindowId: "main", patch: [{ op: "replace", path: "", value: 3 }] }, "patch_failed"],
  [
    "memory_patch",
    {
      expectedWindowId: "main",
      patch: [
        { op: "add", path: "/k", value: "v" },
        { op: "remove", path: "/none" },
      ],
    },
    "patch_failed",
  ],
  ["window_enter", { windowId: "nowhere" }, "unknown_window"],
  ["window_enter", { windowId: "<a>", goal: "g" }, "invalid_arguments"],
  ["fold_read", { id: "#999" }, "unknown_id"],
  ["fold_read", { id: "#1", cursor: 10_000 }, "invalid_arguments"],
  ["history_search", { query: "x", windowId: "nowhere" }, "unknown_window"],
  ["fold", { expectedWindowId: "main", summary: "s" }, "nothing_to_fold"],
  ["compress", { expectedWindowId: "main" }, "nothing_to_compress"],
])("a bad call is a result with a code, and changes nothing: %s %#", async (name, args, code) => {
  const { chat, use } = await startChat();
  const before = await chat.state();
  expect(await use(name, args)).toMatchObject({ ok: false, code });
  expect(await chat.state()).toEqual(before);
});

test("a patch applies in order, and keys that objects inherit are ordinary keys", async () => {
  const { chat, use } = await startChat();
  await use("memory_set", { expectedWindowId: "main", key: "constructor", value: "kept" });
  const patch = [
    { op: "add", path: "/todo", value: [] },
    { op: "add", path: "/todo/-", value: "call Beta" },
  ];
  expect((await use("memory_patch", { expectedWindowId: "main", patch })).ok).toBe(true);
  expect(Object.entries(await memoryOf(chat, "main"))).toEqual([
    ["constructor", "kept"],
    ["todo", ["call Beta"]],
  ]);
});

test("memory keeps every digit of a number past 2^53", async () => {
  const { chat, use } = await startChat();
  const id = "1234567890123456789";
  await use("memory_set", `{"expectedWindowId":"main","key":"order","value":${id}}`);
  await use("memory_patch", `{"expectedWindowId":"main","patch":[{"op":"add","path":"/refund","value":${id}}]}`);
  expect(await memoryOf(chat, "main")).toEqual({ order: id, refund: id });
});
