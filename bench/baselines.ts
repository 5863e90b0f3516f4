import type { JsonObject } from "../packages/protocol/json.ts";
import type { Policy, Trial } from "./policy.ts";

const RESULTS_KEPT = 3;
/** Clearing costs the cache, so it waits until it would free this share of the budget. */
export const WORTH_CLEARING = 1 / 5;

export const fullHistory: Policy = {
  name: "full history",
  run({ transcript: { messages }, steps, send }) {
    for (const index of steps) send({ messages: messages.slice(0, index) });
  },
};

/** Gives the tokens in any range of `messages` in constant time. */
function rangeSizes({ sizeOf }: Trial, messages: readonly JsonObject[]): (from: number, to: number) => number {
  let total = 0;
  const before = [0];
  for (const message of messages) {
    total += sizeOf([message]);
    before.push(total);
  }
  return (from, to) => (before[to] ?? 0) - (before[from] ?? 0);
}

interface Trim {
  /** The share of the budget that is left in use after a drop. */
  readonly keep: number;
  /** Whether the user's latest message outlasts its round. */
  readonly pinsRequest: boolean;
  /** Tokens that the caller will add. */
  readonly reserved?: number;
}

/** On passing the budget, drops the oldest rounds. The opening, which is all before the first reply, always stays. */
export function* dropOldest(
  trial: Trial,
  { keep, pinsRequest, reserved = 0 }: Trim,
): Generator<{ opening: JsonObject[]; rest: JsonObject[]; dropped: boolean }> {
  const { transcript, steps, budget } = trial;
  const { messages } = transcript;
  const sizeOf = rangeSizes(trial, messages);
  const [start = 0] = steps;
  const opening = messages.slice(0, start);
  let oldest = 0;
  let pinned: JsonObject[] = [];
  for (const [step, index] of steps.entries()) {
    const size = (): number => reserved + sizeOf(0, start) + trial.sizeOf(pinned) + sizeOf(steps[oldest] ?? 0, index);
    const dropped = size() > budget && oldest < step - 1;
    if (dropped) {
      const request = messages.findLastIndex(({ role }, at) => role === "user" && at < index);
      do {
        const isCutOff = request >= start && request < (steps[oldest + 1] ?? 0);
        pinned = pinsRequest && isCutOff ? messages.slice(request, request + 1) : [];
      } while (++oldest < step - 1 && size() > budget * keep);
    }
    yield { opening, rest: pinned.concat(messages.slice(steps[oldest], index)), dropped };
  }
}

const trimming = (name: string, trim: Trim): Policy => ({
  name,
  run(trial) {
    for (const { opening, rest } of dropOldest(trial, trim)) trial.send({ messages: opening.concat(rest) });
  },
});

const slidingWindow = trimming("sliding window", { keep: 1, pinsRequest: true });
/** The usual form, which can drop the very request that the agent is working on. */
export const batchedTrimming = trimming("batched trimming", { keep: 1 / 2, pinsRequest: false });
/** Rarer and deeper cuts buy the same recall for less. */
const deepTrimming = trimming("deep trimming", { keep: 1 / 4, pinsRequest: true });

/** On passing the budget, blanks all but the newest results. It keeps every call, so it can outgrow any budget. */
export const clearingResults: Policy = {
  name: "clearing old results",
  run(trial) {
    const { transcript, steps, budget, send } = trial;
    const { messages } = transcript;
    const cleared = messages.map((message) =>
      message.role === "tool" ? { ...message, content: "[cleared]" } : message,
    );
    const [wholeSize, clearedSize] = [rangeSizes(trial, messages), rangeSizes(trial, cleared)];
    const results = [...messages.keys()].filter((at) => messages[at]?.role === "tool");
    let edge = 0;
    for (const index of steps) {
      const nextEdge = results[results.findLastIndex((at) => at < index) + 1 - RESULTS_KEPT] ?? 0;
      const freed = wholeSize(edge, nextEdge) - clearedSize(edge, nextEdge);
      if (clearedSize(0, edge) + wholeSize(edge, index) > budget && freed > budget * WORTH_CLEARING) edge = nextEdge;
      send({ messages: cleared.slice(0, edge).concat(messages.slice(edge, index)) });
    }
  },
};

/** The baselines that need no model. */
export const BASELINES: readonly Policy[] = [slidingWindow, batchedTrimming, deepTrimming, clearingResults];
