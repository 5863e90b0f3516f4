import { expect, test } from "vitest";
import { select } from "./select.ts";
import { subjectOf, successorsIn } from "./subjects.ts";
import { WEIGHTS } from "./weights.ts";

const deploy = (args, weight = WEIGHTS.action) => ({
  text: "deploy …",
  weight,
  subject: subjectOf({ id: "", name: "deploy", arguments: JSON.stringify(args), raw: {} }),
});

test("an entry that is brought in for another brings its own successor", () => {
  const facts = [
    deploy({ service: "web", version: 2 }),
    deploy({ service: "api", version: 2 }),
    deploy({ service: "api", version: 3 }),
    deploy({ service: "mail", version: 4 }),
  ];
  expect(successorsIn(facts)).toEqual([[1, 2], [2], [], []]);
});

test("a failed action brings its tool's next one, whatever has changed", () => {
  const facts = [
    deploy({ a: 1, b: 1 }, WEIGHTS.failedAction),
    deploy({ a: 2, b: 2 }, WEIGHTS.command),
    deploy({ a: 3, b: 3 }),
  ];
  expect(successorsIn(facts)).toEqual([[1], [], []]);
});

test("a retry is shown as fully as its failure, or neither is", () => {
  const entry = (quantity, weight) => ({
    ...deploy({ quantity }, weight),
    kind: "call",
    text: `deploy id=${"long name ".repeat(9)} quantity=${quantity} → noted`,
  });
  const facts = [entry(5, WEIGHTS.failedAction), entry(12, WEIGHTS.action)];
  const shown = Array.from({ length: 100 }, (_, tokens) => JSON.stringify(select(facts, tokens, 0)));
  expect(shown.at(-1)).toContain("quantity=5");
  expect(shown.filter((text) => text.includes("quantity=5") && !text.includes("quantity=12"))).toEqual([]);
});

test("a failed command brings that program's next action too", () => {
  const run = (command, weight = WEIGHTS.action) => ({ text: `bash command="${command}"`, subject: command, weight });
  const facts = [run("npm publish", WEIGHTS.failedAction), run("git push"), run("npm publish --otp 1")];
  expect(successorsIn(facts)).toEqual([[1, 2], [], []]);
});
