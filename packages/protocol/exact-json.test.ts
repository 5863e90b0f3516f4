import { expect, it } from "vitest";
import { parseExact, printExact } from "./exact-json.ts";

it.each([
  '{"id":1234567890123456789,"list":[-9007199254740993,1.5,1e999,{"n":12345678901234567890.5}]}',
  String.raw`{"a":"\\","b":"\" 1234567890123456789","1234567890123456789":1234567890123456789}`,
  String.raw`["{\"casement:number\":\"1\"}",{"casement:number":"1,\"x\""},9007199254740993]`,
])("keeps numbers past 2^53, also through plain JSON, and leaves strings alone: %s", (text) => {
  expect(printExact(JSON.parse(JSON.stringify(parseExact(text))))).toBe(text);
});

it("gives safe numbers as numbers", () => {
  expect(parseExact("[9007199254740991,9007199254740992]")).toEqual([
    9007199254740991,
    { "casement:number": "9007199254740992" },
  ]);
});
