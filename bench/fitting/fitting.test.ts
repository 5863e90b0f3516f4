import * as Effect from "effect/Effect";
import { describe, expect, it } from "vitest";
import { lossOn } from "./objective.ts";
import { coordinateSearch } from "./search.ts";

it("moves each chosen parameter towards its best value, and no other", () => {
  const distance = (value, best) => Math.log(value / best) ** 2;
  const loss = ({ a, b, c }) => Effect.succeed(distance(a, 7) + distance(b, 0.2) + distance(c, 9));
  const start = { a: 1, b: 1, c: 1, idle: 1 };
  const { a, b, ...rest } = Effect.runSync(coordinateSearch({ start, names: ["a", "b", "idle"], rounds: 4, loss }));
  expect(Math.max(distance(a, 7), distance(b, 0.2))).toBeLessThan(0.003);
  expect(rest).toEqual({ c: 1, idle: 1 });
});

describe("the loss", () => {
  const sound = { bill: 0.5, bills: [0.5], extraSteps: 0.03, transcripts: [{ faults: [] }] };
  const lossOf = (pointAt, toBeat = Infinity) =>
    Effect.runSync(lossOn((_, read) => Effect.succeed({ ...sound, ...pointAt(read) }), 0.04)({}, toBeat));

  it.each([
    ["too many extra steps", () => ({ extraSteps: 0.06 })],
    ["a run that is dearer than the full history when reads are cheap", (read) => read < 0.03 && { bills: [1.2] }],
    ["a faulty request", () => ({ transcripts: [{ faults: ["a call has no result"] }] })],
  ])("does not let a tenth off the bill pay for %s", (_, flaw) => {
    expect(lossOf(() => ({ bill: 0.45 }))).toBeLessThan(lossOf(() => ({})));
    expect(lossOf((read) => ({ bill: 0.45, ...flaw(read) }))).toBeGreaterThan(lossOf(() => ({})));
  });

  it("measures no further once it cannot win", () => {
    const reads = [];
    lossOf((read) => reads.push(read), Math.log(0.4));
    expect(reads).toEqual([0.1]);
  });
});
