import { Agent, MemorySession, Runner, tool } from "@openai/agents";
import { expect, it } from "vitest";
import { z } from "zod";
import { agentsProvider, reads, rig, use } from "../../../test/frameworks.ts";
import { inOrder } from "../../../test/mock-provider/index.ts";
import { fileText, logsIn } from "../../../test/proxy.ts";
import { withCasement } from "./index.ts";

const enter = use("window_enter", { windowId: "audit", goal: "Audit" }, { text: "Moving." });
const readTool = (execute) =>
  tool({ name: "read", description: "", parameters: z.object({ path: z.string() }), execute });

async function agentOn(script, execute = ({ path }) => fileText(path)) {
  const rigged = await rig({ reply: inOrder(...script) }, { tools: "all" });
  const model = withCasement(await agentsProvider("openai-responses", rigged.mock).getModel("mock"), rigged.engine);
  const agent = new Agent({ name: "Reader", instructions: "Read.", model, tools: [readTool(execute)] });
  return { ...rigged, model, agent, runner: new Runner({ tracingDisabled: true }) };
}

it("resumes a session in the window where it was", async () => {
  const { agent, runner, mock, db } = await agentOn([enter, ...reads(0, 1), "Done.", "Yes."]);
  const session = new MemorySession();
  for (const text of ["Audit it.", "Sure?"]) await runner.run(agent, text, { session });
  expect(mock.requests.at(-1).reading.turns[0].text).toContain("audit");
  expect(mock.requests.flatMap(({ voided }) => voided)).toEqual([]);
  expect(await logsIn(db)).toHaveLength(1);
});

it("follows a handoff in one conversation, without the reasoning that it voids", async () => {
  const { agent, model, runner, mock, db } = await agentOn([use("transfer_to_Reader", {}), ...reads(0, 1), "Done."]);
  const result = await runner.run(new Agent({ name: "Desk", model, handoffs: [agent] }), "Go.");
  expect(result.lastAgent).toBe(agent);
  expect(mock.requests[0].reading.tools.filter((name) => name === "transfer_to_Reader")).toHaveLength(1);
  expect(mock.requests.flatMap(({ voided }) => voided)).toEqual([]);
  expect(await logsIn(db)).toHaveLength(1);
});

it("sends a tool's image, and counts each round as a request", async () => {
  const image = { type: "image", image: { data: new Uint8Array([1, 2, 3]), mediaType: "image/png" } };
  const { agent, runner, mock } = await agentOn([enter, ...reads(0, 1), "Done."], () => image);
  const { state } = await runner.run(agent, "Go.");
  expect(mock.requests[2].body.input.at(-1).output).toMatchObject([{ image_url: "data:image/png;base64,AQID" }]);
  expect(state.usage.requestUsageEntries.map(({ inputTokens }) => inputTokens)).toEqual(
    mock.requests.map(({ inputTokens }) => inputTokens),
  );
});

it.each([false, true])("learns a chat completions model's name from its reply, stream: %s", async (stream) => {
  const { mock, engine, db } = await rig({ reply: inOrder(...reads(0, 1), "Done.") });
  const model = withCasement(await agentsProvider("openai-chat", mock).getModel("deepseek-chat"), engine);
  const agent = new Agent({ name: "Reader", model, tools: [readTool(() => "Text")] });
  await (await new Runner({ tracingDisabled: true }).run(agent, "Go.", { stream })).completed;
  const [{ events }] = await logsIn(db);
  expect(events.findLast(({ role }) => role === "assistant").model.name).toBe("deepseek-chat");
});

it("refuses a history that is on the server, and a model's bare name", async () => {
  const { agent, runner, engine } = await agentOn([]);
  await expect(runner.run(agent, "Go.", { previousResponseId: "resp_1" })).rejects.toThrow("previousResponseId");
  expect(() => withCasement("gpt-5", engine)).toThrow("new OpenAIProvider()");
});

it.each([false, true])("does not take a remark before an empty reply for the answer, stream: %s", async (stream) => {
  const { agent, runner } = await agentOn([enter, { reasoning: "Hm.", text: "" }, "The answer."]);
  const result = await runner.run(agent, "Go.", { stream });
  await result.completed;
  expect(result.finalOutput).toMatch(/The answer\.$/);
});

it("keeps what the model said if it has nothing more to say", async () => {
  const empty = { reasoning: "Hm.", text: "" };
  const { agent, runner } = await agentOn([enter, empty, empty]);
  expect((await runner.run(agent, "Go.")).finalOutput).toBe("Moving.");
});

it("sends no tools in place of a stored prompt's", async () => {
  const { model, runner, mock } = await agentOn(["Done."]);
  await runner.run(new Agent({ name: "Stored", model, prompt: { promptId: "pmpt_1" } }), "Go.");
  expect(mock.requests[0].body).not.toHaveProperty("tools");
});
