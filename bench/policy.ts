import type { JsonObject } from "../packages/protocol/json.ts";
import type { Transcript } from "../packages/wire/transcripts/transcript.ts";
import type { Spend } from "./meter.ts";

/** One run of a policy on one transcript. All messages are in OpenAI chat form, and must not change once given. */
export interface Trial {
  readonly transcript: Transcript;
  /** The index of each recorded reply. The request for it may draw only on the messages before it. */
  readonly steps: readonly number[];
  readonly budget: number;
  /** Tokens, as the bill counts them. Each message is counted once. */
  sizeOf(messages: readonly JsonObject[]): number;
  /** Takes the next step's `{ messages, tools? }`. The tools default to the transcript's. */
  send(request: JsonObject): void;
  /** Bills a maintenance call, such as for a summary, in the same cache as the agent's requests. */
  charge(request: JsonObject, outputTokens: number): void;
  /** Bills maintenance by the counts that a real model reported. */
  spend(spend: Spend): void;
}

/** A way to choose what a model is sent. */
export interface Policy {
  readonly name: string;
  /** A stand-in writes its summaries, so its bill is reported and its starved steps are not. */
  readonly standIn?: boolean;
  /** Calls `send` once for each step, in order. */
  run(trial: Trial): void | Promise<void>;
}
