import { oneLine } from "../core/slice.ts";
import { countTokens, sum } from "../core/tokens.ts";
import type { Fact } from "../protocol/items.ts";
import { WEIGHTS } from "./record.ts";

const ID_TOKENS = 4;
/** In UTF-16 units: how much of a text, and of a call's line, stands for the whole. */
const BRIEF_LENGTH = 240;
const BRIEF_CALL_LENGTH = 600;
/** What the rest of an entry weighs, beside its start. */
const REST_WEIGHT = 0.4;
/** An entry with this many others after it weighs half. */
const HALF_LIFE = 40;

export const costOf = (text: string): number => ID_TOKENS + countTokens(text);

const weightOf = ({ weight, kind }: Fact): number => weight ?? (kind === "summary" ? WEIGHTS.summary : WEIGHTS.command);

export function briefOf({ kind, text }: Fact): string {
  if (kind !== "call") return text.length > BRIEF_LENGTH ? oneLine(text, BRIEF_LENGTH) : text;
  const [line = ""] = text.split("\n");
  // The outcome ends the line, and must not be the part that goes.
  const arrow = line.lastIndexOf(" → ");
  if (line.length <= BRIEF_CALL_LENGTH || arrow < 0) return line;
  return `${oneLine(line.slice(0, arrow), BRIEF_LENGTH)} ${oneLine(line.slice(arrow), BRIEF_CALL_LENGTH - BRIEF_LENGTH)}`;
}

/**
 * The entries that fit in `tokens`, in order, whole or in brief. Weight counts most, then newness and shortness. No
 * entry is kept without the newest on its subject, which may have changed what it says.
 */
export function select(facts: readonly Fact[], tokens: number, leastMerit: number): Fact[] {
  const whole = facts.map(({ text }) => costOf(text));
  if (leastMerit === 0 && sum(whole) <= tokens) return [...facts];

  const newestOn = new Map(facts.map(({ subject }, at) => [subject, at]));
  const briefs = facts.map(briefOf);
  const brief = briefs.map((text, at) => (text === facts[at]?.text ? (whole[at] ?? 0) : costOf(text)));
  const offers = facts.flatMap((fact, at) => {
    const weight = weightOf(fact);
    const age = 1 + (facts.length - at) / HALF_LIFE;
    const offer = (costs: readonly number[], worth: number) => ({
      at,
      costs,
      merit: worth / (age * (costs[at] ?? 1)) ** 0.5,
    });
    // That an action was taken matters far more than the details of its receipt.
    return [offer(brief, weight), offer(whole, (weight === WEIGHTS.action ? WEIGHTS.command : weight) * REST_WEIGHT)];
  });

  const paid = facts.map(() => 0);
  let room = tokens;
  for (const { at, costs } of offers.filter(({ merit }) => merit >= leastMerit).sort((a, b) => b.merit - a.merit)) {
    const subject = facts[at]?.subject;
    const together = [...new Set([at, subject === undefined ? at : (newestOn.get(subject) ?? at)])];
    const extra = sum(together.map((one) => Math.max(0, (costs[one] ?? 0) - (paid[one] ?? 0))));
    if (extra > room) continue;
    room -= extra;
    for (const one of together) paid[one] = Math.max(paid[one] ?? 0, costs[one] ?? 0);
  }
  return facts.flatMap((fact, at) => {
    if (paid[at] === 0) return [];
    return (paid[at] ?? 0) >= (whole[at] ?? 0) ? fact : { ...fact, text: briefs[at] ?? "" };
  });
}
