/** An image that a tool returned may be the only copy, so the model must be able to see it again. */

import { expect, test } from "vitest";
import { z } from "zod";
import { formats } from "../../packages/providers/formats.ts";
import { startEngine } from "../chat.ts";
import { rig, runAgent } from "../frameworks.ts";
import { mockFor } from "../mocks.ts";
import { fileText } from "../proxy.ts";
import { resultOf, TOOLS, userSays } from "../scripted-agent.ts";
import { compressingAt, reading, TASK } from "./ways.ts";

const data = "iVBORw0KGgo".padEnd(600, "A");
const url = `data:image/png;base64,${data}`;
const inlineData = { mimeType: "image/png", data };

/** Reads files, has them hidden, and then asks for the result of the first. */
const lookingBack = reading(6, (request) => {
  if (request.index !== 4) return compressingAt(3)(request);
  const [, id] = /path=f0 → (#\d+)/.exec(JSON.stringify(request.body));
  return { calls: [{ name: "fold_read", arguments: { id } }] };
});

function expectShownAgain({ requests, refusals }) {
  expect(refusals).toEqual([]);
  const copies = requests.map(({ body }) => JSON.stringify(body).split(data).length - 1);
  expect(copies.slice(0, 6)).toEqual([0, 1, 1, 1, 0, 1]);
}

const geminiResult = (call, within, beside) => ({
  role: "user",
  parts: [{ functionResponse: { id: call.functionCall.id, name: "read", response: {}, ...within } }, ...beside],
});

test.each([
  [
    "anthropic",
    (call) =>
      resultOf("anthropic", call, [{ type: "image", source: { type: "base64", media_type: "image/png", data } }]),
  ],
  ["openai-responses", (call) => resultOf("openai-responses", call, [{ type: "input_image", image_url: url }])],
  ["gemini", (call) => geminiResult(call, { parts: [{ inlineData }] }, [])],
  ["gemini", (call) => geminiResult(call, {}, [{ inlineData }])],
])("fold_read shows a result's image again: %s (%#)", async (api, withImage) => {
  const mock = await mockFor({ reply: lookingBack });
  const chat = await (await startEngine({ maintenance: false })).conversation("test", { format: api });
  await chat.append([userSays(api, TASK)]);
  for (let step = 0; ; step++) {
    const { pending, done } = await chat.call({ baseUrl: mock.url, model: "mock", api }, { tools: TOOLS[api] });
    if (done) break;
    await chat.append([step === 0 ? withImage(pending[0]) : resultOf(api, pending[0], fileText(`f${step}`))]);
  }
  expectShownAgain(mock);
});

const toModelOutput = ({ output }) => ({ type: "content", value: [output] });

test.each([
  ["AI SDK 7", "anthropic", { type: "file", data: { type: "data", data }, mediaType: "image/png" }],
  ["LangChain", "anthropic", [{ type: "image_url", image_url: { url } }]],
  ["Agents SDK", "openai-responses", { type: "image", image: url }],
])("fold_read shows a result's image again through %s", async (framework, api, image) => {
  const { mock, engine } = await rig({ reply: lookingBack }, { maintenance: false, tools: "all" });
  const isAiSdk = framework.startsWith("AI SDK");
  const execute = async ({ path }) =>
    path === "f0" ? image : isAiSdk ? { type: "text", text: fileText(path) } : fileText(path);
  const extra = isAiSdk
    ? { tools: { read: { inputSchema: z.object({ path: z.string() }), execute, toModelOutput } } }
    : {};
  await runAgent({ framework, api, mock, engine, execute, extra });
  expectShownAgain(mock);
});

/** A conversation in Anthropic's format whose one round has these results, which answer its calls from last to first. */
async function afterResults(results) {
  const chat = await (await startEngine({ contextLimit: 1_000_000 })).conversation("test", { format: "anthropic" });
  const use = (id, name, input) => ({ type: "tool_use", id, name, input });
  const replying = (calls) => chat.append([{ role: "assistant", content: calls }]);
  await chat.append([userSays("anthropic", TASK)]);
  await replying(results.map((_, at) => use(`t${at}`, "read", { path: `f${at}` })).reverse());
  const blocks = results.map((result, at) => ({ type: "tool_result", tool_use_id: `t${at}`, ...result }));
  const { ids } = await chat.append([userSays("anthropic", blocks)]);
  await chat.request();
  const readBack = async (times = 1) =>
    (await replying(Array.from({ length: times }, (_, at) => use(`r${at}`, "fold_read", { id: ids[0] })))).results;
  return { readBack, newest: async () => JSON.stringify((await chat.request()).messages.at(-1)) };
}

const image = { type: "image", source: { type: "base64", media_type: "image/png", data } };

test("fold_read gives each of a message's results under its call, and says which failed", async () => {
  const { readBack } = await afterResults([{ content: "one" }, { content: "", is_error: true }, { content: "three" }]);
  const [{ text }] = await readBack();
  expect(text).toContain(
    '[Result of read {"path":"f0"}]\none\n[Result of read {"path":"f1"}]\n[failed]\n\n[Result of read {"path":"f2"}]\nthree',
  );
});

test.each([
  ["a file with a title", { type: "document", title: "Contract", source: { type: "file", file_id: data } }],
  ["an image in a document", { type: "document", source: { type: "content", content: [image] } }],
])("fold_read brings back %s", async (_, block) => {
  const { readBack, newest } = await afterResults([{ content: [block] }]);
  await readBack();
  expect(await newest()).toContain(data);
});

test("fold_read leaves out files that would take a request past the provider's limit, and says so", async () => {
  const { readBack, newest } = await afterResults([{ content: Array(60).fill(image) }]);
  const results = await readBack(2);
  expect(results.map(({ text }) => text.includes("do not fit"))).toEqual([false, true]);
  expect((await newest()).split(data)).toHaveLength(61);
});

test("fold_read gives each document under the call that returned it", async () => {
  const policy = { type: "document", source: { type: "text", media_type: "text/plain", data: "Refunds are allowed." } };
  const { readBack } = await afterResults([{ content: [policy] }, { content: [image] }, { content: "None on file." }]);
  const [{ text }] = await readBack();
  expect(text.split("\n").slice(2, -1)).toEqual([
    '[Result of read {"path":"f0"}]',
    "Refunds are allowed.",
    '[Result of read {"path":"f1"}]',
    "[media, not shown as text]",
    '[Result of read {"path":"f2"}]',
    "None on file.",
  ]);
});

test("fold_read names the call of each result's files, just before them", async () => {
  const { readBack, newest } = await afterResults([
    { content: [image] },
    { content: "None." },
    { content: [image, image] },
  ]);
  await readBack();
  const [, ...shown] = JSON.parse(await newest()).content[0].content.map((part) => part.text ?? part.type);
  expect(shown.slice(0, 5)).toEqual([
    '[File 1, from read {"path":"f0"}]',
    "image",
    '[Files 2-3, from read {"path":"f2"}]',
    "image",
    "image",
  ]);
});

test("formats with several results in a message say whose each file is", () => {
  const label = (result, first, last) => `${result}:${first}-${last}`;
  const again = (name, message) =>
    formats[name].withFilesOf(formats[name].result("r", "Page.", false, "fold_read"), [message], label);
  const file = { type: "image-data", data, mediaType: "image/png" };
  const content = [[], [file, file]].map((value) => ({ type: "tool-result", output: { type: "content", value } }));
  const { value } = again("ai-sdk", { role: "tool", content }).content[0].output;
  expect(value.slice(1)).toEqual([{ type: "text", text: "1:1-2" }, file, file]);

  // A response takes no text among its files.
  const parts = [1, 0, 2].map((count) => ({
    functionResponse: { name: "f", parts: Array(count).fill({ inlineData }) },
  }));
  const { response, parts: files } = again("gemini", { role: "user", parts }).parts[0].functionResponse;
  expect([response.output, files.length]).toEqual(["Page.\n0:1-1\n2:2-3", 3]);
});
