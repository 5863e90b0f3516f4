// An AI SDK agent that reads the current folder's files. It needs OPENAI_API_KEY.
// npx tsx examples/ai-sdk.ts "What does README.md say?"
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { open } from "casement";
import { withCasement } from "casement/ai-sdk";
import { description, parameters, read, task } from "./read-tool.ts";

const engine = await open({ db: "agent.db", contextLimit: 128_000, budget: 8000 });

const result = streamText({
  model: withCasement(openai("gpt-5"), engine),
  prompt: task,
  tools: { read: tool({ description, inputSchema: parameters, execute: read }) },
  stopWhen: stepCountIs(100),
});
for await (const text of result.textStream) process.stdout.write(text);

await engine.close();
