import { open } from "casement";
import OpenAI from "openai";

const openai = new OpenAI();
const tools: OpenAI.ChatCompletionTool[] = [{ type: "function", function: { name: "clock" } }];
const runTool = async ({
  id,
}: OpenAI.ChatCompletionMessageToolCall): Promise<OpenAI.ChatCompletionToolMessageParam> => ({
  role: "tool",
  tool_call_id: id,
  content: "High noon",
});

const engine = await open({ db: "agent.db", contextLimit: 128_000 });
const chat = await engine.conversation("ticket-42");
await chat.append([{ role: "user", content: "What time is it?" }]);
for (;;) {
  const reply = await openai.chat.completions.create({ model: "mock", ...(await chat.request({ tools })) });
  const { pending, done } = await chat.append([reply.choices[0].message], { usage: reply.usage });
  if (done) break;
  await chat.append(await Promise.all(pending.map(runTool)));
}
console.log((await chat.history()).map(({ role }) => role).join(" "));
await engine.close();

// @ts-expect-error: the types are real, so a missing context limit is caught.
export const wrong = () => open({ db: "agent.db" });
