import type { JsonObject } from "../../../packages/protocol/json.ts";
import { isSystem } from "../../messages.ts";
import type { Policy, Trial } from "../../policy.ts";
import { fillerSummary, SUMMARY_TOKENS } from "../../summarising.ts";

/** A library's policy, once for each setting that is tried. */
export interface Peer {
  readonly name: string;
  readonly settings: readonly Policy[];
}

/** Takes the messages since the last request, and gives the view. `room` is the budget less the system prompt. */
export type Advance = (added: JsonObject[], room: number) => JsonObject[] | Promise<JsonObject[]>;

/** The agent loop around a peer. As in their frameworks, the system prompt is kept apart and always sent. */
export const loop = (name: string, start: (trial: Trial) => Advance): Policy => ({
  name,
  async run(trial) {
    const { messages } = trial.transcript;
    let from = messages.findIndex((message) => !isSystem(message));
    const system = messages.slice(0, from);
    const room = Math.max(1, trial.budget - trial.sizeOf(system));
    const advance = start(trial);
    for (const index of trial.steps) {
      trial.send({ messages: [...system, ...(await advance(messages.slice(from, index), room))] });
      from = index;
    }
  },
});

let summaries = 0;

/** Bills a call for a summary, and answers with filler. */
export function standInSummary(trial: Trial, messages: JsonObject[]): string {
  trial.charge({ messages }, SUMMARY_TOKENS);
  return fillerSummary(summaries++ % 1000);
}
