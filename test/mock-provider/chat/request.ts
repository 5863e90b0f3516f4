import { essenceOf, mediaTokens, segment, splitSystem, spokenText, textOf, toolSegment, turn } from "../content.ts";
import { checkLastRole, checkRoleOrder } from "../shared-rules.ts";
import type { Prompt, PromptTurn, Rules, Segment } from "../types.ts";
import { type ChatBody, type Message, toolNames } from "./body.ts";
import { checkStructure } from "./rules.ts";

export function readChat(body: ChatBody, rules: Rules): Prompt {
  checkStructure(body, rules);
  const { messages, tools } = body;
  const turns = messages.map(toTurn);
  checkRoleOrder(turns, rules);
  if (!rules.prefill) checkLastRole(turns);
  return {
    ...splitSystem(turns),
    tools: toolNames(body),
    outputLimit: body.max_completion_tokens ?? body.max_tokens ?? undefined,
    segments: [...(tools ?? []).map(toolSegment), ...messages.map(toSegment)],
    voided: [],
    binding: { prefix: "" },
  };
}

function toTurn({ role, content, reasoning_content, tool_calls, tool_call_id = "" }: Message): PromptTurn {
  const text = textOf(content);
  if (role === "tool") return turn(role, { results: [{ callId: tool_call_id, name: "", text }] });
  const calls = (tool_calls ?? []).map(({ id, function: { name, arguments: given } }) => ({
    id,
    name,
    arguments: given,
  }));
  return turn(role === "developer" ? "system" : role, { text, reasoning: reasoning_content ?? "", calls });
}

function toSegment(message: Message): Segment {
  const read = toTurn(message);
  const identity = [message.role, essenceOf(message.content), read.reasoning, read.calls, message.tool_call_id];
  return segment(identity, read.reasoning + spokenText(read), mediaTokens(message.content));
}
