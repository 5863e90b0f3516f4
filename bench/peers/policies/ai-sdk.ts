import { type AssistantContent, type ModelMessage, pruneMessages } from "ai";
import { type JsonObject, objectsIn } from "../../../packages/protocol/json.ts";
import { WORTH_CLEARING } from "../../baselines.ts";
import type { Strategy } from "../../strategy.ts";
import { contentOf, inputOf } from "../transcripts.ts";
import { loop, type Peer } from "./peer.ts";

/** `pruneMessages` carries other fields along, so each message can say where it came from. */
type Traced = ModelMessage & { readonly chat: JsonObject; readonly parts: number };

function modelMessage(chat: JsonObject): ModelMessage {
  const { role, text, reasoning, calls, results } = contentOf(chat);
  if (role === "tool") {
    const content = results.map(({ callId, text }) => ({
      type: "tool-result" as const,
      toolCallId: callId,
      toolName: "",
      output: { type: "text" as const, value: text },
    }));
    return { role, content };
  }
  if (role !== "assistant") return { role: "user", content: [{ type: "text", text }] };
  const content: Exclude<AssistantContent, string> = [];
  if (reasoning) content.push({ type: "reasoning", text: reasoning });
  if (text) content.push({ type: "text", text });
  for (const call of calls) {
    content.push({ type: "tool-call", toolCallId: call.id, toolName: call.name, input: inputOf(call) });
  }
  return { role, content };
}

const converted = new WeakMap<JsonObject, Traced>();

function traced(chat: JsonObject): Traced {
  const known = converted.get(chat);
  if (known) return known;
  const message = modelMessage(chat);
  const made = { ...message, chat, parts: message.content.length };
  converted.set(chat, made);
  return made;
}

/** The recorded message, less the parts that were pruned. */
function chatFormOf({ role, content, chat, parts }: Traced): JsonObject {
  if (role !== "assistant" || typeof content === "string" || content.length === parts) return chat;
  const ids = content.flatMap((part) => (part.type === "tool-call" ? part.toolCallId : []));
  const calls = objectsIn(chat.tool_calls).filter(({ id }) => ids.includes(String(id)));
  const reasoning = content.find((part) => part.type === "reasoning")?.text;
  return {
    role,
    content: chat.content ?? null,
    ...(reasoning && { reasoning_content: reasoning }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

function pruned(view: readonly JsonObject[], rounds: number, reasoning: "all" | "none"): JsonObject[] {
  const replies = [...view.keys()].filter((at) => view[at]?.role === "assistant");
  const toolCalls = `before-last-${view.length - (replies.at(-rounds) ?? 0)}-messages` as const;
  return (pruneMessages({ messages: view.map(traced), reasoning, toolCalls }) as Traced[]).map(chatFormOf);
}

/** It knows no budget. The SDK's docs call it at every step; calling it in batches keeps the cache. */
const pruning = (rounds: number, when: "every step" | "in batches", reasoning: "all" | "none" = "all"): Strategy =>
  loop(`pruneMessages ${when}, keep ${rounds}${reasoning === "none" ? " and reasoning" : ""}`, ({ pieces }) => {
    let view: JsonObject[] = [];
    return (added, room) => {
      view = view.concat(added);
      if (when === "every step") view = pruned(view, rounds, reasoning);
      else if (pieces.sizeOf(view) > room) {
        const smaller = pruned(view, rounds, reasoning);
        if (pieces.sizeOf(view) - pieces.sizeOf(smaller) > room * WORTH_CLEARING) view = smaller;
      }
      return view;
    };
  });

export const AI_SDK: Peer = {
  name: "AI SDK pruneMessages",
  settings: [
    pruning(1, "every step"),
    ...[1, 5, 15].map((rounds) => pruning(rounds, "in batches")),
    pruning(5, "in batches", "none"),
  ],
};
