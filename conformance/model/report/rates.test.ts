import { expect, test } from "vitest";
import { changeOf, rateOf } from "./rates.ts";

const rounded = ({ interval }) => interval.map((end) => Number(end.toFixed(4)));

test("the interval is Wilson's, and is wide for few trials", () => {
  expect(rounded(rateOf(81, 263))).toEqual([0.2553, 0.3662]);
  expect(rounded(rateOf(0, 20))).toEqual([0, 0.1611]);
  expect(rounded(rateOf(1, 1))).toEqual([0.2065, 1]);
  expect(rounded(rateOf(0, 0))).toEqual([0, 1]);
});

test("the interval of a change is Newcombe's", () => {
  expect(rounded(changeOf(rateOf(48, 80), rateOf(56, 70)))).toEqual([0.0524, 0.3339]);
});
