import { expect, it } from "vitest";
import { Pieces } from "../pieces.ts";
import { queryOf, questionsOn } from "./questions.ts";

const history = (...texts) => texts.map((content) => new Pieces().of({ role: "user", content }));

it.each([
  ["path", "The loader lives in src/io/load.ts since the move", "src/io/load.ts"],
  ["value", "The staging cluster listens on port=48213 for now", "48213"],
  ["error", "while building the wheel\nValueError: bad magic number\nin the last frame", "bad magic number"],
  ["instruction", "For the coming release you must keep the old flags. Thanks", "keep the old flags"],
  ["name", "这项研究的负责单位是：清华大学，项目已经结束", "清华大学"],
  ["amount", "该项目的合同总投资1.9亿元，工期一年", "1.9亿元"],
  ["date", "双方的合同签订于2021年3月5日并且立即生效", "2021年3月5日"],
])("asks for a %s by the words around it", (kind, text, answer) => {
  const [question] = questionsOn(history(text), 1, 9, 1);
  expect(question).toMatchObject({ kind, answer });
  expect(text).toContain(question.before + answer + question.after);
  expect(queryOf(question)).not.toContain(answer);
});

it("asks nothing that has two answers, gives itself away or is still shown", () => {
  const port = (number) => `The staging cluster listens on port=${number} for now`;
  expect(questionsOn(history(port(48213), port(50000)), 2, 9, 1)).toEqual([]);
  expect(questionsOn(history("Since 48213 is free we now use port=48213 here"), 1, 9, 1)).toEqual([]);
  expect(questionsOn(history(port(48213), "Try 48213."), 1, 9, 1)).toEqual([]);
});

it("chooses by the seed", () => {
  const facts = history(
    ...Array.from({ length: 40 }, (_, n) => `The worker named w${n} listens on port=${48000 + n} now`),
  );
  expect(questionsOn(facts, 40, 5, 1)).toHaveLength(5);
  expect(questionsOn(facts, 40, 5, 1)).toEqual(questionsOn(facts, 40, 5, 1));
  expect(questionsOn(facts, 40, 5, 2)).not.toEqual(questionsOn(facts, 40, 5, 1));
});
