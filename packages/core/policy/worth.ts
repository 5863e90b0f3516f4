import { sum } from "../tokens.ts";
import type { Source } from "./sources.ts";

/** Something that a digest could keep. At a `worth` of 1 it is likely enough to be needed to pay for its tokens. */
export type Candidate = { readonly worth: number; readonly source: Source } & (
  | { readonly name: string }
  | { readonly from: number; readonly to: number }
);

/** The history of one name or one line. */
interface Trail {
  /** Where it stood last, and in which round. */
  source: Source;
  round: number;
  /** It first stood in a call: the model wrote it. */
  readonly own: boolean;
  /** The calls that held it. */
  uses: number;
  /** The fewest other things that it ever stood among. */
  company: number;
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
        const trail = trails.get(unit) ?? { source, round, own: isCall, uses: 0, company: units.size };
        if (isCall && trail.round < round) drawnOn.set(trail.source, round);
        if (isCall && start - (ends[trail.round] ?? 0) > FAR) reached[trail.own ? "own" : "read"].add(round);
        trail.uses += Number(isCall);
        trail.company = Math.min(trail.company, units.size);
        trails.set(unit, Object.assign(trail, { source, round }));
      }
    }
  }
  // Until it has shown otherwise, an agent is taken to reach back now and then.
  return { trails, drawnOn, reach: (own) => (reached[own ? "own" : "read"].size + 0.65) / (rounds.length + 10) };
}

/** A name is worth more if calls have used it, if it stood out, and if its source was of use lately. */
function names(rounds: readonly (readonly Source[])[]): Candidate[] {
  const { trails, drawnOn, reach } = survey(rounds, (source) => source.names);
  const weight = NAME_WEIGHT * (reach(true) + reach(false)) ** 0.5;
  return Array.from(trails, ([name, { source, round, uses, company }]) => {
    const idle = rounds.length - (drawnOn.get(source) ?? round);
    const distinct = Math.min(1, Buffer.byteLength(name) / SHORTEST_FULL_NAME) ** 4;
    return { source, name, worth: (weight * distinct * (1 + uses) ** 0.6) / (company ** 0.5 * idle ** 0.6) };
  });
}

/** A passage is worth most if the model wrote it, lately, in a short text, and has quoted it since. */
function passages(rounds: readonly (readonly Source[])[]): Candidate[] {
  const keysOf = (source: Source): Set<string> => new Set(source.keys.filter((key) => key !== ""));
  const { trails, drawnOn, reach } = survey(rounds, keysOf);
  const weights = { own: OWN_LINE_WEIGHT * reach(true) ** 0.5, read: READ_LINE_WEIGHT * reach(false) ** 0.5 };
  return rounds.flatMap((sources, round) =>
    sources.flatMap((source) => {
      const idle = rounds.length - (drawnOn.get(source) ?? round);
      const discount = idle * source.lines.length ** 0.38;
      const lineWorth = (key: string): number => {
        const trail = trails.get(key);
        if (trail?.source !== source) return 0;
        return trail.own ? weights.own * trail.uses ** 0.5 : weights.read * (1 + trail.uses) ** 0.5;
      };
      return Array.from({ length: Math.ceil(source.lines.length / PASSAGE_LINES) }, (_, at) => {
        const [from, to] = [at * PASSAGE_LINES, (at + 1) * PASSAGE_LINES];
        const length = 1 + sum(source.lines.slice(from, to).map((line) => line.length));
        const worth = (sum(source.keys.slice(from, to).map(lineWorth)) * USUAL_LINE_LENGTH) / length / discount;
        return { source, from, to, worth };
      });
    }),
  );
}

/** The names and passages of these rounds that are worth keeping, best first. `thrift` raises the bar. */
export const worthKeeping = (rounds: readonly (readonly Source[])[], thrift: number): Candidate[] =>
  [...names(rounds), ...passages(rounds)].filter(({ worth }) => worth >= thrift).sort((a, b) => b.worth - a.worth);
