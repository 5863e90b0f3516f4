import { expect, it } from "vitest";
import { chartOf } from "./chart.ts";

const point = (policy, extraSteps, bill) => ({ policy, budget: 8000, extraSteps, bill });
const placesIn = (svg) => [...svg.matchAll(/points="(\d+),(\d+)"/g)].map(([, x, y]) => ({ x: +x, y: +y }));

it("draws the subject last, and lower left of a policy that costs more and takes more steps", () => {
  const [rival, ours] = placesIn(chartOf([point("ours", 0.1, 0.3), point("rival", 0.4, 2)], "ours"));
  expect(ours.x).toBeLessThan(rival.x);
  expect(ours.y).toBeGreaterThan(rival.y);
});

it("keeps a policy's name as text", () => {
  const svg = chartOf([point("<script>&", 0.1, 0.5)], "<script>&");
  expect(svg).toContain(">&#60;script&#62;&#38;<");
  expect(svg).not.toContain("<script");
});

it("has axes when no step is extra and nothing is saved", () => {
  expect(chartOf([point("ours", 0, 1)], "ours")).toMatch(/>1\.0%<.*>0\.9</s);
});
