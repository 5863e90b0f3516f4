import { sliceText } from "../../core/slice.ts";
import { distinctTerms, type Word, wordsOf } from "./terms.ts";

const LONGEST_QUERY = 16_000;
const MOST_TERMS = 64;
const LONGEST_PHRASE = 400;
const PASSAGE = 500;
/** Matches count together within this span. The rest of a passage is what stands either side of them. */
const DENSE = 320;

export interface Question {
  readonly terms: readonly string[];
  /** For each term, those that follow it directly. */
  readonly followers: ReadonlyMap<string, ReadonlySet<string>>;
  /** The query as it was typed, but for case and spacing. */
  readonly phrase: RegExp | undefined;
}

function phraseOf(query: string): RegExp | undefined {
  const bare = query.trim().replace(/^["'`“「](.+)["'`”」]$/s, "$1");
  if (bare.length > LONGEST_PHRASE) return undefined;
  const literal = bare.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  return new RegExp(`${/^\w/.test(bare) ? "\\b" : ""}${literal}${/\w$/.test(bare) ? "\\b" : ""}`, "i");
}

/** Any text is a query. Of a very long one, the longest terms are kept, as the likeliest to be rare. */
export function questionOf(query: string): Question {
  const words = wordsOf(sliceText(query, 0, LONGEST_QUERY), "query");
  const followers = new Map<string, Set<string>>();
  let previous = "";
  for (const [term = ""] of words.map((word) => word.terms)) {
    followers.set(previous, (followers.get(previous) ?? new Set<string>()).add(term));
    previous = term;
  }
  followers.delete("");
  const terms = [...distinctTerms(words)].sort((a, b) => b.length - a.length).slice(0, MOST_TERMS);
  return { terms, followers, phrase: phraseOf(query) };
}

export interface Match {
  readonly from: number;
  readonly to: number;
  readonly exact: boolean;
  readonly score: number;
}

/** A term of the query in the text, or two in the query's order. Each `name` counts once in a stretch. */
interface Clue {
  readonly name: string;
  readonly weight: number;
  readonly word: Word;
}

function cluesIn(text: string, { followers }: Question, weights: ReadonlyMap<string, number>): Clue[] {
  const clues: Clue[] = [];
  let previous = "";
  for (const word of wordsOf(text)) {
    for (const name of word.terms) {
      const weight = weights.get(name);
      if (weight === undefined) continue;
      clues.push({ name, weight, word });
      if (followers.get(previous)?.has(name)) {
        clues.push({ name: `${previous} ${name}`, weight: Math.min(weight, weights.get(previous) ?? 0) / 2, word });
      }
    }
    previous = word.terms[0] ?? "";
  }
  return clues;
}

/** The exact phrase if the text has it, or else the shortest stretch with the most weight. */
export function bestMatch(text: string, question: Question, weights: ReadonlyMap<string, number>): Match {
  const phrase = question.phrase?.exec(text);
  if (phrase) return { from: phrase.index, to: phrase.index + phrase[0].length, exact: true, score: 0 };

  const clues = cluesIn(text, question, weights);
  const counts = new Map<string, number>();
  let best: Match = { from: 0, to: 0, exact: false, score: 0 };
  let weight = 0;
  let first = 0;
  for (const clue of clues) {
    const seen = counts.get(clue.name) ?? 0;
    counts.set(clue.name, seen + 1);
    if (seen === 0) weight += clue.weight;
    for (let oldest = clues[first]; oldest !== undefined && oldest.word !== clue.word; oldest = clues[++first]) {
      const others = (counts.get(oldest.name) ?? 0) - 1;
      if (others === 0 && clue.word.to - oldest.word.from <= DENSE) break;
      counts.set(oldest.name, others);
      if (others === 0) weight -= oldest.weight;
    }
    const { from } = (clues[first] ?? clue).word;
    // Length only settles ties. Rounding keeps the running sum's error from doing so.
    const score = Math.round(weight * 1e6) + 1 / (1 + clue.word.to - from);
    if (score > best.score) best = { from, to: clue.word.to, exact: false, score };
  }
  return best;
}

/** A verbatim stretch of `text` with `[from, to)` in its middle. */
export function passageAround(text: string, from: number, to: number): string {
  const centred = Math.min(from, Math.floor((from + to - PASSAGE) / 2));
  const start = Math.max(0, Math.min(centred, text.length - PASSAGE));
  return sliceText(text, start, start + PASSAGE);
}
