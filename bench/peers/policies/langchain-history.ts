import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { sum } from "../../../packages/core/tokens.ts";
import { type JsonObject, objectIn, objectsIn } from "../../../packages/protocol/json.ts";
import type { Trial } from "../../strategy.ts";
import { langChainMessage } from "../langchain-message.ts";

interface Counted {
  readonly chat: JsonObject;
  readonly tokens: number;
  readonly length: number;
}

/** An agent's state in LangChain's form. What LangChain leaves unchanged is scored as it was recorded. */
export class History {
  messages: BaseMessage[] = [];
  readonly #trial: Trial;
  readonly #recorded = new Map<string | undefined, Counted>();
  readonly #edited = new WeakMap<BaseMessage, Counted>();

  constructor(trial: Trial) {
    this.#trial = trial;
  }

  add(added: readonly JsonObject[]): void {
    for (const chat of added) {
      const message = langChainMessage(chat, String(this.#recorded.size));
      this.#recorded.set(message.id, this.#counted(message, chat));
      this.messages.push(message);
    }
  }

  get view(): JsonObject[] {
    return this.messages.map((message) => this.#lookUp(message).chat);
  }

  /** The bill's own count, cached. A message that LangChain has cut short is counted by the share that is left. */
  readonly count = (messages: readonly BaseMessage[]): number =>
    sum(
      messages.map((message) => {
        const { tokens, length } = this.#lookUp(message);
        return message.content.length < length ? (tokens * message.content.length) / length : tokens;
      }),
    );

  #counted(message: BaseMessage, chat: JsonObject): Counted {
    return { chat, tokens: this.#trial.pieces.sizeOf([chat]), length: message.content.length };
  }

  #lookUp(message: BaseMessage): Counted {
    const recorded = this.#recorded.get(message.id);
    const isEdited = message.additional_kwargs.lc_source || "context_editing" in message.response_metadata;
    if (recorded && !isEdited) return recorded;
    const edited = this.#edited.get(message) ?? this.#counted(message, chatFormOf(message, recorded?.chat));
    this.#edited.set(message, edited);
    return edited;
  }
}

/** The middleware makes three things: a cleared result, a reply with cleared arguments, and a summary. */
function chatFormOf(message: BaseMessage, recorded: JsonObject = {}): JsonObject {
  const content = message.text;
  if (ToolMessage.isInstance(message)) return { role: "tool", tool_call_id: message.tool_call_id, content };
  if (!AIMessage.isInstance(message)) return { role: "user", content };
  const calls = objectsIn(recorded.tool_calls).map((call, at) =>
    Object.keys(message.tool_calls?.[at]?.args ?? {}).length > 0
      ? call
      : { ...call, function: { ...objectIn(call.function), arguments: "{}" } },
  );
  return { ...recorded, tool_calls: calls };
}
