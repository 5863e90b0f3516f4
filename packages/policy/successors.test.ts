import { expect, test } from "vitest";
import { select } from "./select.ts";
import { subjectOf } from "./subjects.ts";
import { successorsIn, withSuccessors } from "./successors.ts";
import { WEIGHTS } from "./weights.ts";

const about = (name, args) =>
  subjectOf({ call: { id: "", name, arguments: JSON.stringify(args), raw: {} }, result: { text: "" } }, true);
const deploy = (args, weight = WEIGHTS.action) => ({ text: "deploy …", weight, ...about("deploy", args) });

function allSuccessors(facts) {
  const direct = successorsIn(facts);
  return facts.map((_, at) => [...withSuccessors(direct, at)].slice(1));
}

test("an entry that is brought in for another brings its own successor", () => {
  const facts = [
    deploy({ service: "web", version: 2 }),
    deploy({ service: "api", version: 2 }),
    deploy({ service: "api", version: 3 }),
    deploy({ service: "mail", version: 4 }),
  ];
  expect(allSuccessors(facts)).toEqual([[1, 2], [2], [], []]);
});

test("a failed action brings its tool's next one, whatever has changed", () => {
  const facts = [
    deploy({ a: 1, b: 1 }, WEIGHTS.failedAction),
    deploy({ a: 2, b: 2 }, WEIGHTS.command),
    deploy({ a: 3, b: 3 }),
  ];
  expect(allSuccessors(facts)).toEqual([[1], [], []]);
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
  const run = (command, weight = WEIGHTS.action) => ({ text: "bash …", weight, ...about("bash", { command }) });
  const facts = [run("npm publish", WEIGHTS.failedAction), run("git push"), run("npm publish --otp 1")];
  expect(allSuccessors(facts)).toEqual([[1, 2], [], []]);
});

test("a long chain has one link for each entry", () => {
  const facts = Array.from({ length: 500 }, (_, at) => deploy({ a: at, b: at }, WEIGHTS.failedAction));
  expect(successorsIn(facts).flat()).toHaveLength(499);
  expect(allSuccessors(facts)[0]).toHaveLength(499);
});

test("an entry that version 0.5 stored still finds its retry", () => {
  const facts = [
    { text: 'bash command="npm publish" → failed', subject: "npm publish", weight: WEIGHTS.failedAction },
    { text: "deploy service=web version=2 → ok", subject: "deploy\t-oth9jo\t-rwdas1", weight: WEIGHTS.action },
    { text: "bash …", weight: WEIGHTS.action, ...about("bash", { command: "git push" }) },
    { text: "bash …", weight: WEIGHTS.action, ...about("bash", { command: "npm publish --otp 1" }) },
    deploy({ service: "web", version: 3 }),
  ];
  expect(successorsIn(facts).slice(0, 2)).toEqual([[2, 3], [4]]);
});

test("commands that differ only in a value are one operation, and do not each bring all the later ones", () => {
  const send = (to) => ({
    text: "bash …",
    weight: WEIGHTS.action,
    ...about("bash", { command: `curl -d to=${to} $URL` }),
  });
  expect(allSuccessors(["ana", "bo", "cy", "di"].map(send))).toEqual([[3], [3], [3], []]);
});
