import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { openWorkspace } from "../workspace.ts";
import { chatForm } from "./host-form.ts";
import { makeReconciler } from "./reconciler.ts";

const run = Effect.runPromise;
const user = (content) => ({ role: "user", content });
const said = (content) => ({ role: "assistant", content });
const remember = (value) => ({
  ...said(null),
  tool_calls: [
    {
      id: "own",
      type: "function",
      function: { name: "memory_set", arguments: JSON.stringify({ expectedWindowId: "main", key: "k", value }) },
    },
  ],
});

/** With `cold`, each call has a new reconciler, as after a restart or in another process. */
async function setUp(cold = false) {
  const scope = Scope.makeUnsafe();
  onTestFinished(() => run(Scope.close(scope, Exit.void)));
  const workspace = await run(Scope.provide(openWorkspace({ db: ":memory:", contextLimit: 100_000 }), scope));
  const { store } = workspace;
  const warm = await run(makeReconciler(workspace));

  /** Each of `replies` is a message, or a function that gives one. */
  async function ask(history, replies, options = {}) {
    const reconciler = cold ? await run(makeReconciler(workspace)) : warm;
    const script = [replies].flat();
    const sent = [];
    const reply = await run(
      reconciler.call({ form: chatForm, history, tools: "recall", ...options }, ({ body }) =>
        Effect.tryPromise(async () => {
          sent.push(body.messages);
          const next = script.shift();
          return { items: [typeof next === "function" ? await next() : next] };
        }),
      ),
    );
    return { ...reply, id: reply.conversation.id, sent, history: [...history, ...reply.delivered] };
  }
  const textsOf = async (log) =>
    (await run(store.read(log, { types: ["message"] }))).map(({ event }) => event.raw[0].content);
  const logs = async () => Promise.all((await run(store.list())).map(textsOf));
  return { store, ask, logs };
}

const fail = () => Promise.reject(new Error("429"));

describe.each([false, true])("cold: %s", (cold) => {
  it("appends only what is new, and a retry nothing", async () => {
    const { ask, logs } = await setUp(cold);
    const next = [...(await ask([user("a")], said("b"))).history, user("c")];
    await expect(ask(next, fail)).rejects.toThrow();
    await ask(next, said("d"));
    expect(await logs()).toEqual([["a", "b", "c", "d"]]);
  });

  it("keeps the conversation when the prompt changes, and a later system message in its place", async () => {
    const { ask, logs } = await setUp(cold);
    const system = (content) => ({ role: "system", content });
    await ask([system("one"), user("a")], said("b"));
    const history = [system("two"), user("a"), said("b"), system("note"), user("c")];
    expect((await ask(history, said("d"))).sent).toEqual([history]);
    expect(await logs()).toHaveLength(1);
  });

  it("sends the engine's rounds again, which the host never got", async () => {
    const { ask } = await setUp(cold);
    const first = await ask([user("a")], [{ ...remember("v"), content: "Noting." }, said("b")], { tools: "all" });
    expect(first.delivered).toEqual([said("Noting.\n\nb")]);
    const { sent, id } = await ask([...first.history, user("c")], said("d"), { tools: "all" });
    expect(sent[0].slice(0, -2)).toEqual(first.sent[1]);
    expect(id).toBe(first.id);
  });

  it("leaves behind the engine's rounds of a call that failed", async () => {
    const { ask } = await setUp(cold);
    await expect(ask([user("a")], [remember("secret"), fail], { tools: "all" })).rejects.toThrow();
    expect(JSON.stringify((await ask([user("a")], said("b"), { tools: "all" })).sent)).not.toContain("secret");
  });

  it("branches on a regeneration, an edit and a compaction, and loses nothing", async () => {
    const { ask, logs } = await setUp(cold);
    const { history } = await ask([user("a")], said("b"));
    await ask([...history, user("c")], said("d"));
    await ask([...history, user("c")], said("again"));
    await ask([...history, user("edited")], said("e"));
    await ask([user("summary")], said("f"));
    expect((await logs()).map(String).sort()).toEqual(["a,b,c,again", "a,b,c,d", "a,b,edited,e", "summary,f"]);
  });

  it("notices a history that was edited in place", async () => {
    const { ask } = await setUp(cold);
    const { history } = await ask([user("a")], said("b"));
    history[0].content = "edited";
    expect((await ask([...history, user("c")], said("d"))).sent[0][0]).toEqual(user("edited"));
  });

  it("forks the loser of a race, before it serves its calls", async () => {
    const { ask, logs } = await setUp(cold);
    const options = { tools: "all" };
    const next = [...(await ask([user("a")], said("b"), options)).history, user("c")];
    const search = { id: "s", type: "function", function: { name: "history_search", arguments: '{"query":"zebra"}' } };
    const late = async () => {
      await ask(next, said("a zebra won"), options);
      return { ...said(null), tool_calls: [search] };
    };
    const loser = await ask(next, [late, said("lost")], options);
    expect(JSON.stringify(loser.sent)).not.toContain("won");
    expect((await logs()).map((texts) => texts.at(-1)).sort()).toEqual(["a zebra won", "lost"]);
  });

  it("keeps names and namespaces apart, and names a branch after its conversation", async () => {
    const { ask } = await setUp(cold);
    expect((await ask([user("a")], said("b"), { id: "one" })).id).toBe("one");
    expect((await ask([user("a"), said("b"), user("c")], said("d"), { id: "two" })).id).toBe("two");
    expect((await ask([user("x")], said("y"), { id: "one", namespace: "other" })).id).toBe("one");
    expect((await ask([user("x")], said("y"), { id: "one" })).id).toMatch(/^one~/);
  });

  it("starts again after a delete", async () => {
    const { ask, logs, store } = await setUp(cold);
    const { history, conversation } = await ask([user("a")], said("b"));
    await run(Effect.flatMap(store.find(conversation), store.delete));
    await ask([...history, user("c")], said("d"));
    expect(await logs()).toEqual([["a", "b", "c", "d"]]);
  });

  it("names the place of a bad message in the host's list", async () => {
    const { ask } = await setUp(cold);
    const { history } = await ask([user("a")], said("b"));
    await expect(ask([...history, { role: "robot" }], [])).rejects.toThrow("messages[2]");
    await expect(ask([...history, { role: "tool", tool_call_id: "x", content: "" }], [])).rejects.toThrow(
      "messages[2]",
    );
  });

  it("always sends the history that it was given, however requests interleave", async () => {
    const { ask } = await setUp(cold);
    const word = fc.constantFrom("x", "y");
    const batches = fc.array(fc.array(fc.tuple(fc.nat(), word, word), { maxLength: 3 }), { maxLength: 8 });
    const property = fc.asyncProperty(batches, async (plan) => {
      const known = [[]];
      for (const batch of plan) {
        const calls = batch.map(async ([pick, question, answer]) => {
          const history = [...known[pick % known.length], user(question)];
          const reply = await ask(history, said(answer));
          expect(reply.sent).toEqual([history]);
          return reply.history;
        });
        known.push(...(await Promise.all(calls)));
      }
    });
    await fc.assert(property, { seed: 4, numRuns: 25 });
  });
});

it("stops storing copies for a host that edits on every request, until it settles", async () => {
  const { ask, logs } = await setUp();
  const history = [];
  const stored = [];
  for (let step = 0; step < 64; step++) {
    history.push(user(`question ${step}`));
    const given = [...history, user(`It is ${step} o'clock`)];
    const { sent, delivered } = await ask(given, said(`answer ${step}`));
    expect(sent).toEqual([given]);
    history.push(...delivered);
    stored.push((await logs()).length);
  }
  expect(stored[62] - stored[30]).toBe(8);

  for (let step = 64; step < 128; step++) {
    history.push(user(`question ${step}`));
    history.push(...(await ask(history, said(`answer ${step}`))).delivered);
  }
  expect(await logs()).toContainEqual(history.map(({ content }) => content));
});

it("stores a branch that began in memory once it has grown by a quarter", async () => {
  const { ask, logs } = await setUp();
  const start = [...Array.from({ length: 8 }, (_, n) => [user(`q${n}`), said(`a${n}`)]).flat(), user("go")];
  let history = [];
  for (let attempt = 0; attempt < 10; attempt++) ({ history } = await ask(start, said(`try ${attempt}`)));
  expect(await logs()).toHaveLength(8);
  for (const n of [1, 2, 3]) ({ history } = await ask([...history, user(`more ${n}`)], said(`done ${n}`)));
  expect(await logs()).toContainEqual(history.map(({ content }) => content));
});
