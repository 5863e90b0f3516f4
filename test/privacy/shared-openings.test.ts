// Two users under one key whose chats open alike are never one family. The model is scripted.
import { expect, it } from "vitest";
import { user } from "../chat.ts";
import { logsIn, proxied } from "../proxy.ts";

const GREETING = `Hello! ${"I can help with bills, orders and returns. ".repeat(8)}What do you need?`;
const OPENING = [user("Hi"), { role: "assistant", content: GREETING }, user("I have a question about my bill")];
/** The proxy knows none of these replies, as after a new prompt or a prune. */
const BOBS = [...OPENING, { role: "assistant", content: "Which card was it?" }, user("BOB-4111")];

async function start() {
  const reply = ({ turns, index }) => (turns.length === 1 ? GREETING : `Reply ${index}.`);
  const { post, db, close } = await proxied({ reply });
  const ask = async (messages) =>
    (await (await post("/v1/chat/completions", { model: "mock", messages })).json()).choices[0].message;
  /** The families that hold a text. */
  async function familiesOf(...texts) {
    await close();
    const logs = await logsIn(db);
    return texts.map((text) =>
      logs.filter(({ events }) => JSON.stringify(events).includes(text)).map(({ family }) => family),
    );
  }
  return { ask, familiesOf };
}

it.each(["after her second message", "before it"])(
  "a history from elsewhere that comes %s stays apart",
  async (when) => {
    const { ask, familiesOf } = await start();
    await ask(OPENING.slice(0, 1));
    if (when === "before it") await ask(BOBS);
    await ask([...OPENING, await ask(OPENING), user("ANA-5500")]);
    if (when !== "before it") await ask(BOBS);

    const [[ana], [bob]] = await familiesOf("ANA-5500", "BOB-4111");
    expect([ana, bob]).toEqual([expect.anything(), expect.anything()]);
    expect(ana).not.toBe(bob);
  },
);

it("a second reply that is asked for again stays in its family", async () => {
  const { ask, familiesOf } = await start();
  for (const messages of [OPENING.slice(0, 1), OPENING, OPENING]) await ask(messages);
  const [[first], [second]] = await familiesOf("Reply 1.", "Reply 2.");
  expect(first).toBeDefined();
  expect(second).toBe(first);
});

it("a second reply that is stopped stays in its family, after an opening that is the user's own", async () => {
  const { ask, familiesOf } = await start();
  const history = [user(`ANA-5500 was charged twice. ${"Here is what happened then. ".repeat(12)}`)];
  history.push(await ask(history), user("Why?"));
  await ask(history);
  await ask([...history, { role: "assistant", content: "Rep" }, user("Never mind.")]);
  const [[first], [second]] = await familiesOf("ANA-5500", "Never mind.");
  expect(first).toBeDefined();
  expect(second).toBe(first);
});
