import { expect, test } from "vitest";
import { mismatch } from "./match.ts";

test.for([
  [{ a: 1 }, { a: 1, b: 2 }, { a: 2 }],
  [{ a: null }, {}, { a: 0 }],
  [[1, {}], [1, { b: 2 }], [1]],
  [{ $is: { a: 1 } }, { a: 1 }, { a: 1, b: 2 }],
  [{ $has: ["x", "y"] }, [{ a: "x" }, "y"], { x: "y" }],
  [{ $lacks: ["x", "y"] }, ["z"], ["zy"]],
  [{ $once: "x" }, ["x", "y"], ["x", "x"]],
  [{ $ordered: ["x", "y"] }, "y x y", "x y x"],
  [{ $ordered: ["x", "y"] }, "x y", "y"],
  [{ $extends: [{ a: 1, b: 2 }] }, [{ a: 1, b: 2 }, 3], [{ b: 2, a: 1 }]],
  [{ $some: { a: 1 } }, [{}, { a: 1 }], []],
  [{ $last: 2 }, [1, 2], [2, 1]],
  [{ $not: null }, 0, undefined],
  [{ $atMost: 2 }, 2, undefined],
])("%j takes %j and not %j", ([pattern, good, bad]) => {
  expect(mismatch(good, pattern)).toBeUndefined();
  expect(mismatch(bad, pattern)).toBeTypeOf("string");
});

test("a mismatch names its place", () => {
  expect(mismatch({ a: [{ b: 2 }] }, { a: [{ b: 1 }] })).toBe("result.a.0.b is not 1; it is 2");
});

test("a misspelt operator is an error, even under $not", () => {
  expect(() => mismatch("x", { $not: { $hass: "x" } })).toThrow("Unknown operator $hass");
});
