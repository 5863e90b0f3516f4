import { expect, it } from "vitest";
import { isCorrect } from "./reader.ts";

it("accepts the answer in a sentence, and not in a dump of the view", () => {
  expect(isCorrect("It was `Bad  magic`.", "bad magic")).toBe(true);
  expect(isCorrect("unknown", "bad magic")).toBe(false);
  expect(isCorrect(`${"noise ".repeat(50)}bad magic`, "bad magic")).toBe(false);
});
