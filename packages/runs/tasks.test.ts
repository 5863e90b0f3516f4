// The models are scripted.

import { expect, test } from "vitest";
import { user } from "../../test/chat.ts";
import { inOrder } from "../../test/mock-provider/index.ts";
import { endpoint, openChat } from "../../test/runs.ts";

test.each([{ task: "Count the crates." }, {}])(
  "a run resumed after another turn is told its task: %j",
  async (given) => {
    const { chat } = await openChat();
    const { model, requests } = await endpoint(inOrder({ status: 400 }, "Weighed.", "Counted."));
    await chat.run({ model, runId: "count", task: "Count the crates." });
    await chat.append([user("Weigh the sacks.")]);
    await chat.call(model);
    expect(await chat.run({ model, runId: "count", ...given })).toMatchObject({ text: "Counted." });
    expect(requests.at(-1).reading.text).toMatch(/Weighed.*An earlier run ended early.*Count the crates/s);
  },
);

test("a run keeps its task through other runs, whether they end early or not, and through its own failures", async () => {
  const { chat } = await openChat();
  const down = { status: 400 };
  const { model, requests } = await endpoint(inOrder(down, down, down, "Weighed.", "Counted."));
  await chat.run({ model, runId: "count", task: "Count the crates." });
  for (const task of ["Refund order 7.", "Weigh the sacks."]) {
    await chat.run({ model, task });
    await chat.run({ model, runId: "count" });
    expect(requests.at(-1).reading.text.split(task).at(-1)).toMatch(/An earlier run.*Count the crates/s);
  }
});

test("two runs that failed are each told their own task, in the order that they are resumed", async () => {
  const { chat } = await openChat();
  const { model, requests } = await endpoint(inOrder({ status: 400 }, { status: 400 }, "Counted.", "Refunded."));
  const tasks = { count: "Count the crates.", refund: "Refund order 7." };
  for (const [runId, task] of Object.entries(tasks)) await chat.run({ model, runId, task });
  for (const [runId, task] of Object.entries(tasks)) {
    await chat.run({ model, runId });
    expect(requests.at(-1).reading.text.split("An earlier run").at(-1)).toContain(task);
  }
});

test("a resumed run's task is not put after the user's correction", async () => {
  const { chat } = await openChat();
  const { model, requests } = await endpoint(inOrder({ status: 400 }, "Weighed.", "Backed up."));
  await chat.run({ model, runId: "clear", task: "Delete staging." });
  await chat.run({ model, task: "Weigh the sacks." });
  await chat.append([user("Only back it up.")]);
  await chat.run({ model, runId: "clear" });
  expect(requests.at(-1).reading.text.split("Only back it up.").at(-1)).not.toContain("Delete staging");
});

test("a copy of a conversation takes a task that its original has done", async () => {
  const { engine, chat } = await openChat();
  const { model } = await endpoint(inOrder("Nine.", "Ten."));
  const options = { model, runId: "count", task: "Count the crates." };
  await chat.run(options);
  const copy = await engine.import(await chat.export(), { id: "copy" });
  expect(await copy.run(options)).toMatchObject({ text: "Ten." });
});
