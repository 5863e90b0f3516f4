import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import type { JsonObject } from "../../packages/protocol/json.ts";
import { contentOf, inputOf } from "./transcripts.ts";

export function langChainMessage(message: JsonObject, id?: string): BaseMessage {
  const { role, text, reasoning, calls, results } = contentOf(message);
  const [result] = results;
  if (result) return new ToolMessage({ id, content: result.text, tool_call_id: result.callId });
  if (role !== "assistant") return new HumanMessage({ id, content: text });
  return new AIMessage({
    id,
    content: text,
    tool_calls: calls.map((call) => ({ id: call.id, name: call.name, args: inputOf(call) })),
    additional_kwargs: reasoning ? { reasoning_content: reasoning } : {},
  });
}
