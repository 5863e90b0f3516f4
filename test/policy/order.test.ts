import { test } from "vitest";
import { call, filler, user } from "../chat.ts";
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
