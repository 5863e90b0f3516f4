import { expect, test } from "vitest";
import { subjectOf, successorsIn } from "./subjects.ts";

const deploy = (args) => ({ subject: subjectOf({ id: "", name: "deploy", arguments: JSON.stringify(args), raw: {} }) });

test("an entry that is brought in for another brings its own successor", () => {
  const facts = [
    deploy({ service: "web", version: 2 }),
    deploy({ service: "api", version: 2 }),
    deploy({ service: "api", version: 3 }),
    deploy({ service: "mail", version: 4 }),
  ];
  expect(successorsIn(facts)).toEqual([[1, 2], [2], [], []]);
});
