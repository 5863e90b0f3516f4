import { describe, expect, it } from "vitest";
import { aiSdk } from "./ai-sdk.ts";
import { langchain } from "./langchain.ts";
import { openaiAgents } from "./openai-agents.ts";

/** The request for some messages, each with what the view says of it. */
function sent(format, ...messages) {
  const parts = messages.map(([items, more], id) => {
    const raw = [items].flat();
    return { kind: "message", id, raw, content: format.read(raw), ...more };
  });
  const view = { system: [], prompt: "", parts, hostTools: [], engineTools: [], spacer: "OK", engaged: true };
  const { prompt, messages: list, input } = format.request(view, "portable");
  return prompt ?? list ?? input;
}
const voided = { voided: true };

describe("ai-sdk", () => {
  const call = { type: "tool-call", toolCallId: "a", toolName: "read", input: {} };
  const reply = (...content) => ({ role: "assistant", content });
  const result = (output) => ({ role: "tool", content: [{ type: "tool-result", toolCallId: "a", output }] });
  const item = (part, itemId) => ({ ...part, providerOptions: { openai: { itemId } } });
  const thought = { type: "reasoning", text: "Hm" };

  const outputOf = (messages) => messages.find(({ role }) => role === "tool").content[0].output;
  function withRecord(message) {
    const parts = [reply(call), message].map((raw, id) => ({
      kind: "message",
      id,
      raw: [raw],
      content: aiSdk.read([raw]),
    }));
    parts.push({ kind: "record", id: 2, text: "The state.", attached: true });
    const view = { system: [], prompt: "", parts, hostTools: [], engineTools: [], spacer: "OK", engaged: true };
    return aiSdk.request(view, "portable").prompt;
  }

  it("still says that a call was denied when a record joins a denial with no reason", () => {
    expect(outputOf(withRecord(result({ type: "execution-denied" }))).reason).toMatch(/denied.*The state/s);
  });

  const outcome = { type: "exit", exitCode: 1 };
  const SHELL = { type: "json", value: { output: [{ stdout: "A long log", stderr: "", outcome }] } };
  const SCREEN = {
    type: "json",
    value: { output: { type: "computer_screenshot", imageUrl: "data:image/png;base64,AQID" } },
  };

  it.each([SHELL, SCREEN, { ...SHELL, value: { ...SHELL.value, cwd: "/app" } }])(
    "leaves the output of one of OpenAI's tools as it is, and sends a record after it",
    (output) => {
      const prompt = withRecord(result(output));
      expect(outputOf(prompt)).toEqual(output);
      expect(prompt.at(-1)).toMatchObject({ role: "user", content: [{ text: "The state." }] });
    },
  );

  it("previews a shell's output in its own shape, and counts a screenshot as an image", () => {
    const previewed = outputOf(sent(aiSdk, [reply(call)], [result(SHELL), { shown: ["A long"] }]));
    expect(previewed).toEqual({ type: "json", value: { output: [{ stdout: "A long", stderr: "", outcome }] } });
    const { results, mediaTokens } = aiSdk.read([result(SCREEN)]);
    expect([results[0].text, mediaTokens > 0]).toEqual(["", true]);
  });

  it("keeps each command's outcome in a preview", () => {
    const passed = { stdout: "Another log", stderr: "", outcome: { type: "exit", exitCode: 0 } };
    const output = { type: "json", value: { output: [{ stdout: "A long log", stderr: "Locked", outcome }, passed] } };
    expect(outputOf(sent(aiSdk, [reply(call)], [result(output), { shown: ["A long"] }])).value.output).toEqual([
      { stdout: "A long", stderr: "…", outcome },
      { ...passed, stdout: "…" },
    ]);
  });

  it.each(["applyPatch", "localShell", "toolSearch"])("sends only the preview of a user's own %s", (toolName) => {
    const {
      content: [part],
    } = result({ type: "json", value: { diff: "A long diff", tools: [] } });
    const message = { role: "tool", content: [{ ...part, toolName }] };
    const output = JSON.stringify(outputOf(sent(aiSdk, [reply(call)], [message, { shown: ["The start"] }])));
    expect(output).toContain("The start");
    expect(output).not.toContain("A long diff");
  });

  it("keeps voided reasoning that is plain, or that a hosted tool's item needs", () => {
    const hosted = reply(item(thought, "rs_1"), item({ ...call, providerExecuted: true }, "ws_1"));
    for (const message of [reply(thought, call), hosted]) expect(sent(aiSdk, [message, voided])).toEqual([message]);
  });

  it("drops a call's item id with the reasoning that led to it", () => {
    const message = reply(item(thought, "rs_1"), item(call, "fc_1"));
    expect(sent(aiSdk, [message, voided])).toEqual([reply({ ...call, providerOptions: {} })]);
  });

  it("shortens a result's text, and keeps its media and its error", () => {
    const image = { type: "image-data", data: "AAAA", mediaType: "image/png" };
    const shown = (output) => sent(aiSdk, [reply(call)], [result(output), { shown: ["short"] }])[1].content[0].output;
    expect(shown({ type: "error-json", value: { long: 1 } })).toEqual({ type: "error-text", value: "short" });
    const { value } = shown({ type: "content", value: [{ type: "text", text: "long" }, image] });
    expect(value).toEqual([{ type: "text", text: "short" }, image]);
  });

  it("opens no call for a tool that the provider runs, and closes none with its denial", () => {
    expect(aiSdk.read([reply({ ...call, providerExecuted: true })]).calls).toEqual([]);
    const denied = result({ type: "execution-denied", providerOptions: { openai: { approvalId: "p" } } });
    expect(aiSdk.read([denied])).toMatchObject({ role: "user", results: [] });
  });
});

describe("langchain", () => {
  it("keeps voided reasoning that is plain", () => {
    const message = {
      role: "assistant",
      content: [
        { type: "reasoning", reasoning: "Hm" },
        { type: "text", text: "Hi" },
      ],
    };
    expect(sent(langchain, [message, voided])).toEqual([message]);
  });

  it("names the tool in the engine's results, as Gemini needs", () => {
    const reply = { role: "assistant", content: "", tool_calls: [{ id: "a", name: "fold", args: {} }] };
    expect(sent(langchain, [reply], [langchain.result("a", "No", true)])[1]).toMatchObject({
      name: "fold",
      status: "error",
    });
  });
});

describe("openai-agents", () => {
  it("keeps a hosted shell's output in its reply, and a local one's apart", () => {
    const call = { type: "shell_call", callId: "a", action: { commands: ["ls"] } };
    const output = { type: "shell_call_output", callId: "a", output: [] };
    const hosted = { ...call, providerData: { environment: { type: "container_auto" } } };
    expect(openaiAgents.group([call, output])).toEqual([[call], [output]]);
    expect(openaiAgents.group([hosted, output])).toEqual([[hosted, output]]);
  });

  it.each([
    ["shell_call", { type: "shell_call_output", output: [{ stderr: "Stopped", outcome: { exitCode: 1 } }] }],
    ["computer_call", { type: "computer_call_result", output: { data: expect.stringContaining("data:image") } }],
    ["apply_patch_call", { type: "apply_patch_call_output", status: "failed", output: "Stopped" }],
  ])("closes an abandoned %s with its own kind of answer", (type, answer) => {
    const [, closed] = sent(openaiAgents, [{ type, callId: "a" }], [openaiAgents.result("a", "Stopped", true)]);
    expect(closed).toMatchObject({ ...answer, callId: "a" });
  });
});
