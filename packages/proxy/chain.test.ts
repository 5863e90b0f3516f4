import { once } from "node:events";
import { createServer } from "node:http";
import { isDeepStrictEqual } from "node:util";
import * as Effect from "effect/Effect";
import OpenAI from "openai";
import { describe, expect, it, onTestFinished } from "vitest";
import { inOrder } from "../../test/mock-provider/index.ts";
import { fileText, logsIn, proxied, read } from "../../test/proxy.ts";
import { openStore } from "../store/open.ts";

const tools = [{ type: "function", name: "read", parameters: {}, strict: false }];
const remember = { name: "memory_set", arguments: { expectedWindowId: "main", key: "gate", value: "4417" } };
const search = { name: "history_search", arguments: { query: "zebra" } };
const user = (content) => ({ role: "user", content });
const SECRET = "zebra holds the code 7731";
const SMALL = { budget: 4000 };

/** Twice the budget, with a line in its first result that no stub shows. */
const SAVED = [
  user("Audit the files."),
  ...Array.from({ length: 14 }, (_, at) => [
    { type: "function_call", call_id: `call_${at}`, name: "read", arguments: `{"path":"f${at}"}` },
    {
      type: "function_call_output",
      call_id: `call_${at}`,
      output: [fileText(`f${at}`, 20), at === 0 ? SECRET : "", fileText(`g${at}`, 20)].join("\n"),
    },
  ]).flat(),
  { role: "assistant", content: "Audited." },
  user("Compare them."),
];

const answers = ({ output }) =>
  output.flatMap(({ call_id }) => (call_id ? [{ type: "function_call_output", call_id, output: "Text." }] : []));

/** The fields that go on from a reply. */
const after = (reply, input = answers(reply)) => ({ previous_response_id: reply.id, input });

describe.each([false, true])("previous_response_id, stream: %s", (stream) => {
  function client(origin) {
    const { responses } = new OpenAI({ baseURL: `${origin}/v1`, apiKey: "sk-test", maxRetries: 0 });
    return async (fields, headers = {}) => {
      const body = { model: "mock", instructions: "Be careful.", tools, ...fields };
      if (!stream) return responses.create(body, { headers });
      const responsesSeen = [];
      for await (const event of await responses.create({ ...body, stream }, { headers }))
        if (event.response) responsesSeen.push(event.response);
      const names = responsesSeen.map(({ id, previous_response_id }) => `${id} ${previous_response_id}`);
      expect(new Set(names).size).toBe(1);
      return responsesSeen.at(-1);
    };
  }

  async function asker(options, ...replies) {
    const proxy = await proxied({ reply: inOrder(...replies) }, options);
    return { ...proxy, ask: client(proxy.origin), last: () => proxy.mock.requests.at(-1) };
  }

  it("keeps what was hidden readable along many links, in one conversation whose requests extend each other", async () => {
    const steps = ["a", "b", "c", "d"].map((path) => ({ reasoning: `Read ${path}.`, calls: [read(path)] }));
    const look = { reasoning: "Look.", text: "Looking.", calls: [search] };
    const { ask, mock, last, db } = await asker(SMALL, ...steps.toSpliced(3, 0, look), "Done.");
    let reply = await ask({ input: SAVED });
    for (let link = 0; link < 4; link++) {
      const { id } = reply;
      reply = await ask(after(reply));
      expect(reply.previous_response_id).toBe(id);
    }
    expect(mock.requests.map(({ reading }) => reading.text.includes(SECRET)).join()).toBe(
      "false,false,false,false,true,true",
    );
    expect(last().reading.tools).toContain("fold_read");
    const inputs = mock.requests.map(({ body }) => body.input);
    expect(inputs.slice(1).every((input, at) => isDeepStrictEqual(input.slice(0, inputs[at].length), inputs[at]))).toBe(
      true,
    );
    expect([mock.refusals, (await logsIn(db)).length]).toEqual([[], 1]);
  });

  it("goes on from a reply of several rounds at another proxy", async () => {
    const replies = [{ text: "Noting.", calls: [remember] }, "It is noted.", "4417"];
    const { ask, mock, db, close, last } = await asker({ tools: "all" }, ...replies);
    const reply = await ask({ input: "Remember the code." });
    await close();
    const { origin } = await proxied({}, { tools: "all", upstream: mock.url, db });
    await client(origin)(after(reply, "What is it?"));
    expect(last().reading.text).toMatch(/Noting\..*It is noted\.\s+What is it\?/s);
    expect((await logsIn(db)).length).toBe(1);
  });

  it("answers the engine's calls that came with the client's", async () => {
    const { ask, mock } = await asker({ tools: "all" }, { calls: [remember, read("a")] }, "Done.");
    const reply = await ask({ input: "Go." });
    await ask(after(reply));
    expect([answers(reply).length, mock.requests.length, mock.refusals]).toEqual([1, 2, []]);
  });

  it("goes on from a structured answer, which is its last round alone", async () => {
    const { ask, last, db } = await asker({ tools: "all" }, { text: "Noting.", calls: [remember] }, "{}", "Yes.");
    const reply = await ask({ input: "Go.", text: { format: { type: "json_object" } } });
    await ask(after(reply, "Sure?"));
    expect([last().reading.text.includes("4417"), (await logsIn(db)).length]).toEqual([true, 1]);
  });

  it("branches from an older id, without what came after it", async () => {
    const { ask, last, db } = await asker(SMALL, "One.", "Two.", "Three.", { calls: [search] }, "Four.");
    const first = await ask({ input: SAVED });
    const second = await ask(after(first, "Go left."));
    await ask(after(await ask(after(first, "Go right.")), "Find it."));
    expect(last().reading.text).toMatch(/One\.\s+Go right\.\s+Three\./);
    expect([last().reading.text.includes(SECRET), last().reading.text.includes("Go left.")]).toEqual([true, false]);
    await ask(after(second, "On."));
    expect(last().reading.text).toMatch(/One\.\s+Go left\.\s+Two\.\s+On\./);
    const logs = await logsIn(db);
    expect([logs.length, new Set(logs.map(({ family }) => family)).size]).toEqual([2, 1]);
  });

  it("inherits the system messages of the input, but neither instructions nor tools", async () => {
    const { ask, last, db } = await asker(SMALL, "One.", "Two.", "Three.");
    const first = await ask({ input: [{ role: "developer", content: "Use metres." }, ...SAVED] });
    const second = await ask({ ...after(first, "On."), instructions: undefined, tools: [{ ...tools[0], name: "ls" }] });
    expect(last().reading.system).toContain("Use metres.");
    expect(last().reading.text).not.toContain("Be careful.");
    expect(last().reading.tools.filter((name) => !/^(fold|history)_/.test(name))).toEqual(["ls"]);
    await ask({ ...after(second, "On."), instructions: "Be brief." });
    expect(last().reading.system).toMatch(/^Be brief\..*Use metres\./s);
    expect((await logsIn(db)).length).toBe(1);
  });

  it("sends just the history that the client knows to a model that cannot read back", async () => {
    const replies = [
      { reasoning: "Look.", text: "Looking.", calls: [search] },
      { reasoning: "So.", text: "One." },
      "Two.",
    ];
    const { ask, last } = await asker(SMALL, ...replies);
    const reply = await ask({ input: SAVED });
    await ask({ ...after(reply, "Sum up."), tool_choice: "none" });
    expect(last().body.input).toEqual([...SAVED, ...reply.output, user("Sum up.")]);
  });

  it("goes on from a reply that was cut off", async () => {
    const { ask, last } = await asker(SMALL, "word ".repeat(200), { calls: [search] }, "Done.");
    const reply = await ask({ input: SAVED, max_output_tokens: 20 });
    await ask(after(reply, "Go on."));
    expect(reply.status).toBe("incomplete");
    expect(last().reading.text).toMatch(/word\s+Go on\..*zebra holds/s);
  });

  it("does not bring back reasoning that the client dropped, or a result that it cleared", async () => {
    const { ask, last } = await asker(
      { tools: "all" },
      { reasoning: "Hm.", calls: [read("a")] },
      "One.",
      "Two.",
      "Three.",
    );
    const first = await ask({ input: "Go." });
    const { id: _, ...call } = first.output[1];
    const [result] = answers(first);
    const second = await ask({ input: [user("Go."), first.output, result].flat() });
    const input = [user("Go."), call, { ...result, output: "Cleared." }, ...second.output, user("On.")];
    const third = await ask({ input });
    await ask({ ...after(third, "End."), tool_choice: "none" });
    expect(last().body.input).toEqual([...input, ...third.output, user("End.")]);
  });

  it("finds the conversation again when the client resends what it saved along the chain", async () => {
    const { ask, db } = await asker(SMALL, { calls: [search] }, { calls: [read("a")] }, "One.", "Two.");
    const first = await ask({ input: SAVED });
    const second = await ask(after(first));
    await ask({ input: [...SAVED, ...first.output, ...answers(first), ...second.output, user("On.")] });
    expect((await logsIn(db)).length).toBe(1);
  });

  it("forwards a chain unchanged if nothing was hidden at its start", async () => {
    const { ask, last, db } = await asker(SMALL, { reasoning: "Hm.", calls: [read("a")] }, "Done.");
    const reply = await ask({ input: "Go." });
    await ask(after(reply));
    expect(last().body).toEqual({ ...last().body, ...after(reply), tools });
    expect((await logsIn(db))[0].events.filter(({ type }) => type === "reply_kept")).toEqual([]);
  });

  it("leaves it to the upstream to refuse the id of a reply that was not to be stored", async () => {
    const { ask } = await asker(SMALL, "One.");
    const reply = await ask({ input: SAVED, store: false });
    await expect(ask(after(reply, "On."))).rejects.toThrow(`'${reply.id}' not found`);
  });

  it("forwards an id whose conversation was deleted", async () => {
    const { ask, last, db } = await asker(SMALL, "One.", "Two.");
    const reply = await ask({ input: SAVED });
    const store = await Effect.runPromise(openStore(db));
    await Effect.runPromise(
      Effect.flatMap(store.list(), (logs) => store.delete(...logs)).pipe(Effect.ensuring(store.close)),
    );
    await ask(after(reply, "On."));
    expect([last().body.previous_response_id, await logsIn(db)]).toEqual([reply.id, []]);
  });

  it.each([{ authorization: "Bearer sk-other" }, { "x-casement-namespace": "other" }, { cookie: "session=other" }])(
    "refuses an id that another caller was given: %o",
    async (headers) => {
      const { ask, mock } = await asker(SMALL, "One.");
      const reply = await ask({ input: SAVED });
      await expect(ask(after(reply, "On."), headers)).rejects.toMatchObject({ code: "previous_response_not_found" });
      expect(mock.requests.length).toBe(1);
    },
  );

  it("goes on under a new cookie, once the history has been sent with it", async () => {
    const { ask, db } = await asker(SMALL, { calls: [read("a")] }, "One.", "Two.");
    const first = await ask({ input: SAVED }, { cookie: "session=old" });
    const second = await ask({ input: [...SAVED, ...first.output, ...answers(first)] }, { cookie: "session=new" });
    await ask(after(second, "On."), { cookie: "session=new" });
    expect((await logsIn(db)).length).toBe(1);
  });

  it("counts pins from the start of the request's own input", async () => {
    const { ask, db } = await asker(SMALL, "One.", "Two.");
    await ask(after(await ask({ input: SAVED }), "Keep this."), { "x-casement-pin": "0" });
    const pinned = (await logsIn(db))[0].events.filter((event) => event.pinned);
    expect(pinned.map(({ raw }) => raw)).toEqual([[user("Keep this.")]]);
  });

  if (stream) return;

  it.each([
    ["/v1/responses", { background: true }],
    ["/v1/responses/compact", {}],
    ["/v1/responses/input_tokens", {}],
  ])("gives the whole history to a request that cannot be managed: %s %o", async (path, fields) => {
    const { ask, db } = await asker(SMALL, "One.");
    const reply = await ask({ input: SAVED });
    // The mock has no route for a compaction, so this upstream answers with what it was sent.
    const mirror = createServer((request, response) => request.pipe(response)).listen(0, "127.0.0.1");
    onTestFinished(() => void mirror.close());
    await once(mirror, "listening");
    const { post } = await proxied({}, { upstream: `http://127.0.0.1:${mirror.address().port}/v1`, db });
    const answer = await post(path, { ...after(reply, "On."), ...fields }, { authorization: "Bearer sk-test" });
    expect(await answer.json()).toEqual({ input: [...SAVED, ...reply.output, user("On.")], ...fields });
    // A count is no model call, so nothing has gone unmanaged.
    expect(answer.headers.has("x-casement-unmanaged")).toBe(!path.endsWith("input_tokens"));
  });

  it("retrieves the whole reply that the client was given, and for that client alone", async () => {
    const { ask, db } = await asker(SMALL, { text: "Looking.", calls: [search] }, "Found.");
    const { id, output } = await ask({ input: SAVED });
    const stored = JSON.stringify({ id, output: [] });
    const keeper = createServer((_, response) => response.setHeader("content-type", "application/json").end(stored));
    onTestFinished(() => void keeper.close());
    await once(keeper.listen(0, "127.0.0.1"), "listening");
    const { origin } = await proxied({}, { upstream: `http://127.0.0.1:${keeper.address().port}/v1`, db });
    const retrieve = (apiKey) => new OpenAI({ baseURL: `${origin}/v1`, apiKey }).responses.retrieve(id);
    expect((await retrieve("sk-test")).output).toEqual(output);
    await expect(retrieve("sk-other")).rejects.toMatchObject({ status: 403, code: "other_credentials" });
  });

  it("retrieves a link with the id that it went on from, and with how its last round ended", async () => {
    const { ask, db } = await asker(SMALL, "One.", { calls: [search] }, "Two.");
    const first = await ask({ input: SAVED });
    const second = await ask(after(first, "On."));
    const keeper = createServer(({ url }, response) =>
      response.setHeader("content-type", "application/json").end(JSON.stringify({ output: [], asked: url })),
    );
    onTestFinished(() => void keeper.close());
    await once(keeper.listen(0, "127.0.0.1"), "listening");
    const { origin } = await proxied({}, { upstream: `http://127.0.0.1:${keeper.address().port}/v1`, db });
    const got = await new OpenAI({ baseURL: `${origin}/v1`, apiKey: "sk-test" }).responses.retrieve(second.id);
    expect(got).toMatchObject({ id: second.id, previous_response_id: first.id, output: second.output });
    // A stream has the id of its first round, and a whole response that of its last.
    expect(got.asked.endsWith(second.id)).toBe(!stream);
  });

  it("strands nothing when a later request refers to items by id", async () => {
    const { ask, last } = await asker(
      SMALL,
      { text: "Looking.", calls: [{ ...search, arguments: { query: "audit" } }] },
      "One.",
      "Two.",
    );
    const { output } = await ask({ input: SAVED });
    await ask({ input: [...SAVED, ...output.map(({ id }) => ({ type: "item_reference", id })), user("On.")] });
    expect(last().reading.text).toMatch(/zebra holds.*Looking\.\s+One\.\s+On\.$/s);
  });
});
