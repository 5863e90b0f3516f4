import * as Effect from "effect/Effect";
import type { JsonObject } from "../../../packages/protocol/json.ts";
import { isSystem } from "../../messages.ts";
import { requestOf } from "../../shrinking.ts";
import type { Strategy, Trial } from "../../strategy.ts";
import { scriptedSummariser } from "../../summarising.ts";

/** A library's policy, once for each setting that is tried. */
export interface Peer {
  readonly name: string;
  readonly settings: readonly Strategy[];
}

/** Takes the messages since the last request, and gives the view. `room` is the budget less the system prompt. */
export type Advance = (added: JsonObject[], room: number) => JsonObject[] | Promise<JsonObject[]>;

/** The agent loop around a peer. As in their frameworks, the system prompt is kept apart and always sent. */
export const loop = (name: string, start: (trial: Trial) => Advance): Strategy => ({
  name,
  start: (trial) =>
    Effect.sync(() => {
      const advance = start(trial);
      const system: JsonObject[] = [];
      const added: JsonObject[] = [];
      let hasBegun = false;
      const add = (message: JsonObject): void => {
        hasBegun ||= !isSystem(message);
        (hasBegun ? added : system).push(message);
      };
      const request = Effect.promise(async () => {
        const room = Math.max(1, trial.budget - trial.pieces.sizeOf(system));
        return requestOf(trial, [...system, ...(await advance(added.splice(0), room))]);
      });
      return { append: (messages) => Effect.sync(() => messages.forEach(add)), request };
    }),
});

/** Bills a call for a summary, which a scripted model answers. */
export const standInSummary = (trial: Trial, messages: JsonObject[]): string =>
  Effect.runSync(scriptedSummariser({ messages }, trial));
