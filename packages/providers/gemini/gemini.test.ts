import { GoogleGenAI } from "@google/genai";
import { describe, expect, test } from "vitest";
import { startEngine } from "../../../test/chat.ts";
import { inOrder, validate } from "../../../test/mock-provider/index.ts";
import { mockFor } from "../../../test/mocks.ts";
import { fileText, logsIn, proxied, read } from "../../../test/proxy.ts";
import { TOOLS } from "../../../test/scripted-agent.ts";
import { gemini } from "./index.ts";

const model = "gemini-3-pro-preview";
const tools = TOOLS.gemini;
const clientOf = (baseUrl) => new GoogleGenAI({ apiKey: "key", httpOptions: { baseUrl } });
const user = (text) => ({ role: "user", parts: [{ text }] });
const calling = (functionCall, rest = {}) => ({ role: "model", parts: [{ functionCall, ...rest }] });
const answer = ({ id, name, args }) => ({ functionResponse: { id, name, response: { output: fileText(args.path) } } });
const listing = { name: "fold_list" };
const PATH = `/v1beta/models/${model}:generateContent`;

/** Reads twelve files. It also calls the engine once alone, and once before a call of the client's. */
function reader() {
  let files = 0;
  return ({ index }) => {
    if (index === 3) return { text: "Looking back.", calls: [listing] };
    if (files === 12) return { reasoning: "All read.", text: "Done, and all is well." };
    return { reasoning: "Next.", text: "Reading.", calls: [...(index === 6 ? [listing] : []), read(`f${files++}`)] };
  };
}

describe.each([false, true])("calls without ids: %s", (noCallIds) => {
  test("Google's streamed chat goes past the budget through the proxy, as one conversation", async () => {
    const { origin, mock, db } = await proxied({ reply: reader(), noCallIds }, { budget: 4000, tools: "all" });
    const chat = clientOf(origin).chats.create({ model, config: { tools, systemInstruction: "Be brief." } });
    const [texts, names] = [[], []];
    for (let message = [{ text: "Read the files." }]; message.length > 0; ) {
      const parts = [];
      for await (const chunk of await chat.sendMessageStream({ message }))
        parts.push(...chunk.candidates[0].content.parts);
      const calls = parts.flatMap(({ functionCall }) => functionCall ?? []);
      texts.push(parts.flatMap(({ text, thought }) => (thought ? [] : (text ?? []))).join(""));
      names.push(...calls.map(({ name }) => name));
      message = calls.map(answer);
    }
    expect(mock.refusals).toEqual([]);
    expect(names).toEqual(Array(12).fill("read"));
    expect([texts[3], texts.at(-1)]).toEqual(["Looking back.\n\nReading.", "Done, and all is well."]);
    expect(Math.max(...mock.requests.map(({ inputTokens }) => inputTokens))).toBeLessThanOrEqual(4000);
    expect(JSON.stringify(mock.requests.at(-1).body)).toMatch(/<casement-(fold|checkpoint)>/);
    expect(JSON.stringify(mock.requests.map(({ body }) => body))).not.toContain("skip_thought_signature");
    expect(await logsIn(db)).toHaveLength(1);
    // What the client holds is valid without the proxy: the hidden call's signature went to the call that it saw.
    expect(
      validate("gemini", {
        contents: chat.getHistory(true).filter((_, at, all) => at <= all.findLastIndex(({ role }) => role === "user")),
        tools,
      }),
    ).toBeUndefined();
  });

  test("the library's requests go through Google's client", async () => {
    const mock = await mockFor({ reply: reader(), noCallIds });
    const chat = await (await startEngine({ budget: 4000 })).conversation("c", { format: "gemini" });
    await chat.append([{ role: "system", parts: [{ text: "Be brief." }] }, user("Read the files.")]);
    for (let done = false; !done; ) {
      const { contents, ...config } = await chat.request({ tools });
      const response = await clientOf(mock.origin).models.generateContent({ model, contents, config });
      const appended = await chat.append([response.candidates[0].content], { usage: response.usageMetadata });
      for (const { functionCall } of appended.pending)
        await chat.append([{ role: "user", parts: [answer(functionCall)] }]);
      done = appended.done;
    }
    expect(mock.refusals).toEqual([]);
    expect(mock.requests.at(-1).reading.system).toMatch(/^Be brief/);
    expect((await chat.rewrites()).length).toBeGreaterThan(0);
    expect(await chat.history()).toContainEqual(mock.requests[0].response.candidates[0].content);
  });
});

test.each([
  [
    "invents ids, as Gemini CLI does",
    true,
    (call, step) => [0, 0].map(() => ({ ...call, id: `read_1798000000000_${step}` })),
  ],
  ["answers without the call's id", false, (call) => [call, { ...call, id: undefined }]],
  ["gives only the response an id", true, (call, step) => [call, { ...call, id: `mine-${step}` }]],
])("a client that %s is managed as one conversation", async (_, noCallIds, resend) => {
  const { post, mock, db } = await proxied(
    { reply: ({ index }) => ({ reasoning: "Hm.", calls: [read(`f${index}`)] }), noCallIds },
    { budget: 3000 },
  );
  const contents = [user("Read the files.")];
  for (let step = 0; step < 9; step++) {
    const response = await post(PATH, { contents, tools });
    expect(response.headers.get("x-casement-unmanaged")).toBeNull();
    const { functionCall, thoughtSignature } = (await response.json()).candidates[0].content.parts.at(-1);
    const [call, answered] = resend(functionCall, step);
    contents.push(calling(call, { thoughtSignature }), { role: "user", parts: [answer(answered)] });
  }
  expect(mock.refusals).toEqual([]);
  expect(mock.requests.at(-1).inputTokens).toBeLessThanOrEqual(3000);
  expect(await logsIn(db)).toHaveLength(1);
});

test("a body in snake_case is managed, and no field is sent twice", async () => {
  const { post, mock } = await proxied({}, { budget: 3000 });
  const rounds = Array.from({ length: 9 }, (_, at) => [
    { role: "model", parts: [{ function_call: { name: "read", args: { path: `f${at}` } } }] },
    { parts: [{ function_response: { name: "read", response: { content: fileText(`f${at}`) } } }] },
  ]);
  await post(PATH, {
    system_instruction: { parts: { text: "Be brief." } },
    contents: [user("Read the files."), ...rounds.flat()],
    tools: [{ function_declarations: [{ name: "read" }] }, { googleSearch: {} }],
  });
  expect(mock.refusals).toEqual([]);
  expect(mock.requests[0].inputTokens).toBeLessThanOrEqual(3000);
  expect(mock.requests[0].reading).toMatchObject({
    system: expect.stringMatching(/^Be brief/),
    tools: expect.arrayContaining(["read", "fold_read"]),
  });
});

test("a signature that the model refuses is left out on a second try", async () => {
  const mock = await mockFor();
  const chat = await (await startEngine()).conversation("c", { format: "gemini" });
  const call = { id: "a", name: "read", args: { path: "a" } };
  await chat.append([
    user("Read."),
    calling(call, { thoughtSignature: "b3RoZXI=" }),
    { role: "user", parts: [answer(call)] },
  ]);
  expect((await chat.call({ baseUrl: mock.origin, model }, { tools })).done).toBe(true);
  expect(mock.refusals.map(({ rule }) => rule)).toEqual(["bad_signature"]);
});

test("Google's client sees an error that comes in a later round of a stream", async () => {
  const { origin } = await proxied(
    { reply: inOrder({ text: "Wait.", calls: [listing] }, { status: 503, body: "Down" }) },
    { tools: "all" },
  );
  const stream = await clientOf(origin).models.generateContentStream({ model, contents: "Hi", config: { tools } });
  const readAll = async () => {
    for await (const _ of stream);
  };
  await expect(readAll()).rejects.toThrow("The upstream answered 503");
});

test("only the guarded function of several in one entry gains the guard", async () => {
  const chat = await (await startEngine({ guardedTools: ["write"] })).conversation("c", { format: "gemini" });
  await chat.append([user("Hi")]);
  const write = { name: "write", parameters: { type: "OBJECT", properties: { headers: { type: "STRING" } } } };
  const [first, second] = (await chat.request({ tools: [{ functionDeclarations: [{ name: "read" }, write] }] }))
    .tools[0].functionDeclarations;
  expect(first).toEqual({ name: "read" });
  expect(Object.keys(second.parameters.properties).sort()).toEqual(["expectedWindowId", "headers"]);
});

test("a blocked prompt is a refusal", () => {
  expect(gemini.read({ promptFeedback: { blockReason: "PROHIBITED_CONTENT" } })).toMatchObject({ stop: "refusal" });
});

test.each([
  ["https://h", "m", "https://h/v1beta/models/m:generateContent"],
  ["https://h/v1alpha/", "tunedModels/m", "https://h/v1alpha/tunedModels/m:generateContent"],
  [
    "https://h/v1/projects/p/locations/l/publishers/google",
    "m",
    "https://h/v1/projects/p/locations/l/publishers/google/models/m:generateContent",
  ],
  ["https://h/v1/models/x:streamGenerateContent?alt=sse", "m", "https://h/v1/models/x:generateContent"],
  ["https://h", "m?key=a#b", "https://h/v1beta/models/m%3Fkey%3Da%23b:generateContent"],
])("finds the endpoint from %s and %s", (base, name, expected) => {
  expect(gemini.request({ baseUrl: new URL(base), model: name, stream: false, body: {} }).url.href).toBe(expected);
});

const call = { name: "read", args: { path: "a" } };
const signed = calling(call, { thoughtSignature: "skip_thought_signature_validator" });
const result = { role: "user", parts: [answer(call)] };
test.each([
  ["call_position", { contents: [signed, result] }],
  ["orphan_result", { contents: [user("Hi"), result] }],
  ["response_count", { contents: [user("Hi"), signed, signed, result, result] }],
  ["text_with_responses", { contents: [user("Hi"), signed, { parts: [answer(call), { text: "And?" }] }] }],
  ["missing_signature", { contents: [user("Hi"), calling(call), result] }],
  [undefined, { contents: [user("Hi"), calling(call), result, user("A new turn.")] }],
  ["role", { contents: [{ role: "system", parts: [{ text: "Hi" }] }] }],
  ["unknown_field", { contents: [user("Hi")], tool_choice: "none" }],
  ["several_tools", { contents: [user("Hi")], tools: [...tools, { functionDeclarations: [{ name: "b" }] }] }],
])("the strict mock's verdict is %s", (rule, body) => {
  expect(validate("gemini", body)?.rule).toBe(rule);
});
