// A LangChain agent that reads the current folder's files. It needs ANTHROPIC_API_KEY.
// npx tsx examples/langchain.ts "What does README.md say?"
import { open } from "casement";
import { casementMiddleware } from "casement/langchain";
import { createAgent, tool } from "langchain";
import { description, parameters, read, task } from "./read-tool.ts";

const engine = await open({ db: "agent.db", contextLimit: 128_000, budget: 8000 });

const agent = createAgent({
  model: "anthropic:claude-sonnet-4-5",
  tools: [tool(read, { name: "read", description, schema: parameters })],
  middleware: [casementMiddleware(engine)],
});
const messages = [{ role: "user", content: task }];
for await (const [message] of await agent.stream({ messages }, { streamMode: "messages", recursionLimit: 200 })) {
  if (message.type === "ai") process.stdout.write(message.text);
}

await engine.close();
