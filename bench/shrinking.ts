import * as Effect from "effect/Effect";
import type { JsonObject } from "../packages/protocol/json.ts";
import { tokensIn } from "./pieces.ts";
import type { Strategy, Trial, TrialError } from "./strategy.ts";

/** A baseline's view, once it has outgrown its room. */
export interface Crowded {
  readonly trial: Trial;
  /** All before the first reply. It always stays. */
  readonly opening: readonly JsonObject[];
  /** What stands for the rounds that were dropped before. */
  readonly note: readonly JsonObject[];
  readonly rounds: readonly JsonObject[];
  /** The budget, less the tools and the opening. */
  readonly room: number;
}

export type Shrunk = Pick<Crowded, "rounds"> & Partial<Pick<Crowded, "note">>;

export const isReply = ({ role }: JsonObject): boolean => role === "assistant";

export const requestOf = ({ tools }: Pick<Trial, "tools">, messages: readonly JsonObject[]): JsonObject => ({
  messages: [...messages],
  ...(tools?.length && { tools: [...tools] }),
});

/** The newest whole rounds that fit in `tokens`, and at least one. The user's latest message outlasts its round. */
export function newestRounds({ trial, rounds }: Pick<Crowded, "trial" | "rounds">, tokens: number): JsonObject[] {
  let [from, size] = [rounds.length, 0];
  for (const [at, message] of [...rounds.entries()].reverse()) {
    size += trial.pieces.of(message).tokens;
    if (size > tokens && from < rounds.length) break;
    if (isReply(message)) from = at;
  }
  const request = rounds.findLastIndex(({ role }) => role === "user");
  return rounds.filter((_, at) => at >= from || at === request);
}

/**
 * A baseline that lets its view grow, and calls `shrink` when that passes the budget. With `coldShare`, it also does
 * so past that share of its room once the cache has expired, when a rewrite loses nothing.
 */
export const shrinking = (
  name: string,
  shrink: (crowded: Crowded) => Effect.Effect<Shrunk, TrialError>,
  coldShare = 1,
): Strategy => ({
  name,
  start: (trial) =>
    Effect.sync(() => {
      const { pieces, meter, budget } = trial;
      const opening: JsonObject[] = [];
      let [note, rounds]: [readonly JsonObject[], JsonObject[]] = [[], []];
      let room = budget - tokensIn(pieces.view(requestOf(trial, [])));
      let size = 0;
      const add = (message: JsonObject): void => {
        const isOpening = rounds.length === 0 && !isReply(message);
        (isOpening ? opening : rounds).push(message);
        if (isOpening) room -= pieces.of(message).tokens;
        else size += pieces.of(message).tokens;
      };
      const request = Effect.gen(function* () {
        const hasOlderRound = rounds.findIndex(isReply) < rounds.findLastIndex(isReply);
        if (hasOlderRound && size > room * (meter.isCold ? coldShare : 1)) {
          const shrunk = yield* shrink({ trial, opening, note, rounds, room });
          [note, rounds] = [shrunk.note ?? [], [...shrunk.rounds]];
          size = pieces.sizeOf([...note, ...rounds]);
        }
        return requestOf(trial, opening.concat(note, rounds));
      });
      return { append: (messages) => Effect.sync(() => messages.forEach(add)), request };
    }),
});
