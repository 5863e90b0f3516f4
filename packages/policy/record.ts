import { isInstruction } from "../core/instructions.ts";
import type { Exchange, Part, RoundPart } from "../core/policy.ts";
import { callKey } from "../core/repeats.ts";
import { oneLine, sliceText } from "../core/slice.ts";
import type { Texts } from "../core/texts.ts";
import { messageId } from "../protocol/ids.ts";
import type { Fact } from "../protocol/items.ts";
import type { JsonObject } from "../protocol/json.ts";
import { briefResult, callText, indented, wholeResult } from "./call-line.ts";
import { type CallKind, infoOf } from "./calls.ts";
import { decisionIn, isPlainSuccess, outcomeOf } from "./outcome.ts";

/** How much each kind of entry matters when not all fit. What cannot be read again from the world comes first. */
export const WEIGHTS = {
  decision: 200,
  summary: 200,
  report: 40,
  action: 30,
  answer: 25,
  failure: 6,
  change: 5,
  remark: 4,
  command: 3,
  lookUp: 1.5,
  spent: 0.5,
};

/** By kind of call, in UTF-16 units: the longest argument and the longest result that are shown whole. */
const WHOLE = { args: 6000, result: 12_000 };
const LENGTHS: Readonly<Record<CallKind, typeof WHOLE>> = {
  skill: { args: 160, result: WHOLE.result },
  plan: WHOLE,
  question: WHOLE,
  agent: { args: 200, result: WHOLE.result },
  read: { args: 200, result: 500 },
  search: { args: 200, result: 500 },
  write: { args: 200, result: 300 },
  edit: { args: 200, result: 300 },
  command: { args: 240, result: 600 },
  action: { args: 240, result: 2000 },
};
const SUPERSEDED = { args: 0, result: 100 };
/** A remark this short only announces the call that follows. */
const LEAD_IN_LENGTH = 90;
const REMARK_LENGTH = 1200;
const ANSWER_LENGTH = 8000;
const MESSAGE_LENGTH = 120;

function weightOf(exchange: Exchange, failed: boolean): number {
  const { kind, changesFiles } = infoOf(exchange.call);
  if (decisionIn(exchange) || kind === "plan") return WEIGHTS.decision;
  if (kind === "skill" || kind === "agent") return WEIGHTS.report;
  if (kind === "action" && !exchange.isEngine) return WEIGHTS.action;
  if (kind === "read" || kind === "search") return WEIGHTS.lookUp;
  if (failed) return WEIGHTS.failure;
  return changesFiles ? WEIGHTS.change : WEIGHTS.command;
}

function callFact(exchange: Exchange, previous: JsonObject, isSuperseded: boolean, texts: Texts): Omit<Fact, "id"> {
  const { call, result } = exchange;
  const { kind, files } = infoOf(call);
  const decision = decisionIn(exchange);
  const usual = decision ? WHOLE : kind === "action" && isInstruction(result) ? LENGTHS.skill : LENGTHS[kind];
  const lengths = isSuperseded && !decision ? SUPERSEDED : usual;
  const found = outcomeOf(exchange);
  const outcome = decision === "declined" ? { ...found, failed: false } : found;
  const isWhole = result.text.length <= lengths.result;
  const [verdict, ...body] =
    !decision && isPlainSuccess(exchange)
      ? [texts.callSucceeded]
      : (isWhole ? wholeResult : briefResult)(exchange, outcome, texts);
  const mark = decision === "declined" ? `${texts.declined} ` : "";
  const text = [`${callText(exchange, lengths.args, previous, texts)} → ${mark}${verdict}`, ...body].join("\n");
  const isLookUp = kind === "action" && !isWhole;
  const weight =
    lengths === SUPERSEDED ? WEIGHTS.spent : isLookUp ? WEIGHTS.command : weightOf(exchange, outcome.failed);
  const isOnFile = kind === "read" || kind === "write" || kind === "edit";
  const subject = (isOnFile ? files[0] : undefined) ?? (kind === "plan" ? call.name : callKey(call));
  return { kind: "call", text, weight, ...(subject && { subject }) };
}

function saidFact({ id, text, exchanges }: RoundPart, texts: Texts): Fact[] {
  if (text.trim() === "") return [];
  const isAnswer = exchanges.length === 0;
  const length = isAnswer ? ANSWER_LENGTH : REMARK_LENGTH;
  const shown =
    text.length > length
      ? `${sliceText(text, 0, length * 0.7)} … ${sliceText(text, text.length - length * 0.3)}`
      : text;
  const [first, ...rest] = shown.split("\n").filter((line) => line.trim() !== "");
  const lines = [`${isAnswer ? texts.youAnswered : texts.youSaid} ${first}`, ...indented(rest)];
  const weight = isAnswer ? WEIGHTS.answer : text.length > LEAD_IN_LENGTH ? WEIGHTS.remark : WEIGHTS.spent;
  return [{ id, kind: isAnswer ? "conclusion" : "remark", text: lines.join("\n"), weight }];
}

/** Calls that are alike in all, results included, stand once: at the newest, which counts the others. */
function withoutRepeats(facts: readonly Fact[], sameness: ReadonlyMap<Fact, string>, texts: Texts): Fact[] {
  const groups = new Map<string | undefined, Fact[]>();
  for (const [fact, key] of sameness) groups.set(key, [...(groups.get(key) ?? []), fact]);
  return facts.flatMap((fact) => {
    const [first, ...later] = groups.get(sameness.get(fact)) ?? [];
    if (!first || later.length === 0) return fact;
    const note = texts.sameBefore(later.length, messageId(first.id));
    return fact === later.at(-1) ? { ...fact, text: fact.text.replace(/$/m, ` ${note}`) } : [];
  });
}

/** An entry for all that happened in the hidden parts, in order. `kept` tells which plans have been replaced. */
export function recordOf(hidden: readonly Part[], kept: readonly Part[], texts: Texts): Fact[] {
  const newestPlans = new Map<string, number>();
  for (const round of [...hidden, ...kept].filter((part) => part.kind === "round")) {
    for (const { call } of round.exchanges.filter(replacesPlan)) {
      newestPlans.set(call.name, Math.max(round.id, newestPlans.get(call.name) ?? 0));
    }
  }
  const isReplaced = (name: string, id: number): boolean => id < (newestPlans.get(name) ?? 0);

  const sameness = new Map<Fact, string>();
  let previous: JsonObject = {};
  const facts = hidden.flatMap((part): readonly Fact[] => {
    const { id } = part;
    if (part.kind === "stub") {
      const entries = part.facts.filter(({ kind }) => kind !== "passage" && kind !== "names");
      return entries.filter(({ id, subject = "" }) => !isReplaced(subject, id));
    }
    if (part.kind === "message") {
      const text = `${texts.hiddenMessage(part.hasMedia)} ${oneLine(part.text, MESSAGE_LENGTH)}`;
      return [{ id, kind: "remark", text, weight: WEIGHTS.spent }];
    }
    if (part.kind !== "round") return [];
    const calls = part.exchanges.map((exchange, call): Fact => {
      const { name, arguments: args } = exchange.call;
      const fact = { id, call, ...callFact(exchange, previous, isReplaced(name, id), texts) };
      previous = { ...previous, ...infoOf(exchange.call).args };
      if (!exchange.hasMedia) sameness.set(fact, `${name} ${args} ${exchange.result.failed} ${exchange.result.text}`);
      return fact;
    });
    return [...saidFact(part, texts), ...calls];
  });
  return withoutRepeats(facts, sameness, texts);
}

/** Whether this sets the plan or the todo list, so that the one before is out of date. */
export const replacesPlan = (exchange: Exchange): boolean =>
  infoOf(exchange.call).kind === "plan" && !exchange.result.failed && decisionIn(exchange) !== "declined";
