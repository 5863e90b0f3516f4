import fc from "fast-check";
import { get_encoding } from "tiktoken";
import { expect, test } from "vitest";
import { sized } from "../../test/long.ts";
import { sliceText } from "./slice.ts";
import { countTokens, lengthWithin } from "./tokens.ts";

const reference = get_encoding("o200k_base");
const referenceCount = (text) => reference.encode_ordinary(text).length;

const piece = fc.oneof(
  fc.string({ unit: "grapheme", maxLength: 8 }),
  fc.constantFrom("<|endoftext|>", "\r\n", "    ", "don't", "getHTTPResponse2", "供应商的报价", "1234567", "👩‍👩‍👧"),
  fc.constantFrom("\ufeff", "\u0085", "\u00a0", "\u0301", "\0", "I'LL", "\n/"),
);
const awkward = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(""));

test("counts agree with tiktoken", () => {
  fc.assert(
    fc.property(awkward, (text) => countTokens(text) === referenceCount(text)),
    { seed: 1, numRuns: sized({ short: 1000, long: 3000 }) },
  );
  expect(countTokens("half \ud83d a pair")).toBe(referenceCount("half \ufffd a pair"));
});

test.each([
  ["one letter", "a".repeat(8000)],
  ["unbroken Chinese", "供应商的报价是九万元".repeat(500)],
  ["line breaks and slashes", `!${"\n/".repeat(3000)}`],
  ["base64", Buffer.from(Array.from({ length: 9000 }, (_, at) => (at * at * 31) % 251)).toString("base64")],
])("a long run of %s is counted closely, and so is a sample of megabytes of it", (_, text) => {
  expect(countTokens(text) / referenceCount(text)).toBeCloseTo(1, 1);
  expect(countTokens(text.repeat(400)) / referenceCount(text) / 400).toBeCloseTo(1, 1);
});

test("a cut fits its tokens and splits no character", () => {
  fc.assert(
    fc.property(awkward, fc.nat(30), (text, tokens) => {
      const start = text.slice(0, lengthWithin(text, tokens));
      const end = text.slice(text.length - lengthWithin(text, tokens, "end"));
      return [start, end].every((part) => part.isWellFormed() && countTokens(part) <= tokens);
    }),
    { seed: 2, numRuns: sized({ short: 500, long: 2000 }) },
  );
});

test("slices that meet at an index join up whole", () => {
  fc.assert(
    fc.property(awkward, fc.nat(60), (text, at) => {
      const [head, rest] = [sliceText(text, 0, at), sliceText(text, at)];
      return head + rest === text && head.isWellFormed() && rest.isWellFormed();
    }),
    { seed: 3 },
  );
});
