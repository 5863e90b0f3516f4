import fc from "fast-check";
import { expect, it } from "vitest";
import { fromJson, toJson } from "./json.ts";

const throughStore = (value) => fromJson(JSON.parse(JSON.stringify(toJson(value))));

it("gives back bytes and URLs, and of a view only its own bytes", () => {
  const value = {
    data: new Uint8Array([9, 1, 2, 9]).subarray(1, 3),
    in: [{ url: new URL("https://example.com/a?b") }],
  };
  expect(throughStore(value)).toEqual(value);
});

it("treats any other value as JSON.stringify does", () => {
  const odd = { at: new Date(0), gone: undefined, run() {}, ...JSON.parse('{"__proto__":{"a":1}}') };
  expect(JSON.stringify(throughStore(odd))).toBe(JSON.stringify(odd));
  const same = (value) => JSON.stringify(throughStore({ value })) === JSON.stringify({ value });
  fc.assert(fc.property(fc.jsonValue(), same), { seed: 1 });
});
