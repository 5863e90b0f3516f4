import { expect, test } from "vitest";
import { filler, reply, startChat, textOf, user } from "../chat.ts";

const main = { expectedWindowId: "main" };

test("a fold reads back before and after a checkpoint covers it", async () => {
  const { chat, use, work } = await startChat();
  const source = [...(await work(`${filler("a", 500)}\nthe marker is in here`)), ...(await work(filler("b", 500)))];
  expect((await use("fold", { ...main, summary: "Read both reports." })).ok).toBe(true);
  const [fold] = (await chat.state()).folds;
  expect(fold).toMatchObject({ windowId: "main", projectionSource: source, compressed: false });
  expect(textOf(await chat.request())).not.toContain("the marker is in here");
  expect((await use("fold_list")).text).toContain("compressed: false");
  expect((await use("fold_read", { id: fold.id })).text).toContain("the marker is in here");

  expect((await use("compress", main)).ok).toBe(true);
  const state = await chat.state();
  expect(state.folds[0]).toEqual({ ...fold, compressed: true });
  expect(state.windows[0].checkpoint.coveredThrough).toMatch(/^#\d+$/);
  expect(textOf(await chat.request())).toMatch(/<casement-checkpoint>.*no model.*Read both reports\./);
  expect((await use("fold_list")).text).not.toContain("compressed: false");
  expect((await use("fold_read", { id: fold.id })).text).toContain("the marker is in here");
});

test("folding two short messages is refused, with the figures", async () => {
  const { chat, use, work } = await startChat();
  await work("42");
  const refusal = await use("fold", { ...main, summary: "It is 42." });
  expect(refusal.code).toBe("fold_not_worthwhile");
  expect(refusal.text).toMatch(/hide \d+ tokens and cost \d+.*at least 200/);
  expect((await chat.state()).folds).toEqual([]);
});

test("a model's fold keeps the request before it, and reports memory written in what it hides", async () => {
  const { chat, use, work } = await startChat();
  await work(filler("kept", 300));
  const before = await chat.request();
  await work(filler("hidden", 900));
  await use("memory_set", { ...main, key: "winner", value: "Beta" });
  await use("fold", { ...main, summary: "Chose.", rounds: 2 });
  const { messages } = await chat.request();
  expect(messages.slice(0, before.messages.length)).toEqual(before.messages);
  expect(messages).toHaveLength(before.messages.length + 2);
  expect(messages.at(-1).content).toContain("winner: Beta");
});

test("folds nest, and unfold gives back the view one level at a time", async () => {
  const { chat, work } = await startChat();
  const [first] = await work(filler("one", 600));
  await chat.append([reply("Which one?"), user("The second, please.")]);
  const [, second] = await work(filler("two", 600));
  await work(filler("three", 600));
  const whole = await chat.request();

  const inner = await chat.fold({ ...main, summary: "Inner.", from: first, to: second });
  expect(textOf(await chat.request())).toMatch(/Which one\?.*The second, please\..*Inner\..*three line 0/);
  const outer = await chat.fold({ ...main, summary: "Outer.", from: first });
  expect(await chat.read(outer)).toEqual((await chat.history()).filter(({ role }) => role !== "user"));
  await expect(chat.unfold(inner)).rejects.toMatchObject({ code: "fold_not_in_view" });

  await chat.unfold(outer);
  await chat.unfold(inner);
  expect((await chat.state()).folds).toEqual([]);
  const { messages } = await chat.request();
  expect(messages.slice(0, -1)).toEqual(whole.messages.slice(0, -1));
  expect(messages.at(-1).content.startsWith(whole.messages.at(-1).content)).toBe(true);
});

test("pages join up to the exact original, and split no character", async () => {
  const { use, work } = await startChat({ contextLimit: 8000 });
  const original = Array.from({ length: 1500 }, (_, at) => `😀${at}\`\`\`<casement-state>好`).join("");
  const [, id] = await work(original);
  let joined = "";
  for (let cursor = "0"; cursor !== undefined; ) {
    const { text } = await use("fold_read", { id, cursor: Number(cursor) });
    const page = /^.*\n(`{4,})\n(.*)\n\1$/s.exec(text)[2];
    expect(page.isWellFormed()).toBe(true);
    joined += page;
    cursor = /^.*cursor (\d+)/.exec(text)?.[1];
  }
  expect(joined).toBe(original);
});

test("search finds hidden text by identifier, by prose and by two Chinese characters", async () => {
  const { chat, use, work } = await startChat();
  const [, id] = await work(
    `${filler("x", 600)}\nretryBudgetMs is 4500. 供应商的报价是九万元。The launch slipped to March.`,
  );
  await use("fold", { ...main, summary: "Read it." });
  for (const query of ["retryBudgetMs", "when did the launch slip", "报价", '"launch" OR (NEAR']) {
    expect((await chat.search(query))[0]).toMatchObject({ id, windowId: "main" });
  }
  expect((await use("history_search", { query: "报价" })).text).toContain("九万元");
});
