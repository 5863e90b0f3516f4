import OpenAI from "openai";
import { expect, it } from "vitest";
import { fileText, proxied } from "../../../test/proxy.ts";
import { extendsView, NARRATIVE, narratingAgent, scriptedAgent } from "../../../test/scripted-agent.ts";
import { chaining } from "./chaining.ts";

const call = { type: "function_call", call_id: "c", name: "read", arguments: "{}" };
const bare = [
  { type: "reasoning", id: "rs_1", summary: [] },
  { ...call, id: "fc_1" },
];

it("asks the upstream not to keep a narrative, and still to keep the client's replies", async () => {
  const { origin, mock } = await proxied({ reply: narratingAgent() }, { tools: "all", maintenance: undefined });
  const { responses } = new OpenAI({ baseURL: `${origin}/v1`, apiKey: "sk-test", maxRetries: 0 });
  const tools = [{ type: "function", name: "read", parameters: {}, strict: false }];
  for (let next = { input: "Go." }; next.input.length > 0; ) {
    const { id, output } = await responses.create({ model: "mock", tools, ...next });
    const input = output.flatMap(({ call_id }) =>
      call_id ? [{ type: "function_call_output", call_id, output: fileText(call_id) }] : [],
    );
    next = { previous_response_id: id, input };
  }
  expect([mock.requests.at(-1).reading.text.includes(NARRATIVE), mock.refusals]).toEqual([true, []]);
  const stores = mock.requests.map(({ reading, body }) => `${extendsView(reading)} ${body.store}`);
  expect(new Set(stores)).toEqual(new Set(["false undefined", "true false"]));
});

it.each([
  [false, NARRATIVE],
  [true, NARRATIVE],
  [true, { text: NARRATIVE, fault: "cut" }],
  [true, { text: `${NARRATIVE} `.repeat(400), fault: "stall-in-stream" }],
])("deletes a narrative that had to be kept, as its reasoning is only an id (%#)", async (stream, narrative) => {
  const script = narratingAgent(() => narrative);
  const reply = (request) => {
    const given = script(request);
    return given.calls ? { ...given, reasoning: "Next." } : given;
  };
  const { origin, mock } = await proxied({ reply }, { tools: "all", maintenance: undefined });
  const { responses } = new OpenAI({ baseURL: `${origin}/v1`, apiKey: "sk-test", maxRetries: 0 });
  const tools = [{ type: "function", name: "read", parameters: {}, strict: false }];
  const input = [{ role: "user", content: "Go." }];
  while (input.at(-1).role !== "assistant") {
    const body = { model: "mock", tools, input };
    const { output } = await (stream ? responses.stream(body).finalResponse() : responses.create(body));
    for (const { encrypted_content: _, parsed_arguments: _parsed, ...item } of output) {
      input.push(item);
      if (item.call_id)
        input.push({ type: "function_call_output", call_id: item.call_id, output: fileText(item.call_id) });
    }
  }
  const narratives = mock.requests.filter(({ reading }) => extendsView(reading));
  expect([narratives.map(({ body }) => body.store), mock.refusals]).toEqual([[undefined], []]);
  expect(mock.requests.filter(({ response }) => !mock.kept.has(response.id))).toEqual(narratives);
});

it.each([
  [{}, false],
  [{ paged: true }, false],
  [{ body: { store: true } }, true],
])("with a maintenance model of %o, the provider keeps its narrative: %s", async (maintenance, isKept) => {
  const agent = await scriptedAgent({ format: "openai-responses", maintenance });
  await agent.work(6);
  await agent.compress();
  expect(await agent.view()).toContain(NARRATIVE);
  expect(new Set(agent.narrations().map(({ response }) => agent.mock.kept.has(response.id)))).toEqual(
    new Set([isKept]),
  );
});

it("leaves `store` alone where reasoning is only an id", () => {
  expect(chaining.unkept({ input: bare })).toEqual({ input: bare });
});

it("leaves such reasoning out of the history of a request that is not to be stored", () => {
  expect(chaining.withHistory({ previous_response_id: "r" }, bare).body).toEqual({ input: bare });
  expect(chaining.withHistory({ store: false }, bare).body.input).toEqual([call]);
});
