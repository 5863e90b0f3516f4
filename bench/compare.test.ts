import * as Effect from "effect/Effect";
import { describe, expect, it } from "vitest";
import { transcriptOf } from "../test/transcripts.ts";
import { BASELINES } from "./baselines.ts";
import { advantageOf, compare } from "./compare.ts";
import { recordingOf } from "./recording.ts";
import { summarising } from "./summarising.ts";
import { syntheticTranscript } from "./synthetic.ts";

const entrants = [...BASELINES, summarising()].map((strategy) => ({ strategy, budgets: [16_000] }));
const points = await Effect.runPromise(compare([recordingOf(transcriptOf(syntheticTranscript(400)))], entrants));
const of = (name) => points.find(({ policy }) => policy === name);

describe("baselines", () => {
  it.each(entrants.map(({ strategy }) => strategy.name))("%s is valid and within the budget", (name) => {
    expect(of(name)).toMatchObject({ faults: 0, overBudget: 0 });
    expect(of(name).rewrites).toBeGreaterThan(0);
  });

  it("pays for the cache that a sliding window loses", () => {
    expect(of("sliding window").bill).toBeGreaterThan(2 * of("batched trimming").bill);
    expect(of("full history")).toMatchObject({ bill: 1, extraSteps: 0, rewrites: 0 });
  });

  it("bills a stand-in's summaries", () => {
    expect(of("summary and tail").maintenance).toBeGreaterThan(0);
  });
});

describe("advantage", () => {
  const point = (policy, bill, extraSteps, more) => ({ policy, bill, extraSteps, faults: 0, overBudget: 0, ...more });
  const rivals = [point("full", 1, 0), point("trim", 0.4, 0.15), point("trim", 0.8, 0.05)];

  it("reads a rival's bill between its budgets, and falls back on the full history", () => {
    expect(advantageOf(point("ours", 0.3, 0.1), rivals).times).toBeCloseTo(2);
    expect(advantageOf(point("ours", 0.25, 0.01), rivals).times).toBeCloseTo(4);
  });

  it.each([{ extraSteps: 0.13 }, { faults: 1 }, { overBudget: 0.02 }])("is void with %o", (flaw) => {
    expect(advantageOf(point("ours", 0.1, 0.1, flaw), rivals).times).toBeNull();
  });
});
