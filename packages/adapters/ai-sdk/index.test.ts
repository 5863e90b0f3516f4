import { describe, expect, it } from "vitest";
import { z } from "zod";
import { AI_SDKS, aiSdkModel, reads, rig, runAgent, use } from "../../../test/frameworks.ts";
import { inOrder } from "../../../test/mock-provider/index.ts";
import { fileText, logsIn } from "../../../test/proxy.ts";
import { withCasement } from "./index.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";

describe.each([6, 7])("AI SDK %i", (major) => {
  const { sdk } = AI_SDKS[major];
  const framework = `AI SDK ${major}`;

  it("sends the provider what it would have been sent, media included, until the budget", async () => {
    const { mock, engine } = await rig({
      reply: ({ turns }) =>
        turns.length > 1
          ? "Done."
          : { ...reads(0, 1)[0], calls: [{ ...reads(0, 1)[0].calls[0], id: "a" }], reasoning: "" },
    });
    const model = aiSdkModel(major, "anthropic", mock);
    const image = { type: "file", mediaType: "image/png", data: Buffer.from(PIXEL, "base64") };
    const call = {
      messages: [{ role: "user", content: [{ type: "text", text: "Look." }, image] }],
      tools: { read: sdk.tool({ inputSchema: z.object({ path: z.string() }), execute: () => ({ ok: true }) }) },
      stopWhen: sdk.stepCountIs(2),
    };
    await sdk.generateText({ ...call, model });
    await sdk.generateText({ ...call, model: withCasement(model, engine) });
    const bodies = mock.requests.map(({ body }) => body);
    expect(bodies.slice(2)).toEqual(bodies.slice(0, 2));
  });

  it("throws for a stream whose connection drops, as the bare model does", async () => {
    const { mock, engine } = await rig({ reply: () => ({ text: "It is safe only on a copy.", fault: "cut" }) });
    const bare = aiSdkModel(major, "anthropic", mock);
    for (const model of [bare, withCasement(bare, engine)]) {
      await expect(sdk.streamText({ model, prompt: "Is it safe?", onError() {} }).text).rejects.toThrow();
    }
  });

  it("keeps bytes, URLs and provider options through the store and a rewrite", async () => {
    const rigged = await rig({ reply: inOrder(...reads(0, 14), "Done.") }, { budget: 9000 });
    const content = [
      { type: "text", text: "Compare these." },
      { type: "file", mediaType: "image/png", data: Buffer.from(PIXEL, "base64") },
      {
        type: "file",
        mediaType: "application/pdf",
        data: new URL(`${rigged.mock.origin}/a.pdf`),
        providerOptions: { anthropic: { title: "Plan" } },
      },
    ];
    const extra = { prompt: [{ role: "user", content }], experimental_download: async (urls) => urls.map(() => null) };
    await runAgent({ framework, api: "anthropic", ...rigged, extra });
    const [first, last] = [0, -1].map((at) => rigged.mock.requests.at(at));
    expect(last.reading.tools).toContain("fold_read");
    const media = ({ body }) => body.messages[0].content.filter(({ type }) => type !== "text");
    expect(media(last)).toMatchObject([{ source: { data: PIXEL } }, { source: { type: "url" }, title: "Plan" }]);
    expect(media(last)).toEqual(media(first));
  });

  it("follows a cache marker that prepareStep moves", async () => {
    const rigged = await rig({ reply: inOrder(...reads(0, 8), "Done.") }, { tools: "all" });
    const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
    const prepareStep = ({ messages }) => ({ messages: messages.with(-1, { ...messages.at(-1), providerOptions }) });
    await runAgent({ framework, api: "anthropic", ...rigged, extra: { prepareStep } });
    const [before, last] = rigged.mock.requests.slice(-2);
    expect(JSON.stringify(last.body).match(/cache_control/g)).toHaveLength(1);
    expect(last.cachedTokens).toBe(before.inputTokens);
    expect(await logsIn(rigged.db)).toHaveLength(1);
  });

  it("resumes a chat that went through UI messages, in the window where it was", async () => {
    const reply = inOrder(
      use("window_enter", { windowId: "audit", goal: "Audit" }, { text: "Moving." }),
      ...reads(0, 2),
      "Done.",
      "Yes.",
    );
    const { mock, engine, db } = await rig({ reply }, { tools: "all" });
    const inputSchema = z.object({ path: z.string(), lines: z.number().default(3) });
    const tools = { read: sdk.tool({ inputSchema, execute: ({ path, lines }) => ({ text: fileText(path, lines) }) }) };
    const chat = [];
    for (const text of ["Audit it.", "Sure?"]) {
      chat.push({ role: "user", parts: [{ type: "text", text }] });
      const result = sdk.streamText({
        model: withCasement(aiSdkModel(major, "anthropic", mock), engine),
        messages: await sdk.convertToModelMessages(JSON.parse(JSON.stringify(chat))),
        tools,
        stopWhen: sdk.stepCountIs(9),
      });
      const at = chat.length;
      for await (const message of sdk.readUIMessageStream({ stream: result.toUIMessageStream() })) chat[at] = message;
    }
    expect(mock.refusals).toEqual([]);
    expect(mock.requests.at(-1).reading.turns[0].text).toContain("audit");
    expect(await logsIn(db)).toHaveLength(1);
  });

  it("honours a host's edit of a call's arguments", async () => {
    const rigged = await rig({ reply: inOrder(...reads(0, 1), "Done.") }, { tools: "all" });
    const prepareStep = ({ messages }) => ({
      messages: JSON.parse(JSON.stringify(messages).replace('"path":"src/f0.ts"', '"path":"redacted"')),
    });
    await runAgent({ framework, api: "openai-chat", ...rigged, extra: { prepareStep } });
    expect(rigged.mock.requests[1].reading.turns[1].calls[0].arguments).toContain("redacted");
  });

  it("lets the SDK retry a stream that never opened, and stores the request once", async () => {
    const rigged = await rig({ reply: inOrder({ fault: "throttle", retryAfter: 0 }, "Done.") });
    const run = await runAgent({ framework, api: "openai-chat", stream: true, ...rigged, extra: { maxRetries: 1 } });
    expect(run.text).toBe("Done.");
    const [{ events }] = await logsIn(rigged.db);
    expect(events.filter(({ role }) => role === "user")).toHaveLength(1);
  });

  it("hangs up when the reader of a stream gives up", async () => {
    const { mock, engine } = await rig({ reply: () => ({ text: "Slow. ".repeat(40), fault: "stall-in-stream" }) });
    const model = withCasement(aiSdkModel(major, "openai-chat", mock), engine);
    const { stream } = await model.doStream({ prompt: [{ role: "user", content: [{ type: "text", text: "Hi" }] }] });
    for await (const { type } of stream) if (type === "text-delta") break;
    await expect.poll(() => mock.requests[0].hungUp, { timeout: 10_000 }).toBe(true);
  });

  it("refuses a history that is on the server", async () => {
    const extra = { providerOptions: { openai: { previousResponseId: "resp_1" } } };
    const run = runAgent({ framework, api: "openai-responses", ...(await rig()), extra });
    await expect(run).rejects.toThrow("providerOptions.openai.previousResponseId");
  });
});
