/** A proxy in front of the strict mock, and agents that use the official SDKs as an application would. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import OpenAI from "openai";
import { onTestFinished } from "vitest";
import { API_NAMES } from "../packages/providers/formats.ts";
import { startProxy } from "../packages/proxy/server.ts";
import { openStore } from "../packages/store/open.ts";
import { CASEMENT } from "./cli.ts";
import { mockFor } from "./mocks.ts";
import { scratchDb } from "./scratch.ts";
import { userSays } from "./scripted-agent.ts";

export const WAYS = API_NAMES.flatMap((format) => [false, true].map((stream) => ({ format, stream })));

/** Narratives are off, since most scripts count requests. `maintenance: undefined` gives the default. */
export async function proxied(mockOptions = {}, options = {}) {
  const mock = await mockFor(mockOptions);
  const db = scratchDb();
  const lines = [];
  const scope = Scope.makeUnsafe();
  const close = () => Effect.runPromise(Scope.close(scope, Exit.void));
  onTestFinished(close);
  const settings = {
    upstream: mock.url,
    db,
    host: "127.0.0.1",
    port: 0,
    tools: "recall",
    maintenance: false,
    ...options,
  };
  const origin = await Effect.runPromise(
    Scope.provide(startProxy({ ...settings, log: (line) => lines.push(line) }), scope),
  );
  const post = (path, body, headers = {}, signal = undefined) =>
    fetch(origin + path, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
      signal,
    });
  return { mock, origin, db, lines, post, close };
}

/** Runs `casement serve` as a process of its own. */
export async function serve(...flags) {
  const child = spawn(process.execPath, [...CASEMENT, "serve", ...flags.map(String)]);
  const exited = once(child, "exit");
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  child.stderr.on("data", (bytes) => (log += bytes));
  const [first] = await Promise.race([once(child.stdout, "data"), exited]);
  return { child, exited, origin: /http:\/\/[\d.:]+/.exec(first)?.[0], log: () => log };
}

/** Every log in a store, with its events. */
export const logsIn = (db) =>
  Effect.runPromise(
    Effect.acquireUseRelease(
      openStore(db, { readOnly: true }),
      (store) =>
        Effect.flatMap(store.list(), (logs) =>
          Effect.forEach(logs, (log) =>
            Effect.map(store.read(log, {}), (entries) => ({ ...log, events: entries.map(({ event }) => event) })),
          ),
        ),
      (store) => store.close,
    ),
  );

const SYSTEM = "You are a careful agent.";
const parameters = { type: "object", properties: { path: { type: "string" } } };

/** For each API: one request and its reply, and the items that answer a reply's calls. */
const clients = {
  "openai-chat": (options) => ({
    async ask(history, names, stream, model) {
      const api = new OpenAI({ ...options, baseURL: `${options.baseURL}/v1` }).chat.completions;
      const tools = names.map((name) => ({ type: "function", function: { name, parameters } }));
      const messages = [{ role: "system", content: SYSTEM }, ...history];
      const body = { model, messages, ...(names.length > 0 && { tools }) };
      const { choices, usage } = await (stream
        ? api.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion()
        : api.create(body));
      const { message } = choices[0];
      const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: json } }) => ({
        id,
        name,
        json,
      }));
      return { items: [message], text: message.content ?? "", calls, usage, input: usage.prompt_tokens };
    },
    answer: (results) => results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
  }),
  "openai-responses": (options) => ({
    async ask(input, names, stream, model) {
      const api = new OpenAI({ ...options, baseURL: `${options.baseURL}/v1` }).responses;
      const tools = names.map((name) => ({ type: "function", name, parameters, strict: false }));
      const body = { model, instructions: SYSTEM, input, store: false, ...(names.length > 0 && { tools }) };
      const { output, usage } = await (stream ? api.stream(body).finalResponse() : api.create(body));
      const items = output.map(({ parsed_arguments: _, ...item }) => item);
      const calls = items.flatMap((item) =>
        item.call_id ? [{ id: item.call_id, name: item.name, json: item.arguments }] : [],
      );
      const texts = items.flatMap((item) => (item.type === "message" ? item.content.map((part) => part.text) : []));
      return { items, text: texts.join("\n\n"), calls, usage, input: usage.input_tokens };
    },
    answer: (results) => results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text })),
  }),
  anthropic: (options) => ({
    async ask(messages, names, stream, model) {
      const api = new Anthropic(options).messages;
      const tools = names.map((name) => ({ name, input_schema: parameters }));
      const body = { model, max_tokens: 1000, system: SYSTEM, messages, ...(names.length > 0 && { tools }) };
      const { content, usage } = await (stream ? api.stream(body).finalMessage() : api.create(body));
      const calls = content.flatMap(({ type, id, name, input }) =>
        type === "tool_use" ? [{ id, name, json: JSON.stringify(input) }] : [],
      );
      const text = content.flatMap((block) => block.text ?? []).join("\n\n");
      const input = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
      return { items: [{ role: "assistant", content }], text, calls, usage, input };
    },
    answer: (results) => [
      {
        role: "user",
        content: results.map(({ id, text }) => ({ type: "tool_result", tool_use_id: id, content: text })),
      },
    ],
  }),
  gemini: (options) => ({
    async ask(contents, names, stream, model) {
      const { apiKey, baseURL: baseUrl, defaultHeaders: headers } = options;
      const api = new GoogleGenAI({ apiKey, httpOptions: { baseUrl, headers } }).models;
      const functionDeclarations = names.map((name) => ({ name, parametersJsonSchema: parameters }));
      const config = { systemInstruction: SYSTEM, ...(names.length > 0 && { tools: [{ functionDeclarations }] }) };
      const request = { model, contents, config };
      const chunks = [];
      for await (const chunk of stream
        ? await api.generateContentStream(request)
        : [await api.generateContent(request)])
        chunks.push(chunk);
      // One item for each chunk, as the client's own chats keep them.
      const items = chunks.map(({ candidates }) => candidates[0].content);
      const parts = items.flatMap(({ parts = [] }) => parts);
      const calls = parts.flatMap(({ functionCall: call }) =>
        call ? [{ ...call, json: JSON.stringify(call.args) }] : [],
      );
      const text = parts.flatMap((part) => (part.thought ? [] : (part.text ?? []))).join("");
      return {
        items,
        text,
        calls,
        usage: chunks.at(-1).usageMetadata,
        input: chunks.at(-1).usageMetadata.promptTokenCount,
      };
    },
    answer: (results) => [
      {
        role: "user",
        parts: results.map(({ id, name, text }) => ({ functionResponse: { id, name, response: { output: text } } })),
      },
    ],
  }),
};

export const fileText = (path, lines = 40) =>
  Array.from({ length: lines }, (_, line) => `${path}:${line}: the value of item_${line} was checked again`).join("\n");

/** An agent with a `read` tool. `options` go to its SDK on each request, so a test may change them. */
export function agent(
  origin,
  { format, stream = false, tools = ["read"], task = "Read the files.", file = fileText, model = "mock" },
) {
  const options = { baseURL: origin, apiKey: "sk-test-secret-0001", maxRetries: 0 };
  const history = [userSays(format, task)];
  const replies = [];
  const client = clients[format](options);
  async function step() {
    const reply = await client.ask(history, tools, stream, model);
    const results = reply.calls.map(({ id, name, json }) => ({ id, name, text: file(JSON.parse(json).path) }));
    history.push(...reply.items, ...(results.length > 0 ? client.answer(results) : []));
    replies.push(reply);
    return reply;
  }
  async function run() {
    while ((await step()).calls.length > 0);
    return replies.at(-1);
  }
  return { options, history, replies, step, run };
}

export const read = (path) => ({ name: "read", arguments: { path } });

/** A Responses `input` that is over a small budget. */
export const LONG_INPUT = [
  { role: "user", content: "Audit the files." },
  ...Array.from({ length: 14 }, (_, at) => [
    { type: "function_call", call_id: `call_${at}`, name: "read", arguments: `{"path":"f${at}"}` },
    { type: "function_call_output", call_id: `call_${at}`, output: fileText(`f${at}`) },
  ]).flat(),
];
