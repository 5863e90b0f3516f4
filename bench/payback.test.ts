import { expect, it } from "vitest";
import { paybackOf } from "./payback.ts";

const prices = { read: 0.1, write: 1.1, output: 5 };
const rewrite = { before: 11_000, after: 4000 };
const run = (length) => [{ input: 10_000 }, { input: 4000, cached: 1000 }, ...Array(length - 2).fill({})];

it("charges a rewrite for the cache that it lost, and not for the step's new messages", () => {
  expect(paybackOf(rewrite, run(9), 1, 0, prices)).toEqual({ step: 2, cost: 2000, savingPerStep: 700, paidAt: 4 });
});

it("pays later with a narrative, and never if the run ends first", () => {
  expect(paybackOf(rewrite, run(9), 1, 3000, prices).paidAt).toBe(9);
  expect(paybackOf(rewrite, run(8), 1, 3000, prices).paidAt).toBeNull();
});

it("loses no cache that had expired", () => {
  const paused = run(9).with(1, { input: 4000, cached: 0, wasCold: true });
  expect(paybackOf(rewrite, paused, 1, 0, prices)).toMatchObject({ cost: 0, paidAt: 2 });
});

it("never pays if it saves nothing", () => {
  expect(paybackOf({ before: 10_500, after: 10_600 }, run(9), 1, 0, prices).paidAt).toBeNull();
});
