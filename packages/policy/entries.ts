import { fieldCache } from "../core/memoised.ts";
import type { Exchange, MessagePart, RoundPart } from "../core/policy.ts";
import { oneLine, sliceText } from "../core/slice.ts";
import type { Texts } from "../core/texts.ts";
import type { Fact } from "../protocol/items.ts";
import {
  ARROW,
  briefResult,
  callText,
  clipped,
  hasSettings,
  indented,
  type Settings,
  wholeResult,
} from "./call-line.ts";
import { infoOf } from "./calls.ts";
import { changeBy } from "./changed-files.ts";
import { decisionIn } from "./decisions.ts";
import type { CallKind } from "./kinds.ts";
import { isPlainSuccess, outcomeOf, wroteNothing } from "./outcome.ts";
import { isProse, meaningfulLines } from "./output.ts";
import { isDiff } from "./patches.ts";
import { written } from "./sources.ts";
import { givesRules, replacesPlan } from "./standing.ts";
import { subjectOf } from "./subjects.ts";
import { TROUBLE_IN_RECEIPT } from "./trouble.ts";
import { WEIGHTS } from "./weights.ts";

/** In UTF-16 units: the longest argument and the longest result that are shown whole. */
interface Lengths {
  readonly args: number;
  readonly result: number;
}

const WHOLE: Lengths = { args: 6000, result: 12_000 };
const SUPERSEDED: Lengths = { args: 0, result: 100 };
const LENGTHS: Readonly<Record<CallKind, Lengths>> = {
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
/** Someone's words in place of a tool's output, such as a refusal that we did not recognise, stay up to this size. */
const NOTICE = { length: 1500, lines: 3 };
/** A single sentence this short only announces the call that follows. */
const LEAD_IN_LENGTH = 90;
const ADDED = { lines: 2, length: 120 };
const REMARK_LENGTH = 1200;
const ANSWER_LENGTH = 8000;
const MESSAGE_LENGTH = 120;
const RECEIPT_LENGTH = 360;

function lengthsFor(exchange: Exchange, isSuperseded: boolean): Lengths {
  if (decisionIn(exchange)) return WHOLE;
  if (isSuperseded) return SUPERSEDED;
  if (givesRules(exchange)) return LENGTHS.skill;
  const usual = LENGTHS[infoOf(exchange.call).kind];
  const { text } = exchange.result;
  const lines = text.length <= NOTICE.length ? meaningfulLines(text) : [];
  const isNotice = lines.length > 0 && lines.length <= NOTICE.lines && isProse(lines);
  return isNotice ? { ...usual, result: Math.max(usual.result, NOTICE.length) } : usual;
}

/** An unknown tool that gives a long result has looked something up, and one that gives paragraphs has reported. */
function actionWeight(exchange: Exchange): number {
  const { result, isEngine } = exchange;
  const { isDoubtful } = outcomeOf(exchange);
  if (isEngine) return WEIGHTS.command;
  if (result.text.length > LENGTHS.action.result) return isDoubtful ? WEIGHTS.failure : WEIGHTS.command;
  // An action may be cut to a few words, which must not leave out that it went wrong.
  if (isDoubtful || (result.text.length <= RECEIPT_LENGTH && TROUBLE_IN_RECEIPT.test(result.text)))
    return WEIGHTS.failedAction;
  const lines = meaningfulLines(result.text);
  return lines.length > NOTICE.lines && isProse(lines) ? WEIGHTS.report : WEIGHTS.action;
}

function weightOf(exchange: Exchange, isSuperseded: boolean): number {
  const { kind, changesFiles, actsOutside } = infoOf(exchange.call);
  if (decisionIn(exchange)) return WEIGHTS.decision;
  if (kind === "plan") return isSuperseded ? WEIGHTS.spent : WEIGHTS.decision;
  if (givesRules(exchange) || kind === "agent") return WEIGHTS.report;
  if (kind === "action") return actionWeight(exchange);
  const { isDoubtful, verdict } = outcomeOf(exchange);
  if (actsOutside) return isDoubtful ? WEIGHTS.failedAction : WEIGHTS.action;
  if (kind === "read" || kind === "search") return verdict ? WEIGHTS.command : WEIGHTS.lookUp;
  if (isDoubtful) return WEIGHTS.failure;
  return changesFiles ? WEIGHTS.change : WEIGHTS.command;
}

/** The first lines that an edit added, unless its `entry` shows them. Without them it says only that something changed. */
function addedLines(exchange: Exchange, entry: string): string[] {
  const info = infoOf(exchange.call);
  if ((info.kind !== "edit" && info.patch === undefined) || wroteNothing(exchange)) return [];
  const { text, removed } = written(info);
  const before = new Set(removed.split("\n").map((line) => line.trim()));
  const isPatch = isDiff(text);
  const isAdded = (line: string): boolean => (isPatch ? /^\+(?!\+\+)/.test(line) : !before.has(line.trim()));
  const lines = text.split("\n").filter((line) => /\w\w/.test(line) && isAdded(line) && !entry.includes(line.trim()));
  return lines.slice(0, ADDED.lines).map((line) => `+ ${clipped(line.replace(/^\+/, "").trim(), ADDED.length)}`);
}

function outcomeText(exchange: Exchange, lengths: Lengths, texts: Texts): string {
  if (isPlainSuccess(exchange)) return texts.callSucceeded;
  if (lengths === SUPERSEDED && replacesPlan(exchange)) return texts.replaced;
  return (exchange.result.text.length <= lengths.result ? wholeResult : briefResult)(exchange, texts).join("\n");
}

/** Each call's last entry, with the start of its line. A checkpoint weighs anew the rounds that folds hid before it. */
const entries = fieldCache<Exchange, { isSuperseded: boolean; lengths: Lengths; start: string; fact: Fact }>();

/** A call and what came of it. `settings` has the arguments of the calls before it. */
export function callEntry(
  { id, call }: Pick<Fact, "id" | "call">,
  exchange: Exchange,
  settings: Settings,
  isSuperseded: boolean,
  texts: Texts,
): Fact {
  const known = entries.get(exchange);
  const isKnown = known?.isSuperseded === isSuperseded;
  if (isKnown && !hasSettings(exchange.call)) return known.fact;
  const lengths = isKnown ? known.lengths : lengthsFor(exchange, isSuperseded);
  const start = `${callText(exchange.call, lengths.args, settings, texts)}${ARROW}`;
  if (isKnown && known.start === start) return known.fact;

  const outcome = outcomeText(exchange, lengths, texts);
  const line = start + outcome;
  const text = [line, ...indented(addedLines(exchange, line))].join("\n");
  const weight = weightOf(exchange, isSuperseded);
  const about = subjectOf(exchange, exchange.result.text.length <= lengths.result);
  const change = changeBy(exchange, start.slice(0, -ARROW.length), outcome, texts);
  const fact: Fact = { id, call, kind: "call", text, weight, ...about, ...(change && { change }) };
  entries.set(exchange, { isSuperseded, lengths, start, fact });
  return fact;
}

/** What the agent said in a round, if anything. A long text loses its middle. */
export function saidEntries({ id, text, exchanges }: RoundPart, texts: Texts): Fact[] {
  if (text.trim() === "") return [];
  const isAnswer = exchanges.length === 0;
  const length = isAnswer ? ANSWER_LENGTH : REMARK_LENGTH;
  const shown =
    text.length > length
      ? `${sliceText(text, 0, length * 0.7)} … ${sliceText(text, text.length - length * 0.3)}`
      : text;
  const [first, ...rest] = shown.split("\n").filter((line) => line.trim() !== "");
  const lines = [`${isAnswer ? texts.youAnswered : texts.youSaid} ${first}`, ...indented(rest)];
  const isLeadIn = text.length <= LEAD_IN_LENGTH && !/[.!。]\s*\S.{12}/.test(text.replace(/\S*\.\w\S*/g, ""));
  const weight = isAnswer ? WEIGHTS.answer : isLeadIn ? WEIGHTS.spent : WEIGHTS.remark;
  return [{ id, kind: isAnswer ? "conclusion" : "remark", text: lines.join("\n"), weight }];
}

/** An old reminder or screenshot. */
export const messageEntry = ({ id, text, hasMedia }: MessagePart, texts: Texts): Fact => ({
  id,
  kind: "remark",
  text: `${texts.hiddenMessage(hasMedia)} ${oneLine(text, MESSAGE_LENGTH)}`,
  weight: WEIGHTS.spent,
});
