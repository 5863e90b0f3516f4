import { fieldCache, memoised } from "../core/memoised.ts";
import { oneLine, sliceText } from "../core/slice.ts";
import { countTokens, sum } from "../core/tokens.ts";
import type { Fact } from "../protocol/items.ts";
import { ARROW, clipped, TERSE_OUTCOME } from "./call-line.ts";
import { newestChanges } from "./changed-files.ts";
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

/** The entry with a shorter text. Rewrites weigh the same entries again and again. */
function shortener(textOf: (fact: Fact) => string): (fact: Fact) => Fact {
  const known = fieldCache<Fact, Fact>();
  return (fact) =>
    memoised(known, fact, () => {
      const text = textOf(fact);
      return text === fact.text ? fact : { ...fact, text };
    });
}

export const inBrief = shortener((fact) => briefOf(fact, BRIEF));
const tersely = shortener((fact) => briefOf(fact, TERSE));
const asChange = shortener(({ change, text }) => change?.line ?? text);

/** What cannot be read again from the world. */
const isLasting = (fact: Fact): boolean => weightOf(fact) >= WEIGHTS.action;

/** The room for the lasting entries, and for a line on each changed file. */
export function roomForEssentials(facts: readonly Fact[]): number {
  const changes = newestChanges(facts);
  return sum(
    facts.map((fact, at) => (isLasting(fact) ? costOfFact(fact) : changes.has(at) ? costOfFact(asChange(fact)) : 0)),
  );
}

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

/** A form that may be chosen. */
interface Offer {
  readonly form: Form;
  /** How full it is: -1 for the whole entry, -2 for the next shorter form, and so on. */
  readonly fromEnd: number;
}

/** Less full than any form. Such a line gives no value, so it needs no successor but a discard. */
const CHANGE_LINE = -Infinity;

/** The forms of at least `leastMerit`, best first. Weight counts most, then newness and shortness. */
function offersOf(forms: readonly (readonly Form[])[], leastMerit: number): Offer[] {
  const meritOf = ({ at, cost, worth }: Form): number =>
    worth / Math.sqrt(cost * (1 + (forms.length - at) / HALF_LIFE));
  return forms
    .flatMap((all) => all.map((form, level) => ({ form, fromEnd: level - all.length, merit: meritOf(form) })))
    .filter(({ merit }) => merit >= leastMerit)
    .sort((a, b) => b.merit - a.merit);
}

/** A line for each changed file, newest first. */
function changeOffers(facts: readonly Fact[]): Offer[] {
  const changes = newestChanges(facts);
  const lines = facts.flatMap((fact, at) => (changes.has(at) ? { at, fact: asChange(fact) } : []));
  return lines.reverse().map(({ at, fact }) => ({
    form: { at, fact, cost: costOfFact(fact), worth: WEIGHTS.change },
    fromEnd: CHANGE_LINE,
  }));
}

/** Takes each offer in turn, if it fits with its successors in what is left of `tokens`. */
function take(
  offers: readonly Offer[],
  forms: readonly (readonly Form[])[],
  successors: readonly (readonly number[])[],
  tokens: number,
) {
  const taken: Offer[] = [];
  const chosen = new Map<number, Form>();
  /** For each entry, how fully it and all its successors are shown, so that no chain is walked twice. */
  const settled = new Map<number, number>();
  const extraFor = ({ at, cost }: Form): number => Math.max(0, cost - (chosen.get(at)?.cost ?? 0));
  const isUnlistedDiscard = (at: number) => forms[at]?.[0]?.fact.mayDiscard && !chosen.has(at);
  let room = tokens;
  for (const offer of offers) {
    const { form, fromEnd } = offer;
    if (fromEnd === CHANGE_LINE && (chosen.has(form.at) || successors[form.at]?.some(isUnlistedDiscard))) continue;
    const isSettled = (at: number): boolean => (settled.get(at) ?? CHANGE_LINE) >= fromEnd;
    const wanted: Form[] = [];
    let extra = 0;
    for (const at of withSuccessors(successors, form.at, isSettled)) {
      // A successor is shown as fully, or the cut could take just what has changed.
      const one = at === form.at ? form : (forms[at]?.at(fromEnd) ?? forms[at]?.[0] ?? form);
      wanted.push(one);
      extra += extraFor(one);
      if (extra > room) break;
    }
    if (extra > room) continue;
    room -= extra;
    taken.push(offer);
    for (const one of wanted) {
      if (extraFor(one) > 0) chosen.set(one.at, one);
      if (!isSettled(one.at)) settled.set(one.at, fromEnd);
    }
  }
  return { taken, chosen };
}

/**
 * The entries that fit in `tokens`, in order, whole or in brief. No entry is kept without its successors, which may have
 * changed what it says. If a changed file would go unnamed, a line for each comes before all but the lasting entries and
 * the best of the answers.
 */
export function select(facts: readonly Fact[], tokens: number, leastMerit: number): Fact[] {
  if (leastMerit === 0 && sum(facts.map(costOfFact)) <= tokens) return [...facts];

  const forms = facts.map(formsOf);
  const successors = successorsIn(facts);
  const offers = offersOf(forms, leastMerit);
  const changes = changeOffers(facts);
  const byMerit = take(offers, forms, successors, tokens);
  const answer = byMerit.taken.find(({ form }) => form.fact.kind === "conclusion");
  const secured = byMerit.taken.filter((offer) => isLasting(offer.form.fact) || offer === answer);
  const { chosen } = changes.every(({ form }) => byMerit.chosen.has(form.at))
    ? byMerit
    : take([...secured, ...changes, ...offers], forms, successors, tokens);
  return [...chosen.values()].sort((a, b) => a.at - b.at).map(({ fact }) => fact);
}
