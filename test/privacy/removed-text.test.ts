// What a client removes must not reach the model through anything that was made from it. The model is scripted.
import { describe, expect, it } from "vitest";
import { fileText, logsIn, proxied } from "../proxy.ts";

const tools = [{ type: "function", function: { name: "read" } }];
const user = (content) => ({ role: "user", content });
const use = (name, args, more = {}) => ({ calls: [{ name, arguments: args }], ...more });
const read = (path, more) => use("read", { path }, more);
const search = (query) => use("history_search", { query });
const remember = (value) => use("memory_set", { expectedWindowId: "main", key: "k", value });
const SECRET = "quokka";

/** `ask` sends `messages`, has the model give `replies`, and adds the answer to `history`. `sent` is the last request. */
async function chat(options = {}, headers = { "x-casement-conversation": "chat" }, fields = {}) {
  const script = [];
  function reply({ body, turns }) {
    if (!turns.at(-1).text.includes("about to be hidden")) return script.shift();
    const seen = JSON.stringify(body).includes(SECRET) ? `It concerns a ${SECRET}.` : "Nothing stood out.";
    return `The agent has read several files in turn. ${seen}`;
  }
  const { post, mock, db } = await proxied({ reply }, options);
  const history = [];
  async function ask(replies, messages = history) {
    script.push(...[replies].flat());
    const response = await post("/v1/chat/completions", { model: "mock", messages, tools, ...fields }, headers);
    const { message } = (await response.json()).choices[0];
    expect([script, mock.refusals]).toEqual([[], []]);
    history.push(message);
    return message;
  }
  const say = (text, replies) => ask(replies, history.push(user(text)) && history);
  async function step(replies, result, messages) {
    const { tool_calls } = await ask(replies, messages);
    history.push({ role: "tool", tool_call_id: tool_calls[0].id, content: result });
  }
  const sent = () => JSON.stringify(mock.requests.at(-1).body.messages);
  return { history, ask, say, step, sent, logs: () => logsIn(db) };
}

describe("a narrative", () => {
  /** Reads files until the view has a narrative. `shape` gives each request's messages. */
  async function narrated({ shape = (history) => history, reasoning, result = "" }) {
    const agent = await chat({ budget: 8000, maintenance: undefined });
    agent.history.push(user("Read the files."));
    for (let n = 0; n === 0 || !agent.sent().includes("Summary through"); n++) {
      const more = { text: "I will now read the next file. ".repeat(60), reasoning };
      await agent.step(read(`f${n}`, more), (n === 0 && result) || fileText(`f${n}`, 60), shape(agent.history));
    }
    expect(agent.sent()).toContain(`It concerns a ${SECRET}`);
    return agent;
  }

  it("goes with the reasoning that its writer saw", async () => {
    const { ask, history, sent, logs } = await narrated({ reasoning: `Perhaps a ${SECRET}.` });
    await ask(
      "Done.",
      history.map(({ reasoning_content: _, ...message }) => message),
    );
    expect(sent()).not.toContain(SECRET);
    expect(await logs()).toHaveLength(1);
  });

  it("stays while the reasoning does", async () => {
    const { ask, sent } = await narrated({ reasoning: `Perhaps a ${SECRET}.` });
    await ask("Done.");
    expect(sent()).toContain(`It concerns a ${SECRET}`);
  });

  it.each([
    ["slides past", (history) => history.toSpliced(1, 2)],
    ["clears", (history) => history.with(2, { ...history[2], content: "Cleared." })],
  ])("goes with a result that the client %s, and the log goes on", async (_, change) => {
    const { ask, history, sent, logs } = await narrated({ result: `A ${SECRET}.` });
    await ask([use("fold_read", { id: "#1-#60" }), "Done."], change(history));
    expect(sent()).not.toContain(SECRET);
    expect(await logs()).toHaveLength(1);
  });

  it("goes with the words of an old prompt, and the log goes on", async () => {
    const shape = (history, pet = SECRET) => [{ role: "system", content: `The user has a ${pet}.` }, ...history];
    const { ask, history, sent, logs } = await narrated({ shape });
    await ask("Done.", shape(history, "pet"));
    expect(sent()).not.toContain(SECRET);
    expect(await logs()).toHaveLength(1);
  });
});

describe.each(["recall", "all"])("a look-up, with the tools %s,", (mode) => {
  const slide = (history) => history.toSpliced(1, 2);
  const clear = (history) => history.with(2, { ...history[2], content: "Cleared." });

  async function lookedUp(...lookUps) {
    const agent = await chat({ budget: 8000, tools: mode });
    agent.history.push(user("Read the files on the animal and the plant."));
    for (let n = 0; n < 3 || !agent.sent().includes("are hidden"); n++) {
      const opening = ["The animal: quokka", "The plant: wattle"][n] ?? "";
      await agent.step(read(`f${n}`), `${opening}\n${fileText(`f${n}`, 60)}`);
    }
    await agent.step([...lookUps, read("last")], "Short.");
    return agent;
  }

  it.each([slide, clear])("loses what it quoted of a removed message, and keeps the rest: %o", async (change) => {
    const { ask, history, sent, logs } = await lookedUp(search("ANIMAL"), search("PLANT"));
    expect(sent()).toContain(SECRET);
    await ask("Done.", change(history));
    expect(sent()).not.toContain(SECRET);
    expect(sent()).toContain("PLANT");
    expect(await logs()).toHaveLength(1);
  });

  it.each([slide, clear])("cannot be read back for that either: %o", async (change) => {
    const { ask, history, sent, logs } = await lookedUp(search("ANIMAL"));
    const id = (await logs())[0].events.findLastIndex(({ outcome }) => outcome) + 1;
    await ask([use("fold_read", { id: `#${id}` }), "Done."], change(history));
    expect(sent()).toContain(`#${id}, to its end`);
    expect(sent()).not.toContain(SECRET);
  });

  it("needs no branch if its words leave together with what they repeat", async () => {
    const { ask, history, sent, logs } = await lookedUp({ ...search("policy"), text: `It is a ${SECRET}.` });
    await ask(read("next"));
    history.push({ role: "tool", tool_call_id: history.at(-1).tool_calls[0].id, content: "Short." });
    await ask("Done.", [history[0], ...history.slice(-2)]);
    expect(sent()).not.toContain(SECRET);
    expect(await logs()).toHaveLength(1);
  });

  it("goes if its query repeats a removed message", async () => {
    const { ask, history, sent } = await lookedUp(search("WATTLE"));
    await ask("Done.", mode === "recall" ? history.toSpliced(1, 4) : history.toSpliced(3, 2));
    expect(sent()).not.toMatch(/wattle/i);
  });
});

it("words beside a look-up that the client never got go with the result that they repeat", async () => {
  const { say, step, ask, history, sent } = await chat({ budget: 8000 }, undefined, {
    response_format: { type: "json_object" },
  });
  history.push(user("Answer in JSON."));
  await step(read("f0"), `The animal: ${SECRET}`);
  for (let n = 1; !sent().includes("are hidden"); n++) await step(read(`f${n}`), fileText(`f${n}`, 60));
  await ask([use("history_search", { query: "policy" }, { text: `It is a ${SECRET}.` }), "{}"]);
  await say("Go on.", '{"next":1}');
  history[2].content = "Cleared.";
  expect(JSON.stringify(history)).not.toContain(SECRET);
  await say("Which animal?", '{"next":2}');
  expect(sent()).not.toContain(SECRET);
});

describe("memory", () => {
  const recall = [use("window_read", { windowId: "main" }), "Done."];

  it.each([
    ["deleted", (history) => history.toSpliced(2, 1)],
    ["shortened", (history) => history.with(2, user("Note this."))],
    ["redacted", (history) => history.with(2, user("Note this. I have a ****."))],
  ])("does not keep the words of the last message once it is %s", async (_, change) => {
    const { say, ask, history, sent } = await chat({ tools: "all" });
    await say("Hi", "Hello.");
    await say(`Note this. I have a ${SECRET}.`, [remember(`has a ${SECRET}`), "Noted."]);
    await ask(recall, [...change(history), user("Go on.")]);
    expect(sent()).not.toContain(SECRET);
  });

  it("does not keep the words of an old prompt", async () => {
    const { ask, history, sent } = await chat({ tools: "all" });
    const under = (pet) => [{ role: "system", content: `The user has a ${pet}.` }, user("Hi"), ...history];
    await ask([remember(`has a ${SECRET}`), "Hello."], under(SECRET));
    await ask(recall, [...under("pet"), user("Go on.")]);
    expect(sent()).not.toContain(SECRET);
  });

  it.each(["", "\nIt is noon."])(
    "does not keep a result that is singled out, after the passing note %j",
    async (note) => {
      const { ask, step, history, sent } = await chat({ tools: "all" });
      history.push(user("Read the files."));
      await step(read("a"), fileText("a"), [user(`Read the files.${note}`)]);
      await step(read("b"), `A ${SECRET}.\n${fileText("b")}`);
      await step([remember(`a ${SECRET}`), read("c")], fileText("c"));
      await step(read("d"), fileText("d"));
      await ask(recall, history.with(4, { ...history[4], content: "Removed." }));
      expect(sent()).not.toContain(SECRET);
    },
  );
});

describe("the history behind a summary", () => {
  const SUMMARY = "The agent has read several files in turn.\nIt found an animal in the first.\nIt should go on.";

  async function summarised(request = (history) => history) {
    const agent = await chat({ tools: "all" });
    await agent.say("Hi", "Hello, what can I do?");
    await agent.say("The first animal is a wombat.", "That is good to know.");
    await agent.say(`The second animal is a ${SECRET}.`, [remember(SECRET), "That is good to know too."]);
    const { history } = agent;
    await agent.ask(`<summary>\n${SUMMARY}\n</summary>`, [...request(history), user("Summarise all this.")]);
    history.pop();
    return agent;
  }
  const redacted = (messages) => JSON.parse(JSON.stringify(messages).replaceAll(SECRET, "****"));
  const lookUp = [search("ANIMAL"), use("window_read", { windowId: "main" }), "Done."];

  it("is searched while the client keeps the summary whole", async () => {
    const { ask, history, sent } = await summarised();
    await ask(lookUp, [user(`So far: ${SUMMARY}`), ...history.slice(-2), user("Go on.")]);
    expect(sent()).toContain("wombat");
  });

  it("is closed to a client that has only deleted all but the last reply", async () => {
    const { ask, say, history, sent } = await chat({ tools: "all" });
    for (const text of ["The animal is a wombat.", "Thanks.", "Bye."])
      await say(text, `I have read this: ${text.length}.`);
    await ask(lookUp, [user("Hello."), history.at(-1), user("Go on.")]);
    expect(sent()).not.toContain("wombat");
  });

  it("is closed once the client edits the summary", async () => {
    const { ask, sent } = await summarised();
    await ask(lookUp, [user(SUMMARY.replace("an animal", "something")), user("Go on.")]);
    expect(sent()).not.toContain("wombat");
  });

  it("lacks the old version of a message that the client keeps after the summary", async () => {
    const { ask, history, sent } = await summarised();
    await ask(lookUp, redacted([user(SUMMARY), ...history.slice(-2), user("Go on.")]));
    expect(sent()).not.toContain(SECRET);
  });

  it("lacks it too if the client edits that message later", async () => {
    const { ask, say, history, sent } = await summarised();
    history.splice(0, 4, user(SUMMARY));
    for (const text of ["One.", "Two.", "Three."]) await say(text, `${text} And?`);
    await ask(lookUp, redacted([...history, user("Go on.")]));
    expect(sent()).not.toContain(SECRET);
  });

  it("lacks a message that was removed before a transcript was sent for the summary", async () => {
    const transcript = (history) => [
      user(history.toSpliced(2, 1).reduce((all, { content }) => `${all}\n${content}`, "")),
    ];
    const { ask, history, sent } = await summarised(transcript);
    await ask(lookUp, [user(SUMMARY), history.at(-1), user("Go on.")]);
    expect(sent()).toContain("The second animal");
    expect(sent()).not.toContain("wombat");
  });
});
