import * as Effect from "effect/Effect";
import type { JsonObject } from "../../packages/protocol/json.ts";
import type { Model } from "../../packages/runtime/model/model.ts";
import { formats } from "../../packages/wire/formats.ts";
import type { FaultCode } from "../../packages/wire/stream/fault.ts";
import { calling, toolCall, toolResult } from "../messages.ts";
import type { Piece } from "../pieces.ts";
import { CONDITIONS, type Condition, type MarkedQuestion, type Paper } from "./exam.ts";
import { queryOf } from "./questions.ts";

export interface Answer {
  readonly reply: string;
  readonly correct: boolean;
  /** Why the model gave no answer. */
  readonly failure?: FaultCode;
}

/** These are the model's doing and lose the mark. Any other failure is the endpoint's, and ends the exam. */
const NO_ANSWER: readonly FaultCode[] = ["empty_reply", "reply_cut_off", "reasoning_used_output", "refusal"];
/** A reply may wrap the answer in a sentence. It may not paste all that it can see. */
const SPARE_LENGTH = 200;

const plain = (text: string): string => text.replace(/\s+/g, " ").toLowerCase();

export const isCorrect = (reply: string, answer: string): boolean =>
  reply.length <= answer.length + SPARE_LENGTH && plain(reply).includes(plain(answer));

const searchRound = (question: MarkedQuestion): JsonObject[] => [
  calling([toolCall("call_exam", "history_search", { query: queryOf(question) })]),
  toolResult("call_exam", question.searchResult),
];

function requestFor(view: readonly Piece[], question: MarkedQuestion, searched: boolean): JsonObject {
  const all = view.map(({ message }) => message);
  const tools = all.find(({ role }) => role === "tools")?.tools;
  const content = `Pause the task. This passage stood earlier in our conversation, and one part is now replaced by ____. Reply with the missing part alone, exactly as it was, or with "unknown".\n\n${question.before}____${question.after}`;
  const asking = [{ role: "user", content }, ...(searched ? searchRound(question) : [])];
  const messages = [...all.filter(({ role }) => role !== "tools"), ...asking];
  return { messages, ...(tools && { tools, tool_choice: "none" }) };
}

const answer = (model: Model, paper: Paper, question: MarkedQuestion, condition: Condition) =>
  model.call(requestFor(condition === "trimming" ? paper.trimmed : paper.view, question, condition === "search")).pipe(
    Effect.map(({ items }): Answer => {
      const reply = formats[model.format].read(items).text.trim();
      return { reply, correct: isCorrect(reply, question.answer) };
    }),
    Effect.catchIf(
      ({ code }) => NO_ANSWER.includes(code),
      ({ code }) => Effect.succeed<Answer>({ reply: "", correct: false, failure: code }),
    ),
  );

/** An OpenAI chat model's answers to each question. The calls on one view run together, so that it stays cached. */
export const sitPaper = Effect.fnUntraced(function* (model: Model, paper: Paper, onAnswer: () => void) {
  const sheets = paper.questions.map((question) => ({ question, answers: {} as Record<Condition, Answer> }));
  for (const condition of CONDITIONS) {
    for (const { question, answers } of sheets) {
      answers[condition] = yield* answer(model, paper, question, condition);
      onAnswer();
    }
  }
  return sheets.map(({ answers }) => answers);
});
