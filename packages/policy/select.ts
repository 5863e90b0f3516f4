import { fieldCache, memoised } from "../core/memoised.ts";
import { oneLine, sliceText } from "../core/slice.ts";
import { countTokens, sum } from "../core/tokens.ts";
import type { Fact } from "../protocol/items.ts";
import { ARROW, clipped, TERSE_OUTCOME } from "./call-line.ts";
import { successorsIn, withSuccessors } from "./successors.ts";
import { isAction, WEIGHTS } from "./weights.ts";

const ID_TOKENS = 4;
/** In UTF-16 units: how much of a call, and of its outcome or any other text, stands for the whole. */
const BRIEF = { call: 240, outcome: 360 };
const TERSE = { call: 70, outcome: TERSE_OUTCOME };
const END_SHARE = 0.5;
/** What the rest of an entry weighs, beside its start. */
const REST_WEIGHT = 0.4;
/** An entry with this many others after it weighs half. */
const HALF_LIFE = 40;

const costs = fieldCache<Fact, number>();

/** The cost of an entry in full. It is counted once, however many rewrites weigh it. */
export const costOfFact = (fact: Fact): number => memoised(costs, fact, () => ID_TOKENS + countTokens(fact.text));

export const weightOf = ({ weight, kind }: Fact): number =>
  weight ?? (kind === "summary" ? WEIGHTS.summary : WEIGHTS.command);

/** A conclusion is as likely to close a text as to open it. */
function startAndEnd(text: string, length: number): string {
  if (text.length <= length * (1 + END_SHARE) + 2) return text;
  return `${oneLine(text, length)} ${oneLine(sliceText(text, text.length - length * END_SHARE), length)}`;
}

/** An entry in one line. A call and its outcome are cut apart, so that the outcome is never the part that goes. */
function briefOf(fact: Fact, most: typeof BRIEF): string {
  const { kind, text } = fact;
  const arrow = text.indexOf(ARROW);
  if (kind !== "call" || arrow < 0) return startAndEnd(text, most.call);
  const lines = text.slice(arrow + ARROW.length);
  // Any line of a receipt may say how it ended. The first few words of its text would say less than its size does.
  const isReceipt = most === BRIEF && isAction(fact);
  const [outcome = "", ...rest] = isReceipt ? [lines.replace(/\n\s*/g, " ")] : lines.split("\n", 2);
  const call = clipped(text.slice(0, arrow), Math.max(most.call, most.call + most.outcome - outcome.length));
  return `${call}${ARROW}${clipped(outcome, most.outcome)}${rest.length > 0 && outcome.length <= most.outcome ? " …" : ""}`;
}

/** The entry with its text cut to these lengths. Rewrites weigh the same entries again and again. */
function shortener(most: typeof BRIEF): (fact: Fact) => Fact {
  const known = fieldCache<Fact, Fact>();
  return (fact) =>
    memoised(known, fact, () => {
      const text = briefOf(fact, most);
      return text === fact.text ? fact : { ...fact, text };
    });
}

export const inBrief = shortener(BRIEF);
const tersely = shortener(TERSE);

/** One way to show the entry at `at`. */
interface Form {
  readonly at: number;
  readonly fact: Fact;
  readonly cost: number;
  readonly worth: number;
}

/** An entry's forms, shortest first. That an action was taken matters far more than its details. */
function formsOf(whole: Fact, at: number): Form[] {
  const weight = weightOf(whole);
  const form = (fact: Fact, worth: number): Form => ({ at, fact, cost: costOfFact(fact), worth });
  return weight === WEIGHTS.action
    ? [form(tersely(whole), weight), form(inBrief(whole), WEIGHTS.failure), form(whole, WEIGHTS.command * REST_WEIGHT)]
    : [form(inBrief(whole), weight), form(whole, weight * REST_WEIGHT)];
}

/**
 * The entries that fit in `tokens`, in order, whole or in brief. Weight counts most, then newness and shortness. No
 * entry is kept without its successors, which may have changed what it says.
 */
export function select(facts: readonly Fact[], tokens: number, leastMerit: number): Fact[] {
  if (leastMerit === 0 && sum(facts.map(costOfFact)) <= tokens) return [...facts];

  const forms = facts.map(formsOf);
  const successors = successorsIn(facts);
  const meritOf = ({ at, cost, worth }: Form): number =>
    worth / Math.sqrt(cost * (1 + (facts.length - at) / HALF_LIFE));
  const offers = forms
    .flatMap((all) => all.map((form, level) => ({ form, fromEnd: level - all.length, merit: meritOf(form) })))
    .filter(({ merit }) => merit >= leastMerit)
    .sort((a, b) => b.merit - a.merit);

  const chosen = new Map<number, Form>();
  /** For each entry, how fully it and all its successors are shown, so that no chain is walked twice. */
  const settled = new Map<number, number>();
  const extraFor = ({ at, cost }: Form): number => Math.max(0, cost - (chosen.get(at)?.cost ?? 0));
  let room = tokens;
  for (const { form, fromEnd } of offers) {
    const isSettled = (at: number): boolean => (settled.get(at) ?? -Infinity) >= fromEnd;
    const wanted: Form[] = [];
    let extra = 0;
    for (const at of withSuccessors(successors, form.at, isSettled)) {
      // A successor is shown as fully, or the cut could take just what has changed.
      const one = forms[at]?.at(fromEnd) ?? forms[at]?.[0] ?? form;
      wanted.push(one);
      extra += extraFor(one);
      if (extra > room) break;
    }
    if (extra > room) continue;
    room -= extra;
    for (const one of wanted) {
      if (extraFor(one) > 0) chosen.set(one.at, one);
      if (!isSettled(one.at)) settled.set(one.at, fromEnd);
    }
  }
  return [...chosen.values()].sort((a, b) => a.at - b.at).map(({ fact }) => fact);
}
