import * as Effect from "effect/Effect";
import { describe, expect, it } from "vitest";
import { defaultBudget } from "../packages/core/decision-context.ts";
import { DEFAULT_PARAMETERS } from "../packages/policy/index.ts";
import { LONG, picked } from "../test/long.ts";
import { transcriptOf } from "../test/transcripts.ts";
import { measureOn } from "./fitting/objective.ts";
import { recordingOf } from "./recording.ts";
import { timedTranscript } from "./synthetic.ts";

const contextLimit = 200_000;
const settings = { contextLimit, budget: defaultBudget(contextLimit), tools: "recall" };
const NEVER_DEARER_THAN = 1.1;

/** Scripted runs. The bounds, at reads of 0.1, leave room for tuning: about a third on the bill, twice the extra steps. */
const RUNS = [
  { name: "many small steps", messages: 700, shape: { leastLines: 15, returns: 0.15 }, bill: 0.58, extraSteps: 0.09 },
  {
    name: "a few very large steps",
    messages: 70,
    shape: { leastLines: 400, roundsPerRequest: 9, returns: 0.3 },
    bill: 1.05,
    extraSteps: 0.15,
  },
  {
    name: "pauses that outlast the cache",
    messages: 400,
    shape: { roundsPerRequest: 12, returns: 0.15 },
    pause: 900,
    bill: 0.38,
    extraSteps: 0.12,
  },
  {
    name: "the same few files",
    messages: 400,
    shape: { files: 8, leastLines: 60, returns: 0.6 },
    bill: 0.58,
    extraSteps: 0.06,
  },
  { name: "a short task", messages: 60, shape: { returns: 0.15 }, bill: 1.05, extraSteps: 0.05 },
];

const SEEDED = RUNS.map((run, at) => ({ ...run, seed: at + 1 }));

describe.each(picked(SEEDED, { seed: 2 }, { seed: 3 }, { seed: 5 }))("the default policy on $name", (run) => {
  const transcript = transcriptOf(timedTranscript(run.messages, run.seed, run.shape, run.pause ?? 20));
  const measure = measureOn([recordingOf(transcript)], settings);
  const at = (read) => Effect.runPromise(measure(DEFAULT_PARAMETERS, read));

  it("keeps its bill and its extra steps down, in sound requests", async () => {
    const point = await at(0.1);
    expect(point).toMatchObject({ faults: 0, overBudget: 0 });
    expect(point.bill).toBeLessThan(run.bill);
    expect(point.extraSteps).toBeLessThan(run.extraSteps);
  });

  it.runIf(LONG || run.messages < 100)(
    "is never much dearer than the full history, even when reads are cheap",
    async () => {
      expect((await at(0.025)).bill).toBeLessThan(NEVER_DEARER_THAN);
    },
  );
});
