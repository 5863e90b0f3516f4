/** What a client reads under the id of a reply to a request that Casement changed. */
import { once } from "node:events";
import { createServer } from "node:http";
import OpenAI from "openai";
import { describe, expect, it, onTestFinished } from "vitest";
import { inOrder } from "../../test/mock-provider/index.ts";
import { LONG_INPUT, proxied } from "../../test/proxy.ts";

const read = { type: "function", name: "read", parameters: {}, strict: false };
const look = { name: "fold_read", arguments: { id: "#1" } };
const LOOK = { text: "Looking.", calls: [look] };
const LOGPROBS = { include: ["message.output_text.logprobs"] };

const withLogprobs = (item) => ({ ...item, content: item.content?.map((part) => ({ ...part, logprobs: [item.id] })) });

/** Makes a reply. It is read through a provider that heeds `include`, repeats each request, and knows its callers. */
async function replied(stream, replies, fields = {}, options = {}) {
  const { origin, mock, db } = await proxied({ reply: inOrder(...replies) }, { budget: 4000, ...options });
  const at = (base, apiKey) => new OpenAI({ baseURL: `${base}/v1`, apiKey, maxRetries: 0 }).responses;
  const body = { model: "mock", tools: [read], instructions: "Be brief.", input: LONG_INPUT, stream, ...fields };
  let given = await at(origin, "sk-test").create(body);
  if (stream) for await (const event of given) given = event.response ?? given;
  const ids = [...mock.kept.keys()];
  const statuses = new Map();
  const provider = createServer(({ url, headers, method }, response) => {
    const id = url.split(/[/?]/)[3];
    const status = headers.authorization === "Bearer sk-stranger" ? 404 : statuses.get(id);
    const send = (json) => response.writeHead(status ?? 200, { "content-type": "application/json" }).end(json);
    if (status || !mock.kept.has(id)) return send(JSON.stringify({ error: { message: `No ${id}` } }));
    if (method === "DELETE") return send(JSON.stringify({ deleted: mock.kept.delete(id) }));
    const { tools, instructions } = mock.requests[ids.indexOf(id)].body;
    const kept = { ...mock.kept.get(id), tools, instructions };
    if (url.includes("stream=true")) return send(`data: ${JSON.stringify({ response: kept })}\n\n`);
    send(JSON.stringify(url.includes("logprobs") ? { ...kept, output: kept.output.map(withLogprobs) } : kept));
  });
  onTestFinished(() => void provider.close());
  await once(provider.listen(0, "127.0.0.1"), "listening");
  const reader = await proxied({}, { upstream: `http://127.0.0.1:${provider.address().port}/v1`, db });
  const { id, output } = given;
  return { id, output, ids, mock, statuses, as: (apiKey = "sk-test") => at(reader.origin, apiKey) };
}

describe.each([false, true])("stream: %s", (stream) => {
  it("retrieves and deletes the same reply under a new key that the provider accepts", async () => {
    const { id, output, as, mock } = await replied(stream, [LOOK, LOOK, "Found."]);
    expect(await as("sk-new").retrieve(id)).toMatchObject({ id, output, status: "completed" });
    await as("sk-new").delete(id);
    expect(mock.kept.size).toBe(0);
  });

  it("gives another key nothing that the provider withholds from it", async () => {
    const { id, output, ids, as, statuses } = await replied(stream, [LOOK, LOOK, "Found."]);
    await expect(as("sk-stranger").retrieve(id)).rejects.toThrow(`404 No ${id}`);
    statuses.set(ids[1], 404);
    await expect(as("sk-new").retrieve(id)).rejects.toMatchObject({ status: 403, code: "other_credentials" });
    expect((await as().retrieve(id)).output).toEqual(output);
  });

  it.each([[["Found."]], [[LOOK, LOOK, "Found."]]])("heeds `include` in every round (%#)", async (replies) => {
    const { id, output, as } = await replied(stream, replies);
    expect((await as().retrieve(id, LOGPROBS)).output).toEqual(output.map(withLogprobs));
  });
});

it("passes on the provider's failure to give a round", async () => {
  const { id, ids, as, statuses } = await replied(false, [LOOK, "Found."]);
  statuses.set(ids[0], 429);
  await expect(as().retrieve(id, LOGPROBS)).rejects.toMatchObject({ status: 429 });
});

it.each([
  [[read]],
  [[read, { ...read, name: "history_search" }]],
  [[{ type: "namespace", name: "functions", description: "", tools: [read] }]],
])("retrieves the client's own tools and instructions (%#)", async (tools) => {
  const { id, as } = await replied(false, ["Found."], { tools }, { tools: "all" });
  const got = await as().retrieve(id);
  expect([got.tools, got.instructions]).toEqual([tools, "Be brief."]);
});

it("refuses to list a view as the client's input, and lists an input that went unchanged", async () => {
  const changed = await replied(false, ["Found."]);
  await expect(changed.as().inputItems.list(changed.id)).rejects.toMatchObject({ status: 400, code: "not_as_sent" });
  const whole = await replied(false, ["Found."], { input: "Hello." });
  expect((await whole.as().inputItems.list(whole.id).asResponse()).status).toBe(200);
});

it.each([[[LOOK, "Found."]], [[{ calls: [look, { name: "read", arguments: {} }] }]]])(
  "refuses to replay a stream that holds the engine's calls (%#)",
  async (replies) => {
    const { id, as } = await replied(true, replies);
    await expect(as().retrieve(id, { stream: true })).rejects.toMatchObject({ status: 400, code: "not_as_sent" });
  },
);

it("replays a stream that the client got whole", async () => {
  const { id, output, as } = await replied(true, ["Found."]);
  const events = [];
  for await (const event of await as().retrieve(id, { stream: true })) events.push(event);
  expect(events).toMatchObject([{ response: { id, output } }]);
});
