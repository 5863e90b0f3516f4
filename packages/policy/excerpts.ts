import { groupBy } from "../core/group-by.ts";
import { fieldCache, memoised } from "../core/memoised.ts";
import type { DigestRequest, Part } from "../core/policy.ts";
import type { Texts } from "../core/texts.ts";
import { countTokens, sum } from "../core/tokens.ts";
import type { Fact } from "../protocol/items.ts";
import { ARROW, clipped, indented } from "./call-line.ts";
import { currentLines, isFileText, newerValues, type OlderText } from "./changes.ts";
import { Numbering } from "./fingerprints.ts";
import { eachSeen } from "./outline.ts";
import type { PolicyParameters } from "./parameters.ts";
import { costOfFact } from "./select.ts";
import { type Source, sourcesOf } from "./sources.ts";
import { successorsIn, withSuccessors } from "./successors.ts";
import { type Candidate, worthShowing } from "./worth.ts";

/** The mark of a gap, and a share of a call's line. */
const OVERHEAD_TOKENS = 3;
const MOST_CHARACTERS_PER_TOKEN = 6;

/** More than any round has. */
const MOST_CALLS = 2 ** 16;

/** In UTF-16 units: the end of an argument that an entry has cut, by which its place in the whole is found. */
const OVERLAP = 24;

type Place = Pick<Fact, "id" | "call">;
type Line = readonly [number: number, text: string];

/** Names one call of one round. */
export const placeOf = ({ id, call = -1 }: Place): number => id * MOST_CALLS + call;

export const factsIn = (parts: readonly Part[]): Fact[] =>
  ([] as Fact[]).concat(...parts.map((part) => (part.kind === "stub" ? part.facts : [])));

/** Most of a view stays from one rewrite to the next. */
const seenIn = fieldCache<object, number[]>();

/** The lines and names that the view has already, by their fingerprints. */
class Shown {
  readonly #prints = new Numbering();

  add(holder: { readonly text: string }): void {
    const prints = memoised(seenIn, holder, () => {
      const found: number[] = [];
      eachSeen(holder.text, (print) => found.push(print));
      return found;
    });
    for (const print of prints) this.#prints.add(print);
  }

  addLine(line: string): void {
    eachSeen(line, (print) => this.#prints.add(print));
  }

  lacks(print = 0): boolean {
    return print !== 0 && this.#prints.find(print) === 0;
  }
}

/** The lines chosen so far. An excerpt stands under its call, so it may bring that call's entry from the spare ones. */
class Choice {
  readonly shown = new Shown();
  readonly lines = new Map<Source, Map<number, string>>();
  readonly brought: Fact[] = [];
  readonly #quoted = new Map<Source, OlderText[]>();
  readonly #written = new Map<number, string>();
  readonly #spare: ReadonlyMap<number, Fact>;
  readonly #withSuccessors: (entry: Fact) => Fact[];

  constructor(record: readonly Fact[], spare: readonly Fact[]) {
    for (const fact of record) this.#write(fact);
    this.#spare = new Map(spare.map((fact) => [placeOf(fact), fact]));
    const calls = new Map(
      [...spare, ...record.filter(({ kind }) => kind === "call")].map((fact) => [placeOf(fact), fact]),
    );
    const entries = [...calls].sort(([a], [b]) => a - b).map(([, fact]) => fact);
    const successors = successorsIn(entries);
    const indexOf = new Map(entries.map((fact, at) => [fact, at]));
    const isWritten = (at: number): boolean => entries[at] === undefined || this.#written.has(placeOf(entries[at]));
    this.#withSuccessors = (entry) =>
      [...withSuccessors(successors, indexOf.get(entry) ?? -1, isWritten)].flatMap((at) => entries[at] ?? []);
  }

  #write(fact: Fact): void {
    this.#written.set(placeOf(fact), `${this.#written.get(placeOf(fact)) ?? ""}\n${fact.text}`);
    this.shown.add(fact);
  }

  canQuote(source: Source): boolean {
    return this.#written.has(placeOf(source)) || this.#spare.has(placeOf(source));
  }

  /** The source's entry, as it stands or as it would be brought. */
  #entryOf(source: Source): string {
    return this.#written.get(placeOf(source)) ?? this.#spare.get(placeOf(source))?.text ?? "";
  }

  /** The lines chosen from a source as one text, if there are any. */
  quoted(source: Source): OlderText[] {
    const lines = this.lines.get(source);
    return lines ? memoised(this.#quoted, source, () => [{ text: [...lines.values()].join("\n") }]) : [];
  }

  /** Whether the source's own entry has this line. */
  has(source: Source, line: string): boolean {
    return this.#entryOf(source).includes(line.replace(/^…|…$/g, "").trim());
  }

  /** A line of a call's arguments, less the start that its entry shows. */
  unsaid(source: Source, line: string): string {
    if (!needsLabel(source)) return line;
    const entry = this.#entryOf(source);
    const cut = entry.indexOf("…");
    if (cut < OVERLAP || cut > entry.indexOf(ARROW)) return line;
    const at = line.indexOf(entry.slice(cut - OVERLAP, cut));
    const word = at < 0 ? 0 : line.lastIndexOf(" ", at + OVERLAP) + 1;
    return word > 0 ? `…${line.slice(word)}` : line;
  }

  /** The entries that must join the record before this source is quoted: its own, and that entry's successors. */
  entriesFor(source: Source): Fact[] {
    const own = this.#spare.get(placeOf(source));
    return !own || this.#written.has(placeOf(source)) ? [] : this.#withSuccessors(own);
  }

  add(source: Source, lines: readonly Line[]): void {
    for (const fact of this.entriesFor(source)) {
      this.brought.push(fact);
      this.#write(fact);
    }
    this.#quoted.delete(source);
    const chosen = memoised(this.lines, source, () => new Map<number, string>());
    for (const [number, line] of lines) {
      chosen.set(number, line);
      this.shown.addLine(line);
    }
  }
}

/** What a candidate would still add, given the lines that were chosen before it. */
function newLinesOf({ source, from, to, named, worth }: Candidate, choice: Choice): Line[] {
  const { shown } = choice;
  if (named) {
    const left = sum(named.shares.filter((_, at) => shown.lacks(named.names[at])));
    return left < Math.max(1, worth / 2) || choice.has(source, named.line) ? [] : [[from, named.line]];
  }
  const { outline } = source;
  const isNew = (line: number): boolean => shown.lacks(outline.keys[line]) && !choice.has(source, outline.line(line));
  let first = from;
  let last = to - 1;
  while (first <= last && !isNew(first)) first++;
  while (last > first && !isNew(last)) last--;
  const lines: Line[] = [];
  for (let line = first; line <= last; line++) lines.push([line, outline.line(line)]);
  return lines;
}

/** Adds the lines that give a newer value for something that the view says of a file from before. */
function addNewerValues(
  choice: Choice,
  quotable: readonly Source[],
  facts: readonly Fact[],
  inView: readonly Source[],
) {
  const texts = quotable.filter((source) => isFileText(source) && source.info.files.length > 0);
  const named = new Set(texts.flatMap(({ info }) => info.files));
  const about = [...facts, ...choice.brought].filter(({ subject = "" }) => named.has(subject));
  const bySubject = groupBy(about, ({ subject }) => [subject]);
  const byFile = groupBy([...inView, ...quotable], ({ info }) => info.files);
  const isInView = new Set(inView);
  for (const source of texts) {
    const isOlder = ({ id }: Place): boolean => id < source.id;
    const { files } = source.info;
    const entries = files.flatMap((file) => bySubject.get(file)?.filter(isOlder) ?? []);
    const others = new Set(files.flatMap((file) => byFile.get(file)?.filter(isOlder) ?? []));
    const older = [...entries, ...[...others].flatMap((other) => (isInView.has(other) ? other : choice.quoted(other)))];
    const newer = older.length > 0 ? newerValues(source, older) : [];
    const missing = newer.filter(([, line]) => !choice.has(source, line));
    if (missing.length === 0) continue;
    for (const fact of choice.entriesFor(source)) memoised(bySubject, fact.subject, (): Fact[] => []).push(fact);
    choice.add(source, missing);
  }
}

/** Under any call but a write, lines that the agent wrote would be taken for the result. */
const needsLabel = ({ voice, info }: Source): boolean =>
  voice === "wrote" && info.kind !== "write" && info.kind !== "edit";

/** Lines in their source's order, with a mark where some are left out. */
function passageOf(source: Source, chosen: ReadonlyMap<number, string>, texts: Texts): Fact {
  const { id, call, info } = source;
  const lines = [...chosen]
    .sort(([a], [b]) => a - b)
    .flatMap(([number, line]) => [...(number === 0 || chosen.has(number - 1) ? [] : ["…"]), clipped(line)])
    .filter((line) => line.trim() !== "");
  const label = needsLabel(source) ? [texts.youWrote] : [];
  const [subject] = info.files;
  return { id, call, kind: "passage", text: indented([...label, ...lines]).join("\n"), ...(subject && { subject }) };
}

/**
 * The lines that the agent is most likely to need, within `tokens`, and those that bring a value in view up to date,
 * whatever they take. Before them come the entries from `spare` that they stand under.
 */
export function excerptsFor(
  { hidden, kept, earlier, texts }: DigestRequest,
  record: readonly Fact[],
  spare: readonly Fact[],
  tokens: number,
  parameters: PolicyParameters,
): Fact[] {
  const rounds = [...earlier, ...hidden, ...kept].filter((part) => part.kind === "round").sort((a, b) => a.id - b.id);
  const history = rounds.map(sourcesOf);
  const sources = history.flat();
  const keptIds = new Set(kept.map(({ id }) => id));
  const inView = sources.filter(({ id }) => keptIds.has(id));
  const choice = new Choice(record, spare);
  for (const one of [...kept, ...inView, ...factsIn(kept)]) if ("text" in one) choice.shown.add(one);

  const { isReplaced, isRemoved } = currentLines(sources);
  const quotable = sources.filter((source) => choice.canQuote(source) && !isReplaced(source));
  let room = tokens;
  const scope = { quotable, lacks: (name: number) => choice.shown.lacks(name) };
  for (const candidate of room > OVERHEAD_TOKENS * 2 ? worthShowing(history, scope, parameters) : []) {
    if (room <= OVERHEAD_TOKENS * 2) break;
    const { source } = candidate;
    const lines = newLinesOf(candidate, choice)
      .filter(([, line]) => !isRemoved(source, line))
      .map(([number, line]): Line => [number, choice.unsaid(source, line)]);
    if (lines.length === 0) continue;
    const entries = sum(choice.entriesFor(source).map(costOfFact));
    if (entries >= room) continue;
    const text = lines.map(([, line]) => clipped(line)).join("\n  ");
    // Once the room is nearly spent, most candidates are plainly too long, and need not be counted.
    if (OVERHEAD_TOKENS + entries + text.length / MOST_CHARACTERS_PER_TOKEN > room) continue;
    const cost = OVERHEAD_TOKENS + entries + countTokens(text);
    if (cost > room) continue;
    room -= cost;
    choice.add(source, lines);
  }

  addNewerValues(choice, quotable, [...factsIn(kept), ...record], inView);
  // A label holds for all that follows it under that call.
  const passages = sources
    .filter((source) => choice.lines.has(source))
    .sort((a, b) => Number(needsLabel(a)) - Number(needsLabel(b)))
    .map((source) => passageOf(source, choice.lines.get(source) ?? new Map(), texts));
  return [...choice.brought, ...passages];
}
