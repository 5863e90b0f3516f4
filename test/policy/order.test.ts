import { expect, test } from "vitest";
import { call, filler, reply, startChat, user } from "../chat.ts";
import { validate } from "../mock-provider/index.ts";
import { scriptedAgent } from "../scripted-agent.ts";
import { expectInOrder, startSession } from "./session.ts";

const SETTINGS = { label: "", budget: 64_000, tools: "all", format: "anthropic" };
const EVERYTHING = { expectedWindowId: "main", summary: "Looked through the docs.", from: "#1" };

test("a fold by command leaves the user's remark after the request that came before it", async () => {
  const session = await startSession(SETTINGS);
  await session.work(2);
  await session.answer("Shall I drop the table?");
  await session.say("Yes, drop it.");
  const made = call("search_docs");
  await session.chat.append([session.form.calling(made)]);
  const { content } = session.form.result(made, filler("tables", 900));
  await session.chat.append([user([...content, { type: "text", text: "No, keep it after all." }])]);
  await session.work(2);
  await session.chat.fold(EVERYTHING);
  expectInOrder(await session.view(), ["Shall I drop the table?", "Yes, drop it.", "No, keep it after all."]);
});

test("a fold by command leaves a checkpoint's pieces in their places among pinned rounds", async () => {
  const session = await startSession(SETTINGS);
  const first = await session.step("read", { path: "notes.txt" }, filler("notes", 2000), { pin: true });
  await session.work(2);
  await session.step("set_retries", { retries: 3 }, "Retries are now 3.");
  await session.step("set_retries", { retries: 8 }, "Retries are now 8.", { pin: true });
  await session.work(2);
  await session.chat.compress({ expectedWindowId: "main" });
  await session.chat.unpin([first]);
  await session.work(2);
  await session.chat.fold(EVERYTHING);
  expectInOrder(await session.view(), ["Retries are now 3.", "Retries are now 8."]);
});

test("turns still alternate after a fold by command over several of the user's requests", async () => {
  const { chat, work } = await startChat({ dialect: "alternating" });
  for (const request of ["Now the second.", "Now the third."]) {
    await work(filler(request, 900));
    await chat.append([reply("Done."), user(request)]);
  }
  await work(filler("last", 900));
  await chat.fold(EVERYTHING);
  const request = { model: "scripted", ...(await chat.request()) };
  expect(validate("openai-chat", request, { strictTemplate: true })).toBeUndefined();
});

test("a model that cannot read back is told which requests were answered in another window", async () => {
  const { chat, model, mock } = await scriptedAgent({ maintenance: false, act: () => ({ calls: [], text: "Done." }) });
  await chat.append([reply("Audited."), user("Delete the drafts."), reply("Deleted."), user("Write the report.")]);
  await chat.enterWindow({ windowId: "report", goal: "Report" });
  await chat.call({ ...model, body: { tool_choice: "none" } });
  expect(mock.requests.at(-1).reading.text).toMatch(/answered\]\nDelete the drafts\./);
});

test.each([
  ["replaced", "DE22NEW"],
  ["deleted", null],
])("after a checkpoint, the record says that a write which the host %s is out of date", async (_, value) => {
  const session = await startSession({ budget: 8000, tools: "all" });
  const write = { expectedWindowId: "main", key: "iban", scope: "shared", replace: true };
  await session.use("memory_set", { ...write, value: "DE11OLD" });
  await session.work(2);
  await session.chat.setMemory({ ...write, value });
  await session.chat.setMemory({ ...write, key: "currency", value: "EUR" });
  await session.work(2);
  await session.chat.compress({ expectedWindowId: "main" });
  expectInOrder(await session.view(), [...(value ? [value] : []), "DE11OLD", "Memory is as the header gives it"]);
});
