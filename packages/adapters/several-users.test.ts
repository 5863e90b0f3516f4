// Each framework's own ways to keep, trim and hand on a chat, at its defaults, for several users at once. The model is scripted.

import { MemorySaver } from "@langchain/langgraph";
import * as agents from "@openai/agents";
import * as ai from "ai";
import * as langchain from "langchain";
import { expect, it } from "vitest";
import { z } from "zod";
import { agentsProvider, aiSdkModel, langchainModel, rig, SYSTEM } from "../../test/frameworks.ts";
import { picked, sized } from "../../test/long.ts";
import { fileText, logsIn } from "../../test/proxy.ts";
import { withCasement as withAiSdk } from "./ai-sdk/index.ts";
import { casementMiddleware } from "./langchain/index.ts";
import { withCasement as withAgents } from "./openai-agents/index.ts";

/** One letter each, so that a preview which ends inside a name makes no other name. */
const USERS = ["a", "b"];
/** In both forms the budget is reached with a turn to spare, which sends back what the framework kept. */
const { turns: TURNS, budget: BUDGET } = sized({ short: { turns: 2, budget: 4000 }, long: { turns: 4, budget: 8000 } });
const description = "Reads a file.";
const schema = z.object({ path: z.string() });
const execute = async ({ path }) => fileText(path, 90);

/** In each turn it reads two files, searches if it can, and answers. */
function model() {
  const steps = new Map();
  return ({ text, tools, turns }) => {
    if (turns.at(-1).text.includes("about to be hidden")) return "The agent has read several files in turn.";
    const task = text
      .match(/task-[a-z]+-\d/g)
      ?.sort()
      .at(-1);
    if (!task) return "Hello!";
    const step = steps.set(task, (steps.get(task) ?? 0) + 1).get(task);
    const call = (name, args, text) => ({ reasoning: `Step ${step}.`, text, calls: [{ name, arguments: args }] });
    const handoff = tools.find((name) => name.startsWith("transfer_to"));
    if (handoff) return call(handoff, {});
    if (step <= 3) return call("read", { path: `${task}/${step}` }, step > 1 ? "Now the next." : "");
    if (step === 4 && tools.includes("history_search"))
      return call("history_search", { query: "value" }, "Let me look.");
    return { reasoning: "Enough.", text: `Finished ${task}.` };
  };
}

const aiSdk =
  (api, { viaUi = false, needsApproval = false, ...more } = {}) =>
  ({ mock, engine }) => {
    const tools = { read: ai.tool({ description, inputSchema: schema, execute, needsApproval }) };
    const agent = new ai.ToolLoopAgent({
      model: withAiSdk(aiSdkModel(7, api, mock), engine),
      instructions: SYSTEM,
      tools,
      ...more,
    });
    const messages = [];
    async function generate() {
      const { text, content, responseMessages } = await agent.generate({ messages });
      messages.push(...responseMessages);
      const asked = content.filter(({ type }) => type === "tool-approval-request");
      if (asked.length === 0) return text;
      messages.push({
        role: "tool",
        content: asked.map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true })),
      });
      return generate();
    }
    return async (text) => {
      if (!viaUi) return generate(messages.push({ role: "user", content: text }));
      messages.push({ id: text, role: "user", parts: [{ type: "text", text }] });
      const result = await agent.stream({ messages: await ai.convertToModelMessages(messages) });
      const versions = [];
      for await (const version of ai.readUIMessageStream({ stream: result.toUIMessageStream() }))
        versions.push(version);
      messages.push(JSON.parse(JSON.stringify(versions.at(-1))));
      return result.text;
    };
  };

const withLangchain =
  (api, middleware = () => []) =>
  ({ mock, engine }, user) => {
    const agent = langchain.createAgent({
      model: langchainModel(api, mock),
      systemPrompt: SYSTEM,
      tools: [langchain.tool(execute, { name: "read", description, schema })],
      middleware: [...middleware(), casementMiddleware(engine)],
      checkpointer: new MemorySaver(),
    });
    return async (content) =>
      (
        await agent.invoke({ messages: [{ role: "user", content }] }, { configurable: { thread_id: user } })
      ).messages.at(-1).text;
  };

const agentsSdk =
  (api, { handsOff = false } = {}) =>
  ({ mock, engine }) => {
    const runner = new agents.Runner({
      modelProvider: withAgents(agentsProvider(api, mock), engine),
      tracingDisabled: true,
    });
    const tools = [agents.tool({ name: "read", description, parameters: schema, execute })];
    const reader = new agents.Agent({ name: "Reader", instructions: SYSTEM, tools });
    const first = handsOff
      ? new agents.Agent({ name: "Triage", instructions: "Pass it on.", handoffs: [reader] })
      : reader;
    const session = new agents.MemorySession();
    return async (text) => (await runner.run(first, text, { session })).finalOutput;
  };

const pruning = ({ messages }) => ({
  messages: ai.pruneMessages({ messages, reasoning: "before-last-message", toolCalls: "before-last-6-messages" }),
});
const clearing = () => [
  langchain.contextEditingMiddleware({ edits: [new langchain.ClearToolUsesEdit({ trigger: { tokens: 3000 } })] }),
];

const SETUPS = [
  ["AI SDK, stored responses", aiSdk("openai-responses")],
  ["AI SDK, UI messages on Anthropic", aiSdk("anthropic", { viaUi: true })],
  ["AI SDK, UI messages on Responses", aiSdk("openai-responses", { viaUi: true })],
  ["AI SDK, approvals", aiSdk("anthropic", { needsApproval: true })],
  ["AI SDK, pruneMessages", aiSdk("openai-chat", { prepareStep: pruning })],
  ["AI SDK, pruneMessages on Responses", aiSdk("openai-responses", { prepareStep: pruning })],
  ["LangChain, stored responses", withLangchain("openai-responses")],
  ["LangChain, context editing", withLangchain("openai-chat", clearing)],
  ["LangChain, prompt caching", withLangchain("anthropic", () => [langchain.anthropicPromptCachingMiddleware()])],
  ["Agents SDK, a session", agentsSdk("openai-responses")],
  ["Agents SDK, a session on chat", agentsSdk("openai-chat")],
  ["Agents SDK, a handoff in each turn", agentsSdk("openai-responses", { handsOff: true })],
];

it.each(picked(SETUPS, SETUPS[1], SETUPS[4], SETUPS[7], SETUPS[11]))(
  "%s: each user has one log, and sees nothing of the other's",
  async (_, start) => {
    const setting = await rig({ reply: model() }, { budget: BUDGET, maintenance: undefined });
    const chats = USERS.map(async (user) => {
      const say = start(setting, user);
      for (let turn = 0; turn < TURNS; turn++)
        expect(await say(`Do task-${user}-${turn}.`)).toContain(`Finished task-${user}-${turn}.`);
    });
    await Promise.all(chats);
    const usersIn = (value) => new Set(JSON.stringify(value).match(/(?<=task-)[a-z]+/g)).size;
    expect(setting.mock.refusals).toEqual([]);
    expect(setting.mock.requests.filter(({ reading }) => usersIn(reading.text) !== 1)).toEqual([]);
    expect((await logsIn(setting.db)).map(usersIn)).toEqual([1, 1]);
  },
);
