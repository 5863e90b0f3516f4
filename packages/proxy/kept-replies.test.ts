/** What becomes of a reply's id when the reply fails, or is deleted. */
import OpenAI from "openai";
import { describe, expect, it, vi } from "vitest";
import { inOrder } from "../../test/mock-provider/index.ts";
import { LONG_INPUT, logsIn, proxied } from "../../test/proxy.ts";

const tools = [{ type: "function", name: "read", parameters: {}, strict: false }];
const LOOK = { text: "Looking.", calls: [{ name: "fold_read", arguments: { id: "#1" } }] };

const clientAt = (origin, apiKey = "sk-test") =>
  new OpenAI({ baseURL: `${origin}/v1`, apiKey, maxRetries: 0 }).responses;
const shown = ({ output }) => output.map((item) => item.name ?? item.content[0].text);

/** A chain whose first link Casement has changed. `ask` gives the response as the client last saw it. */
async function chain(stream, ...replies) {
  const proxy = await proxied({ reply: inOrder("One.", ...replies) }, { budget: 4000 });
  const api = clientAt(proxy.origin);
  async function ask(from, input, stopsAt = undefined) {
    const body = { model: "mock", tools, input, previous_response_id: from?.id };
    if (!stream) return api.create(body);
    let seen: OpenAI.Responses.Response | undefined;
    try {
      for await (const event of await api.create({ ...body, stream })) {
        seen = event.response ?? seen;
        if (stopsAt && event.delta === stopsAt) break;
      }
    } catch (error) {
      if (!seen) throw error;
    }
    return seen;
  }
  return { ...proxy, api, ask, first: await ask(undefined, LONG_INPUT), last: () => proxy.mock.requests.at(-1) };
}

function expectManaged({ last, mock }, text) {
  expect([last().body.previous_response_id, mock.refusals]).toEqual([undefined, []]);
  expect(last().reading.tools).toContain("fold_read");
  expect(last().reading.text).toMatch(text);
}

describe.each([false, true])("stream: %s", (stream) => {
  it("gives and retrieves a reply that failed after a look-up as one, without the engine's calls", async () => {
    const { api, ask, first } = await chain(stream, LOOK, { ...LOOK, text: "Half.", fault: "failed" });
    const given = await ask(first, "On.");
    for (const reply of [given, await api.retrieve(given.id)]) {
      const error = { message: "The model failed." };
      expect(reply).toMatchObject({ id: given.id, status: "failed", error, previous_response_id: first.id });
      expect(shown(reply)).toEqual(["Looking.", "Half."]);
    }
  });

  it.each([
    [[], /One\.\s+On\.\s+Again\./],
    [[LOOK], /One\.\s+On\.\s+Looking\.\s+Again\./],
  ])("manages a request that goes on from a failed reply (%#)", async (before, text) => {
    const made = await chain(stream, ...before, { fault: "failed" }, "Two.");
    await made.ask(await made.ask(made.first, "On."), "Again.");
    expectManaged(made, text);
  });

  it("does not retrieve the reply before as the output of a failed one", async () => {
    const { api, ask, first } = await chain(stream, { fault: "failed" });
    expect((await api.retrieve((await ask(first, [])).id)).output).toEqual([]);
  });

  it("ends a deleted id at every proxy, and leaves none of its rounds upstream", async () => {
    const { api, ask, first, mock, db } = await chain(stream, LOOK, LOOK, "Two.");
    const second = await ask(first, "On.");
    await clientAt((await proxied({}, { upstream: mock.url, db })).origin).delete(second.id);
    expect([...mock.kept.keys()]).toEqual([first.id]);
    await expect(api.retrieve(second.id)).rejects.toMatchObject({ status: 404 });
    await expect(api.delete(second.id)).rejects.toMatchObject({ status: 404 });
    await expect(ask(second, "Again.")).rejects.toThrow(`'${second.id}' not found`);
  });

  it("goes on from the links before and after a deleted one", async () => {
    const made = await chain(stream, "Two.", "Three.", "Four.");
    const second = await made.ask(made.first, "Left.");
    const third = await made.ask(second, "On.");
    await made.api.delete(second.id);
    await made.ask(third, "End.");
    expectManaged(made, /Two\.\s+On\.\s+Three\.\s+End\./);
    expect((await logsIn(made.db)).length).toBe(1);
    await made.ask(made.first, "Right.");
    expectManaged(made, /One\.\s+Right\./);
  });
});

it.each([{ status: 400 }, { fault: "stream-error" }, { fault: "cut" }])(
  "keeps the id of a stream whose later round breaks: %o",
  async (broken) => {
    const made = await chain(true, LOOK, broken, "Two.");
    const { id } = await made.ask(made.first, "On.");
    const reply = await made.api.retrieve(id);
    expect([reply.status, reply.error.code, shown(reply)]).toEqual(["failed", "server_error", ["Looking."]]);
    await made.ask(reply, "Again.");
    expectManaged(made, /Looking\.\s+Again\./);
  },
);

it("keeps the id of a stream that the client left", async () => {
  const made = await chain(true, { text: "Half.", fault: "stall-in-stream" }, "Two.");
  const left = await made.ask(made.first, "On.", "Half.");
  await vi.waitFor(async () => expect((await made.api.retrieve(left.id)).status).toBe("failed"));
  await made.ask(left, "Again.");
  expectManaged(made, /On\.\s+Again\./);
});

it("notes no id for a failure that gave the client none", async () => {
  const { ask, first, db } = await chain(false, LOOK, { status: 500 });
  await expect(ask(first, "On.")).rejects.toMatchObject({ status: 500 });
  expect((await logsIn(db))[0].events.filter(({ type }) => type === "reply_kept")).toHaveLength(1);
});

describe("a request that ends with no id for the client", () => {
  const CUT = { text: "Half of it.", fault: "cut" };
  const asking = ({ id }, more = {}) => ({
    model: "mock",
    tools,
    input: "On, in JSON.",
    previous_response_id: id,
    ...more,
  });
  const expectKept = ({ kept }, ...replies) =>
    vi.waitFor(() => expect([...kept.keys()]).toEqual(replies.map(({ id }) => id)), { timeout: 20_000 });

  it("leaves no round upstream once the reply to the client's own retry is deleted", async () => {
    const { api, first, mock } = await chain(false, LOOK, LOOK, { status: 500 }, LOOK, "Two.");
    const second = await api.create(asking(first), { maxRetries: 1 });
    expect((await api.retrieve(second.id)).output_text).toMatch(/^Looking\.\s*Two\.$/);
    await api.delete(second.id);
    await expectKept(mock, first);
  });

  it.each([[[CUT]], [[LOOK, CUT]]])(
    "leaves none of a stream that broke off while it was held back (%#)",
    async (replies) => {
      const { api, first, mock } = await chain(true, ...replies);
      const stream = api.stream(asking(first, { text: { format: { type: "json_object" } } }));
      await expect(stream.finalResponse()).rejects.toThrow("No whole response");
      expect(mock.requests).toHaveLength(1 + replies.length);
      await expectKept(mock, first);
    },
  );

  it("leaves none if the client hangs up", async () => {
    const { api, first, mock } = await chain(false, LOOK, { fault: "stall" });
    const leaving = new AbortController();
    const asked = api.create(asking(first), { signal: leaving.signal });
    await vi.waitFor(() => expect([mock.requests.length, mock.kept.size]).toEqual([3, 2]), { timeout: 20_000 });
    leaving.abort();
    await expect(asked).rejects.toThrow("aborted");
    await expectKept(mock, first);
  });

  it("tries a delete again if the upstream fails it", async () => {
    const { api, first, mock } = await chain(false, LOOK, { status: 500 });
    vi.spyOn(mock.kept, "delete").mockImplementationOnce(() => {
      throw new Error("Down");
    });
    await expect(api.create(asking(first))).rejects.toMatchObject({ status: 500 });
    await expectKept(mock, first);
  });
});

it("deletes all the rounds of a stream that broke off by that stream's id, and not by its retry's", async () => {
  const { api, ask, first, mock } = await chain(true, LOOK, { text: "Half of it.", fault: "cut" }, "Two.");
  const broken = await ask(first, "On.");
  await api.delete((await ask(first, "On.")).id);
  expect(shown(await api.retrieve(broken.id))).toEqual(["Looking."]);
  await api.delete(broken.id);
  expect([...mock.kept.keys()]).toEqual([first.id]);
});

it.each(["before", "after"])("deletes all the rounds of a stream %s the client leaves it", async (when) => {
  const { api, first, mock } = await chain(true, LOOK, { text: "An answer. ".repeat(20), trickleMs: 5 });
  let id = "";
  for await (const event of await api.create({
    model: "mock",
    tools,
    input: "On.",
    previous_response_id: first.id,
    stream: true,
  })) {
    id ||= event.response?.id;
    if (!event.delta?.includes("An")) continue;
    if (when === "before") await api.delete(id);
    break;
  }
  if (when === "after") await api.delete(id);
  expect([...mock.kept.keys()]).toEqual([first.id]);
});

it("ends an id that the upstream deleted for another key", async () => {
  const { origin, ask, first } = await chain(false);
  await clientAt(origin, "sk-other").delete(first.id);
  await expect(ask(first, "On.")).rejects.toThrow(`'${first.id}' not found`);
});

it("ends an id that the upstream has lost, but only for the caller who was given it", async () => {
  const { origin, api, ask, first, mock } = await chain(false, "Two.");
  await clientAt(mock.origin).delete(first.id);
  await expect(clientAt(origin, "sk-other").delete(first.id)).rejects.toMatchObject({ status: 404 });
  await ask(first, "On.");
  await expect(api.delete(first.id)).rejects.toMatchObject({ status: 404 });
  await expect(ask(first, "On.")).rejects.toThrow(`'${first.id}' not found`);
});

it("keeps an id whose delete the upstream refused", async () => {
  const made = await chain(false, "Two.");
  vi.spyOn(made.mock.kept, "delete").mockImplementation(() => {
    throw new Error("Down");
  });
  await expect(made.api.delete(made.first.id)).rejects.toMatchObject({ status: 502 });
  await made.ask(made.first, "On.");
  expectManaged(made, /One\.\s+On\./);
});

it("ends a lost id for another key that could delete its other rounds", async () => {
  const { origin, ask, first, mock } = await chain(false, LOOK, "Two.");
  const second = await ask(first, "On.");
  await clientAt(mock.origin).delete(second.id);
  await expect(clientAt(origin, "sk-other").delete(second.id)).rejects.toMatchObject({ status: 404 });
  await expect(ask(second, "On.")).rejects.toThrow(`'${second.id}' not found`);
});
