// The models are scripted.
import { expect, test } from "vitest";
import { inOrder } from "../../test/mock-provider/index.ts";
import { endpoint, openChat } from "../../test/runs.ts";

test.each([{ task: "Count the crates." }, {}])(
  "a run resumed after another is given its own task again: %j",
  async (given) => {
    const { chat } = await openChat();
    const { model, requests } = await endpoint(inOrder({ status: 400 }, "Weighed.", "Counted."));
    await chat.run({ model, runId: "count", task: "Count the crates." });
    await chat.run({ model, runId: "weigh", task: "Weigh the sacks." });
    expect(await chat.run({ model, runId: "count", ...given })).toMatchObject({ text: "Counted." });
    expect(requests.at(-1).reading.text).toMatch(/Weighed.*Count the crates.*ended early/s);
  },
);

test("a copy of a conversation takes a task that its original has done", async () => {
  const { engine, chat } = await openChat();
  const { model } = await endpoint(inOrder("Nine.", "Ten."));
  const options = { model, runId: "count", task: "Count the crates." };
  await chat.run(options);
  const copy = await engine.import(await chat.export(), { id: "copy" });
  expect(await copy.run(options)).toMatchObject({ text: "Ten." });
});
