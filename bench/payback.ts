import * as Effect from "effect/Effect";
import { sum } from "../packages/core/tokens.ts";
import type { Entry, EventOf, RewriteReason } from "../packages/protocol/events.ts";
import { foldId, messageId } from "../packages/protocol/ids.ts";
import { entriesOf } from "../packages/runtime/library/queries.ts";
import type { Transcript } from "../packages/wire/transcripts/transcript.ts";
import { type RunSettings, scratchReplay, spendOf } from "./casement.ts";
import { Meter, type Prices, priceOf, type Spend } from "./meter.ts";
import { Pieces } from "./pieces.ts";

export interface Digest {
  readonly kind: "fold" | "checkpoint";
  /** A fold's id, or the last message that a checkpoint covers. */
  readonly id: string;
  readonly sourceTokens: number;
  readonly outputTokens: number;
}

/** One rewrite, against the same run without it. Steps count from 1. */
export interface Payback {
  readonly step: number;
  readonly reason: RewriteReason;
  /** What it wrote. They share its cost. */
  readonly digests: readonly Digest[];
  readonly before: number;
  readonly after: number;
  /** The price of the cache that it lost, and of its narrative. */
  readonly cost: number;
  /** The price of reading from the cache what it hid. */
  readonly savingPerStep: number;
  /** Null if the run ends first. */
  readonly paidAt: number | null;
}

/** `requests` are the run's, and `at` is the index of the first one after the rewrite. */
export function paybackOf(
  { before, after }: Pick<EventOf<"rewritten">, "before" | "after">,
  requests: readonly Spend[],
  at: number,
  narrativeCost: number,
  prices: Prices,
): Pick<Payback, "step" | "cost" | "savingPerStep" | "paidAt"> {
  const { input = 0, cached = 0 } = requests[at] ?? {};
  // The step's new messages would have been written to the cache in any case.
  const fresh = before - (requests[at - 1]?.input ?? 0);
  const cost = (input - cached - fresh) * (prices.write - prices.read) + narrativeCost;
  const savingPerStep = (before - after) * prices.read;
  const paidAt = at + (cost <= 0 ? 1 : Math.ceil(cost / Math.max(0, savingPerStep)));
  return { step: at + 1, cost, savingPerStep, paidAt: paidAt <= requests.length ? paidAt : null };
}

function paybacksIn(entries: readonly Entry[], requests: readonly Spend[], prices: Prices): Payback[] {
  const paybacks: Payback[] = [];
  const narratives = new Map<string, number>();
  let digests: Digest[] = [];
  let [replies, charged] = [0, 0];
  for (const { seq, event } of entries) {
    if (event.type === "message" && event.role === "assistant") replies++;
    else if (event.type === "run_updated") narratives.set(event.run.runId, priceOf(spendOf(event.run), prices));
    else if (event.type === "folded" || event.type === "checkpointed") {
      const name =
        event.type === "folded"
          ? ({ kind: "fold", id: foldId(seq) } as const)
          : ({ kind: "checkpoint", id: messageId(event.coveredThrough) } as const);
      digests.push({ ...name, sourceTokens: event.sourceTokens, outputTokens: event.tokens });
    } else if (event.type === "rewritten" && digests.length > 0) {
      const owed = digests.some(({ kind }) => kind === "checkpoint") ? sum([...narratives.values()]) - charged : 0;
      const { reason, before, after } = event;
      paybacks.push({ ...paybackOf(event, requests, replies, owed, prices), reason, before, after, digests });
      charged += owed;
      digests = [];
    }
  }
  return paybacks;
}

/** Replays a transcript, and accounts for every fold and checkpoint in it. */
export const paybacks = Effect.fnUntraced(function* (transcript: Transcript, settings: RunSettings) {
  const { prices } = settings;
  const [pieces, meter] = [new Pieces(), new Meter(prices)];
  const requests: Spend[] = [];
  const handle = yield* scratchReplay(transcript, settings, (body) => requests.push(meter.add(pieces.view(body))));
  const rewrites = paybacksIn(yield* entriesOf(handle), requests, prices);
  return { transcript: transcript.name, steps: requests.length, rewrites };
}, Effect.scoped);
