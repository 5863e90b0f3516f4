import { namesIn } from "../identifiers.ts";
import { sum } from "../tokens.ts";
import { keyOf, linesOf, type Source } from "./sources.ts";

/** Something that a digest could keep. At a `worth` of 1 it is likely enough to be needed to pay for its tokens. */
export type Candidate = { readonly worth: number; readonly source: Source } & (
  | { readonly name: string }
  | { readonly from: number; readonly lines: readonly string[] }
);

/** The history of one name or one line. A class, since V8 learns to make a long-lived literal in the old heap. */
class Trail {
  /** Where it stood last, and in which round. */
  source: Source;
  round: number;
  /** It first stood in a call: the model wrote it. */
  readonly own: boolean;
  /** The calls that held it. */
  uses = 0;
  /** The fewest other things that it ever stood among. */
  company: number;

  constructor(source: Source, round: number, company: number) {
    this.source = source;
    this.round = round;
    this.own = source.voice === "wrote";
    this.company = company;
  }
}

interface Survey {
  readonly trails: ReadonlyMap<string, Trail>;
  /** The last round that took something from each source. */
  readonly drawnOn: ReadonlyMap<Source, number>;
  /** The share of rounds that reached far back, for what the model wrote and for what it read. */
  reach(own: boolean): number;
}

// The exponents and weights are rounded from a fit to recorded agents; docs/benchmarks.md gives the method.
const NAME_WEIGHT = 310;
const READ_LINE_WEIGHT = 19;
const OWN_LINE_WEIGHT = 380;
/** In UTF-16 units: what was this far back would not have been in a short tail. */
const FAR = 13_000;
const PASSAGE_LINES = 5;
const USUAL_LINE_LENGTH = 45;
const SHORTEST_FULL_NAME = 7;

function survey(rounds: readonly (readonly Source[])[], unitsOf: (source: Source) => ReadonlySet<string>): Survey {
  const trails = new Map<string, Trail>();
  const drawnOn = new Map<Source, number>();
  const ends: number[] = [];
  const reached = { own: new Set<number>(), read: new Set<number>() };
  for (const [round, sources] of rounds.entries()) {
    const start = ends.at(-1) ?? 0;
    ends.push(start + sum(sources.map(({ text }) => text.length)));
    for (const source of sources) {
      const units = unitsOf(source);
      const isCall = source.voice === "wrote";
      for (const unit of units) {
        const trail = trails.get(unit) ?? new Trail(source, round, units.size);
        if (isCall && trail.round < round) drawnOn.set(trail.source, round);
        if (isCall && start - (ends[trail.round] ?? 0) > FAR) reached[trail.own ? "own" : "read"].add(round);
        trail.uses += Number(isCall);
        trail.company = Math.min(trail.company, units.size);
        trail.source = source;
        trail.round = round;
        trails.set(unit, trail);
      }
    }
  }
  // Until it has shown otherwise, an agent is taken to reach back now and then.
  return { trails, drawnOn, reach: (own) => (reached[own ? "own" : "read"].size + 0.65) / (rounds.length + 10) };
}

/** A name is worth more if calls have used it, if it stood out, and if its source was of use lately. */
function names(rounds: readonly (readonly Source[])[], thrift: number): Candidate[] {
  const { trails, drawnOn, reach } = survey(rounds, ({ text }) => new Set(namesIn(text)));
  const weight = NAME_WEIGHT * (reach(true) + reach(false)) ** 0.5;
  const found: Candidate[] = [];
  for (const [name, { source, round, uses, company }] of trails) {
    const idle = rounds.length - (drawnOn.get(source) ?? round);
    const distinct = Math.min(1, Buffer.byteLength(name) / SHORTEST_FULL_NAME) ** 4;
    const worth = (weight * distinct * (1 + uses) ** 0.6) / (company ** 0.5 * idle ** 0.6);
    if (worth >= thrift) found.push({ source, name, worth });
  }
  return found;
}

/** A passage is worth most if the model wrote it, lately, in a short text, and has quoted it since. */
function passages(rounds: readonly (readonly Source[])[], thrift: number): Candidate[] {
  const keysOf = (source: Source): Set<string> =>
    new Set(
      linesOf(source)
        .map(keyOf)
        .filter((key) => key !== ""),
    );
  const { trails, drawnOn, reach } = survey(rounds, keysOf);
  const weights = { own: OWN_LINE_WEIGHT * reach(true) ** 0.5, read: READ_LINE_WEIGHT * reach(false) ** 0.5 };
  const found: Candidate[] = [];
  for (const [round, sources] of rounds.entries()) {
    for (const source of sources) {
      const lines = linesOf(source);
      const discount = (rounds.length - (drawnOn.get(source) ?? round)) * lines.length ** 0.38;
      const lineWorth = (line: string): number => {
        const trail = trails.get(keyOf(line));
        if (trail?.source !== source) return 0;
        return trail.own ? weights.own * trail.uses ** 0.5 : weights.read * (1 + trail.uses) ** 0.5;
      };
      for (let from = 0; from < lines.length; from += PASSAGE_LINES) {
        const passage = lines.slice(from, from + PASSAGE_LINES);
        const length = 1 + sum(passage.map((line) => line.length));
        const worth = (sum(passage.map(lineWorth)) * USUAL_LINE_LENGTH) / length / discount;
        if (worth >= thrift) found.push({ source, from, lines: passage, worth });
      }
    }
  }
  return found;
}

/** The names and passages of these rounds that are worth keeping, best first. `thrift` raises the bar. */
export const worthKeeping = (rounds: readonly (readonly Source[])[], thrift: number): Candidate[] =>
  [...names(rounds, thrift), ...passages(rounds, thrift)].sort((a, b) => b.worth - a.worth);
