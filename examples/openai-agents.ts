// An OpenAI Agents SDK agent that reads the current folder's files. It needs OPENAI_API_KEY.
// npx tsx examples/openai-agents.ts "What does README.md say?"
import { Agent, OpenAIProvider, Runner, tool } from "@openai/agents";
import { open } from "casement";
import { withCasement } from "casement/openai-agents";
import { description, parameters, read, task } from "./read-tool.ts";

const engine = await open({ db: "agent.db", contextLimit: 128_000, budget: 8000 });
const runner = new Runner({ modelProvider: withCasement(new OpenAIProvider(), engine) });

const agent = new Agent({
  name: "Reader",
  model: "gpt-5",
  tools: [tool({ name: "read", description, parameters, execute: read })],
});
const result = await runner.run(agent, task, { stream: true, maxTurns: 100 });
for await (const text of result.toTextStream()) process.stdout.write(text);
await result.completed;

await engine.close();
