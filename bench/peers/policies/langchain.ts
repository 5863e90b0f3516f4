import { SimpleChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage, HumanMessage, RemoveMessage, trimMessages } from "@langchain/core/messages";
import { ClearToolUsesEdit, summarizationMiddleware } from "langchain";
import type { Strategy, Trial } from "../../strategy.ts";
import { History } from "./langchain-history.ts";
import { loop, type Peer, standInSummary } from "./peer.ts";

/** Takes a state that has outgrown its room, and gives the next. */
type Edit = (history: History, room: number, trial: Trial) => Promise<BaseMessage[]>;

const editing = (name: string, edit: Edit): Strategy =>
  loop(name, (trial) => {
    const history = new History(trial);
    return async (added, room) => {
      history.add(added);
      if (history.count(history.messages) > room) history.messages = await edit(history, room, trial);
      return history.view;
    };
  });

class StandIn extends SimpleChatModel {
  readonly #trial: Trial;

  constructor(trial: Trial) {
    super({});
    this.#trial = trial;
  }

  _llmType(): string {
    return "stand-in";
  }

  async _call(messages: BaseMessage[]): Promise<string> {
    return standInSummary(
      this.#trial,
      messages.map(({ text }) => ({ role: "user", content: text })),
    );
  }
}

/** Alone it would drop the task, so the loop keeps the opening, the user's latest message and the newest round. */
const trimming = (percent: number): Strategy =>
  editing(`trimMessages to ${percent}%`, async ({ messages, count }, room) => {
    const opening = messages.findIndex((message) => AIMessage.isInstance(message));
    const request = messages.findLastIndex((message) => HumanMessage.isInstance(message));
    const newest = messages.findLastIndex((message) => AIMessage.isInstance(message));
    const isPinned = (at: number): boolean => at < opening || at === request || at >= newest;
    const kept = await trimMessages(
      messages.filter((_, at) => !isPinned(at)),
      {
        maxTokens: (room * percent) / 100 - count(messages.filter((_, at) => isPinned(at))),
        tokenCounter: count,
        strategy: "last",
        startOn: ["human", "ai"],
      },
    );
    const ids = new Set(kept.map(({ id }) => id));
    return messages.filter(({ id }, at) => isPinned(at) || ids.has(id));
  });

/** The edit that `contextEditingMiddleware` applies. What it clears stays cleared, which is best for the cache. */
const clearing = (results: number, clearToolInputs: boolean): Strategy =>
  editing(
    `context editing, keep ${results}${clearToolInputs ? ", clear inputs" : ""}`,
    async ({ messages, count }, room, trial) => {
      const edit = new ClearToolUsesEdit({ trigger: { tokens: room }, keep: { messages: results }, clearToolInputs });
      await edit.apply({ messages, model: new StandIn(trial), countTokens: count });
      return messages;
    },
  );

/** By default its model reads only the last 4,000 tokens of what the summary replaces. */
const summarising = (percent: number, readsAll: boolean): Strategy =>
  editing(
    `summarisation, keep ${percent}%, read ${readsAll ? "all" : "4,000"}`,
    async ({ messages, count }, room, trial) => {
      const { beforeModel, contextSchema } = summarizationMiddleware({
        model: new StandIn(trial),
        trigger: { tokens: room },
        keep: { tokens: (room * percent) / 100 },
        tokenCounter: count,
        trimTokensToSummarize: readsAll ? Number.MAX_SAFE_INTEGER : undefined,
      });
      if (typeof beforeModel !== "function" || !contextSchema)
        throw new Error("summarizationMiddleware has changed its hooks");
      const update = await beforeModel({ messages }, { context: contextSchema.parse({}) });
      return update?.messages?.filter((message) => !RemoveMessage.isInstance(message)) ?? messages;
    },
  );

export const LANGCHAIN: readonly Peer[] = [
  { name: "LangChain trimMessages", settings: [100, 50, 25, 10].map(trimming) },
  {
    name: "LangChain context editing",
    settings: [false, true].flatMap((inputs) => [3, 10].map((results) => clearing(results, inputs))),
  },
  {
    name: "LangChain summarisation",
    settings: [false, true].flatMap((readsAll) => [25, 10].map((percent) => summarising(percent, readsAll))),
  },
];
