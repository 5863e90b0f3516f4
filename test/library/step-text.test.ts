// A call's `instruction` and `context` hold until the model has a reply for the host. The model is scripted.
import { expect, test } from "vitest";
import { call, calling, filler, result, user } from "../chat.ts";
import { inOrder } from "../mock-provider/index.ts";
import { endpoint, openChat } from "../runs.ts";

const TEXTS = { instruction: "Do not deploy", context: "Today is Monday" };
const using = (name, args) => ({ calls: [{ name, arguments: args }] });

test.each([
  ["a look-up", [using("history_search", { query: "file_1" })], 0],
  ["look-ups that force a rewrite", ["#3", "#5", "#7"].map((id) => using("fold_read", { id })), 1],
  ["a switch of window", [using("window_enter", { windowId: "prices", goal: "Price it" })], 0],
  ["a checkpoint", [using("compress", { expectedWindowId: "main" })], 1],
])("each request has them once, after %s", async (_, rounds, leastRewrites) => {
  const { chat } = await openChat({ budget: 6000, maintenance: false });
  await chat.append([user("Audit the files.")]);
  for (let n = 0; n < 4; n++) {
    const made = call("read", { n });
    await chat.append([calling(made), result(made, filler(`file_${n}`, 1000))]);
  }
  await chat.request();
  const before = (await chat.rewrites()).length;
  const { model, requests } = await endpoint(inOrder(...rounds, "Audited."));
  await chat.call(model, TEXTS);

  expect((await chat.rewrites()).length - before).toBeGreaterThanOrEqual(leastRewrites);
  const counts = requests.map(({ reading }) => Object.values(TEXTS).map((text) => reading.text.split(text).length - 1));
  expect(counts).toEqual(Array(rounds.length + 1).fill([1, 1]));
});
