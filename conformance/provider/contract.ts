import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { open } from "../../packages/library/index.ts";
import { type Json, type JsonObject, objectIn } from "../../packages/protocol/json.ts";
import type { Endpoint } from "../../packages/providers/endpoint.ts";
import type { Items } from "../../packages/providers/format.ts";
import type { Provider } from "../../packages/providers/provider.ts";

/** One response of the API, as it was received. Its reply must hold some text and at least one call. */
export interface ProviderSamples {
  /** The whole body, with its usage. */
  readonly response: object;
  /** The parsed `data` of each event, when the same response is streamed. */
  readonly events: readonly object[];
}

interface JsonSamples {
  readonly response: JsonObject;
  readonly events: readonly JsonObject[];
}

export interface ProviderTest {
  readonly name: string;
  /** It rejects if the provider breaks the contract. */
  run(provider: Provider, samples: ProviderSamples): Promise<void>;
}

type Test = (provider: Provider, samples: JsonSamples) => void | Promise<void>;

const SPEC = { name: "look_up", description: "Looks up.", parameters: { type: "object", properties: {} } };
const ODD_TEXT = ' Quotes " \\ and 窓😀\n';

/** Frozen throughout, so that a function which changes its input throws. */
function frozen<Value>(value: Value): Value {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

function replyIn(provider: Provider, response: JsonObject): Items {
  const parsed = provider.read(response);
  assert(parsed, "`read` does not know the response");
  return frozen(parsed.items);
}

/** What a client can tell of a reply, apart from the breaks between its rounds. */
function gistOf({ format }: Provider, reply: Items): Json {
  const { text, calls } = format.read(reply);
  return [text.replace(/\s+/g, " ").trim(), calls.map(({ id, name, arguments: json }) => [id, name, json])];
}

function assemble(provider: Provider, events: readonly JsonObject[]) {
  const assembler = provider.assembler();
  const deltas = events.flatMap((event) => assembler.push(event) ?? []);
  return { deltas, ...assembler.finish() };
}

const resultsFor = ({ format }: Provider, reply: Items, text: string): JsonObject[] =>
  format.read(reply).calls.map(({ id, name }) => format.result(id, text, false, name));

/** Whether `item` is somewhere in `value`, unchanged. */
const holds = (value: unknown, item: JsonObject): boolean =>
  isDeepStrictEqual(value, item) ||
  (typeof value === "object" && value !== null && Object.values(value).some((child) => holds(child, item)));

const BUDGET = 4000;

/** The request after twelve rounds that hold several times the budget. */
async function foldedRequest(provider: Provider, response: JsonObject): Promise<JsonObject> {
  const { format } = provider;
  const reply = replyIn(provider, response);
  const engine = await open({ db: ":memory:", contextLimit: 2 * BUDGET, budget: BUDGET, tools: "recall" });
  try {
    const chat = await engine.conversation("long", { format: provider });
    await chat.append([format.say("user", "Keep these words.")]);
    for (let round = 0; round < 12; round++) {
      await chat.request({ system: "Be brief.", tools: [format.tool(SPEC)] });
      await chat.append([...reply, ...resultsFor(provider, reply, `Round ${round} is in order. `.repeat(100))]);
    }
    assert((await chat.rewrites()).length > 0, "Nothing was hidden");
    return objectIn(await chat.request());
  } finally {
    await engine.close();
  }
}

const TESTS: Record<string, Test> = {
  "reads a response's text, calls, stop and usage, and no other body"(provider, { response }) {
    const parsed = provider.read(response);
    const { role, text, calls } = provider.format.read(replyIn(provider, response));
    assert.deepEqual([parsed?.stop, role, text !== "", calls.length > 0], ["normal", "assistant", true, true]);
    const usage = provider.format.usage(parsed?.usage ?? response.usage);
    assert(usage && usage.input > 0, "The usage has no input size");
    assert.deepEqual(provider.format.usage(response), usage);
    assert.equal(provider.read({ unrelated: true }), undefined);
  },

  "assembles a stream into exactly the reply that was not streamed"(provider, { response, events }) {
    const { complete, body, deltas } = assemble(provider, events);
    assert(complete, "The whole stream is not complete");
    assert.deepEqual(replyIn(provider, body), replyIn(provider, response));
    assert.deepEqual(provider.format.usage(body), provider.format.usage(response));
    const streamed = deltas.flatMap(({ type, text }) => (type === "text" ? [text] : [])).join("");
    assert.equal(streamed, provider.format.read(replyIn(provider, response)).text);
  },

  "does not take half a stream for a whole one"(provider, { events }) {
    assert.equal(assemble(provider, events.slice(0, Math.floor(events.length / 2))).complete, false);
  },

  "reads back the messages and tools that it writes"({ format }) {
    for (const role of ["system", "user", "assistant"] as const) {
      const { role: read, text } = format.read([format.say(role, ODD_TEXT)]);
      assert.deepEqual([read, text], [role, ODD_TEXT]);
    }
    const { role, results } = format.read([format.result("call_1", ODD_TEXT, false, SPEC.name)]);
    const given = results.map(({ callId, text, failed }) => ({ callId, text, failed }));
    assert.deepEqual([role, given], ["tool", [{ callId: "call_1", text: ODD_TEXT, failed: false }]]);
    const tool = frozen(format.tool(SPEC));
    assert.deepEqual(format.toolNames(tool), [SPEC.name]);
    assert(
      holds(
        format.withParameters(tool, () => ({ title: "Changed" }), SPEC.name),
        { title: "Changed" },
      ),
    );
  },

  async "stores, exports and sends messages exactly as they came"(provider, { response }) {
    const { format } = provider;
    const reply = replyIn(provider, response);
    const messages = [format.say("user", ODD_TEXT), ...reply, ...resultsFor(provider, reply, ODD_TEXT)].map((item) =>
      frozen({ ...item, unknown_field: [1, null, { kept: true }] }),
    );
    const engine = await open({ db: ":memory:", contextLimit: 100_000, tools: "recall" });
    try {
      const chat = await engine.conversation("short", { format: provider });
      await chat.append(messages);
      const copy = await engine.import(JSON.parse(JSON.stringify(await chat.export())), { id: "copy" });
      assert.deepEqual([await chat.history(), await copy.history()], [messages, messages]);
      const request = await chat.request();
      for (const item of messages) assert(holds(request, item), `The request lacks ${JSON.stringify(item)}`);
    } finally {
      await engine.close();
    }
  },

  async "sends the prompt, the user's words, stubs and the read tools after a fold"(provider, { response }) {
    const json = JSON.stringify(await foldedRequest(provider, response));
    for (const wanted of ["Be brief.", "Keep these words.", "<casement-", '"fold_read"', `"${SPEC.name}"`]) {
      assert(json.includes(wanted), `The request lacks ${wanted}`);
    }
  },

  "joins replies, and takes out calls and reasoning, without losing anything else"(provider, { response }) {
    const { format } = provider;
    const reply = replyIn(provider, response);
    const { text } = format.read(reply);
    assert.deepEqual(
      gistOf(
        provider,
        format.join([reply], () => false),
      ),
      gistOf(provider, reply),
    );
    assert.deepEqual(
      gistOf(
        provider,
        format.join([reply, reply], () => true),
      ),
      gistOf(provider, [format.say("assistant", `${text} ${text}`)]),
    );
    assert.deepEqual(gistOf(provider, format.withoutReasoning(reply)), gistOf(provider, reply));
    assert.equal(format.read(format.withoutReasoning(reply)).reasoning, "");
  },
};

/** What the client is sent for the same stream once for each of `rounds`. In a round that is true, its calls are hidden. */
function splice(
  provider: Provider,
  endpoint: Endpoint,
  { response, events }: JsonSamples,
  rounds: boolean[],
): JsonObject[] {
  const splicer = endpoint.splicer({});
  const sent: JsonObject[] = [];
  let held: JsonObject[] = [];
  for (const hides of rounds) {
    const assembler = provider.assembler();
    splicer.begin(() => hides);
    const steps = events.map((event) => splicer.push(event, assembler.push(event) ?? []));
    sent.push(...steps.flatMap(({ send = [] }) => send));
    held = steps.flatMap(({ hold = [] }) => hold);
  }
  const reply = replyIn(provider, response);
  const replies = rounds.map((hides) => provider.format.join([reply], () => hides));
  return [
    ...sent,
    ...splicer.end(
      held,
      endpoint.withReply(
        response,
        provider.format.join(replies, () => false),
      ),
    ),
  ];
}

const ENDPOINT_TESTS: Record<
  string,
  (provider: Provider, endpoint: Endpoint, samples: JsonSamples) => void | Promise<void>
> = {
  async "manages the provider's own request, in which every call has its result"(provider, endpoint, { response }) {
    const { format } = provider;
    const view = await foldedRequest(provider, response);
    const call = { baseUrl: new URL("http://localhost/v1"), model: "model", stream: true, body: view };
    const { url, body } = frozen(provider.request(call));
    assert(endpoint.route(url), `No route takes ${url.pathname}`);
    assert.equal(endpoint.route(new URL("/v1/embeddings", url)), undefined);
    assert.equal(endpoint.obstacle(body), undefined);
    const history = endpoint.history(endpoint.withView(body, view, undefined))?.history ?? [];
    const contents = format.group(history.map(objectIn)).map(format.read);
    const called = contents.flatMap(({ calls }) => calls.map(({ id }) => id));
    assert(called.length > 0, "The history has no calls");
    assert.deepEqual(
      contents.flatMap(({ results }) => results.map(({ callId }) => callId)),
      called,
    );
  },

  "passes a stream on, and splices two into one without the hidden calls"(provider, endpoint, samples) {
    const reply = replyIn(provider, samples.response);
    const { format } = provider;
    for (const rounds of [[false], [true, false]]) {
      const { complete, body, deltas } = assemble(provider, splice(provider, endpoint, samples, rounds));
      const expected = format.join(
        rounds.map((hides) => format.join([reply], () => hides)),
        () => false,
      );
      assert(complete, "The spliced stream is not complete");
      assert.deepEqual(gistOf(provider, replyIn(provider, body)), gistOf(provider, expected));
      const calls = new Set(deltas.flatMap((delta) => (delta.type === "call" ? [delta.index] : [])));
      assert.equal(calls.size, format.read(reply).calls.length);
    }
  },
};

const testsOf = (prefix: string, tests: [string, Test][]): ProviderTest[] =>
  tests.map(([name, test]) => ({
    name: prefix + name,
    run: async (provider, samples) => test(provider, frozen(JSON.parse(JSON.stringify(samples)))),
  }));

/** What the library relies on in a `Provider`, as tests for any runner. */
export const providerContract: readonly ProviderTest[] = testsOf("", Object.entries(TESTS));

/** What the proxy relies on besides. */
export const endpointContract: readonly ProviderTest[] = testsOf(
  "the endpoint ",
  Object.entries(ENDPOINT_TESTS).map(([name, test]) => [
    name,
    (provider, samples) => {
      assert(provider.endpoint, "The provider has no endpoint");
      return test(provider, provider.endpoint, samples);
    },
  ]),
);
