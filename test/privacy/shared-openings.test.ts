// Two users under one key whose chats open alike are never one family. The model is scripted.
import { expect, it } from "vitest";
import { call, calling, result, user } from "../chat.ts";
import { logsIn, proxied } from "../proxy.ts";

const GREETING = `Hello! ${"I can help with bills, orders and returns. ".repeat(8)}What do you need?`;
const OPENING = [user("Hi"), { role: "assistant", content: GREETING }, user("I have a question about my bill")];
/** The proxy knows none of these replies, as after a new prompt or a prune. */
const BOBS = [
  ...OPENING,
  { role: "assistant", content: "Which card was it?" },
  user("BOB-4111"),
  { role: "assistant", content: "It was paid." },
  user("Thanks."),
];

async function start() {
  const reply = ({ turns, index }) => {
    const { text } = turns.at(-1);
    if (text === "Break off") return { text: "Let me see what there is.", fault: "cut" };
    if (text.startsWith("Menu")) return `These are the choices in ${text}. `.repeat(8);
    return text === "Hi" ? GREETING : `Reply ${index}.`.repeat(text === "At length" ? 40 : 1);
  };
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
  async function expectApart(...texts) {
    const [[one], [other]] = await familiesOf(...texts);
    expect([one, other]).toEqual([expect.anything(), expect.anything()]);
    expect(one).not.toBe(other);
  }
  return { post, ask, familiesOf, expectApart };
}

it.each([[[]], [[{ role: "assistant", content: "Welcome." }]]])(
  "a history from elsewhere stays apart, after %j",
  async (welcome) => {
    const { ask, expectApart } = await start();
    const opening = [...welcome, ...OPENING];
    await ask(opening.slice(0, -2));
    await ask([...opening, await ask(opening), user("ANA-5500")]);
    await ask([...welcome, ...BOBS]);

    await expectApart("ANA-5500", "BOB-4111");
  },
);

it("so does a history that shares two set replies", async () => {
  const { ask, expectApart } = await start();
  await ask(OPENING.slice(0, 1));
  const menu = [...OPENING, await ask(OPENING)];
  await ask([...menu, user("ANA-5500")]);
  await ask([...menu, user("BOB-4111"), { role: "assistant", content: "It was paid." }, user("Thanks.")]);
  await expectApart("ANA-5500", "BOB-4111");
});

it("so does a history that shares a long set reply", async () => {
  const { ask, expectApart } = await start();
  await ask(OPENING.slice(0, 1));
  const asked = [...OPENING.slice(0, 2), user("At length")];
  const menu = [...asked, await ask(asked)];
  await ask([...menu, user("ANA-5500")]);
  await ask([...menu, ...BOBS.slice(-3)]);
  await expectApart("ANA-5500", "BOB-4111");
});

it("so does a history whose opening another user has had answered twice", async () => {
  const { ask, expectApart } = await start();
  for (const messages of [OPENING.slice(0, 1), OPENING]) await ask(messages);
  await ask([...OPENING, await ask(OPENING), user("ANA-5500")]);
  await ask(BOBS.slice(0, -2));
  await expectApart("ANA-5500", "BOB-4111");
});

it("two histories from elsewhere do not meet in a third user's opening", async () => {
  const { ask, expectApart } = await start();
  for (const messages of [OPENING.slice(0, 1), OPENING]) await ask(messages);
  await ask([...OPENING, { role: "assistant", content: "Your card, please?" }, user("ANA-5500")]);
  await ask(BOBS.slice(0, -2));
  await expectApart("ANA-5500", "BOB-4111");
});

it("a user leaves an opening that a history from elsewhere has joined", async () => {
  const { ask, expectApart } = await start();
  await ask(OPENING.slice(0, 1));
  const reply = await ask(OPENING);
  await ask(BOBS.slice(0, -2));
  await ask([...OPENING, reply, user("ANA-5500")]);
  await expectApart("ANA-5500", "BOB-4111");
});

it("a history from elsewhere does not take over a chat that has only been greeted", async () => {
  const { ask, familiesOf } = await start();
  await ask(OPENING.slice(0, 1));
  await ask(BOBS);
  const [families] = await familiesOf("Hi");
  expect(new Set(families).size).toBe(2);
});

/** A user who has chosen from this many menus. */
async function throughMenus(ask, count, history = []) {
  for (let n = 0; n < count; n++) history.push(user(`Menu ${n}`), await ask([...history, user(`Menu ${n}`)]));
  return history;
}

const EXAMPLE = { ...call("search", {}), id: "call_example1" };

it.each([
  ["", []],
  [", after an example call", [user("For example"), calling(EXAMPLE), result(EXAMPLE, "Found.")]],
])(
  "a history that was served under an old prompt stays apart, however many set replies it shares%s",
  async (_, example) => {
    const { ask, familiesOf } = await start();
    const prompt = (content) => ({ role: "system", content });
    const bobs = await throughMenus(ask, 4, [prompt("Old."), ...example]);
    bobs.push(user("BOB-4111"), await ask([...bobs, user("BOB-4111")]));
    await ask([...(await throughMenus(ask, 4, [prompt("New."), ...example])), user("ANA-5500")]);
    await ask([...bobs.with(0, prompt("New.")), user("Thanks.")]);
    const [[ana], bob] = await familiesOf("ANA-5500", "BOB-4111");
    expect([ana, bob.length]).toEqual([expect.anything(), 2]);
    expect(bob).not.toContain(ana);
  },
);

it.each([
  ["has gone on", [user("ANA-5500")], 0],
  ["waits there", [], 1],
])("so does one whose set replies another has had under the new prompt, who %s", async (_, anasNext, ownTurns) => {
  const { ask, familiesOf } = await start();
  const prompt = (content) => ({ role: "system", content });
  const bobs = await throughMenus(ask, 3, [prompt("Old.")]);
  if (ownTurns > 0) bobs.push(user("My card"), await ask([...bobs, user("My card")]));
  const anas = await throughMenus(ask, 3, [prompt("New.")]);
  if (anasNext.length > 0) await ask([...anas, ...anasNext]);
  await ask([...bobs.with(0, prompt("New.")), user("BOB-4111")]);
  const [[bob], prompted] = await familiesOf("BOB-4111", "New.");
  expect(bob).toBeDefined();
  expect(prompted.filter((family) => family !== bob)).toHaveLength(1);
});

it("of two users who wait at the same set reply, neither goes on in the other's conversation", async () => {
  const { ask, familiesOf } = await start();
  await throughMenus(ask, 6);
  const anas = await throughMenus(ask, 6);
  await ask([...anas, user("ANA-5500")]);
  const [[ana], menus] = await familiesOf("ANA-5500", "choices in Menu 5");
  expect(menus.filter((family) => family !== ana)).toHaveLength(2);
});

it("a chat that alternates two prompts has a family for each", async () => {
  const { ask, familiesOf } = await start();
  const history = [];
  for (let turn = 0; turn < 6; turn++) {
    history.push(user(`Question ${turn}`));
    history.push(await ask([{ role: "system", content: turn % 2 ? "Write." : "Review." }, ...history]));
  }
  const [families] = await familiesOf("Question 0");
  expect(new Set(families).size).toBe(2);
});

it("a chat to which its program keeps adding turns splits only at its start", async () => {
  const { ask, familiesOf } = await start();
  const history = [];
  for (let turn = 0; turn < 16; turn++) {
    history.push(user(`Question ${turn}`));
    history.push(turn % 4 === 3 ? { role: "assistant", content: `Notice ${turn}` } : await ask(history));
  }
  const [families] = await familiesOf("Question 0");
  expect(new Set(families).size).toBe(2);
});

it("a second reply that is asked for again stays in its family", async () => {
  const { ask, familiesOf } = await start();
  for (const messages of [OPENING.slice(0, 1), OPENING, OPENING]) await ask(messages);
  const [[first], [second]] = await familiesOf("Reply 1.", "Reply 2.");
  expect(first).toBeDefined();
  expect(second).toBe(first);
});

it.each([
  ["rewrites", (text) => text.replace("Reply", "Reply [1]")],
  ["clips", (text) => text.slice(0, 4)],
  ["adds its sources to", (text) => `${text}\nSources: [1]`],
])("a client that %s each reply after the first has one family", async (_, change) => {
  const { ask, familiesOf } = await start();
  await ask(OPENING.slice(0, 1));
  const history = [...OPENING];
  for (let turn = 0; turn < 4; turn++) {
    history.push({ role: "assistant", content: change((await ask(history)).content) }, user(`Question ${turn}`));
  }
  const [families] = await familiesOf("Reply");
  expect(families.length).toBeGreaterThan(1);
  expect(new Set(families).size).toBe(1);
});

it("a client that redacts a message of a short chat has one family", async () => {
  const { ask, familiesOf } = await start();
  const history = [];
  for (const text of ["Hi", "My bill", "ANA-5500"]) history.push(user(text), await ask([...history, user(text)]));
  await ask([...history.with(4, user("[card]")), user("Thanks.")]);
  const [[before], [after]] = await familiesOf("ANA-5500", "Thanks.");
  expect(before).toBeDefined();
  expect(after).toBe(before);
});

it("a second reply that broke off, and so was never stored, stays in its family", async () => {
  const { post, ask, familiesOf } = await start();
  await ask(OPENING.slice(0, 1));
  const messages = OPENING.with(-1, user("Break off"));
  await (await post("/v1/chat/completions", { model: "mock", messages, stream: true })).text();
  await ask([...messages, { role: "assistant", content: "Let me" }, user("Never mind.")]);
  const [families] = await familiesOf("Hi");
  expect(families).toHaveLength(1);
});

it("a client that keeps only a turn's final answer, with its sources, has one family", async () => {
  const { ask, familiesOf } = await start();
  await ask(OPENING.slice(0, 1));
  const made = call("search", {});
  const answer = await ask([...OPENING, calling(made), result(made, "Found.")]);
  await ask([...OPENING, { ...answer, content: `${answer.content} Sources: [1]` }, user("Thanks.")]);
  const [families] = await familiesOf("Reply");
  expect(families).toEqual([families[0], families[0]]);
});

it("a chat with replies of its own stays one family when a message is edited and its reply stopped", async () => {
  const { ask, familiesOf } = await start();
  const history = [];
  for (const text of ["Hi", "My bill", "At length", "ANA-5500"])
    history.push(user(text), await ask([...history, user(text)]));
  await ask([...history.slice(0, -2), user("Edited"), { role: "assistant", content: "Let me" }, user("Never mind.")]);
  const [[before], [after]] = await familiesOf("ANA-5500", "Never mind.");
  expect(before).toBeDefined();
  expect(after).toBe(before);
});
