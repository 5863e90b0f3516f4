import { namesIn } from "../core/identifiers.ts";
import type { DigestRequest, Part, RoundPart } from "../core/policy.ts";
import type { Texts } from "../core/texts.ts";
import { countTokens, sum } from "../core/tokens.ts";
import type { Fact } from "../protocol/items.ts";
import { clippedLine, indented } from "./call-line.ts";
import { currentLines, newerValues } from "./changes.ts";
import type { PolicyParameters } from "./parameters.ts";
import { costOf } from "./select.ts";
import { keyOf, linesOf, type Source, sourcesOf } from "./sources.ts";
import { worthShowing } from "./worth.ts";

/** The mark of a gap, and a share of a call's line. */
const OVERHEAD_TOKENS = 3;

/** The lines and names that the view has already. */
class Shown {
  readonly #units = new Set<string>();

  add(text: string): void {
    for (const line of linesOf(text)) this.#units.add(keyOf(line));
    for (const name of namesIn(text)) {
      for (let at = 0; at < name.length; at++) {
        if (name[at] === "." || name[at] === "/") this.#units.add(name.slice(0, at)).add(name.slice(at + 1));
      }
      this.#units.add(name);
    }
  }

  lacks(unit: string): boolean {
    return unit !== "" && !this.#units.has(unit);
  }
}

const isRound = (part: Part): part is RoundPart => part.kind === "round";
const factsIn = (parts: readonly Part[]): Fact[] => parts.flatMap((part) => (part.kind === "stub" ? part.facts : []));

/** Lines in their source's order, with a mark where some are left out. */
function factOf({ id, call, info, voice }: Source, chosen: ReadonlyMap<number, string>, texts: Texts): Fact {
  const lines = [...chosen]
    .sort(([a], [b]) => a - b)
    .flatMap(([number, line]) => [...(number === 0 || chosen.has(number - 1) ? [] : ["…"]), clippedLine(line)]);
  const isAmbiguous = voice === "wrote" && info.kind !== "write" && info.kind !== "edit";
  if (isAmbiguous) lines.unshift(texts.youWrote);
  const [subject] = info.files;
  return {
    id,
    call,
    kind: "passage",
    text: indented(lines.filter((line) => line.trim() !== "")).join("\n"),
    ...(subject && { subject }),
  };
}

/** The lines that the agent is most likely to need, within `tokens`, and those that bring a value in view up to date.
 * An excerpt stands under its call, so it may bring that call's entry from `spare` with it. */
export function excerptsFor(
  request: DigestRequest,
  record: readonly Fact[],
  spare: readonly Fact[],
  tokens: number,
  parameters: PolicyParameters,
): Fact[] {
  const { hidden, kept, earlier } = request;
  const rounds = [...earlier, ...hidden.filter(isRound), ...kept.filter(isRound)].sort((a, b) => a.id - b.id);
  const history = rounds.map(sourcesOf);
  const sources = history.flat();
  const keptIds = new Set(kept.map(({ id }) => id));
  const inView = sources.filter(({ id }) => keptIds.has(id));
  const facts = [...factsIn(kept), ...record];
  const shown = new Shown();
  for (const one of [...kept, ...inView, ...facts]) if ("text" in one) shown.add(one.text);

  const entries = new Map(record.map(({ id, call, text }) => [`${id} ${call}`, text]));
  const spareEntries = new Map(spare.map((fact) => [`${fact.id} ${fact.call}`, fact]));
  const newestOn = new Map([...spare, ...record].sort((a, b) => a.id - b.id).map((fact) => [fact.subject, fact]));
  const brought: Fact[] = [];
  const entryOf = ({ id, call }: Pick<Fact, "id" | "call">): string | undefined => entries.get(`${id} ${call}`);
  /** The entries that must join the record before this source is quoted: its own, and the newest on its subject. */
  const lacking = (source: Source): Fact[] => {
    const own = entryOf(source) === undefined ? spareEntries.get(`${source.id} ${source.call}`) : undefined;
    const newest = own?.subject === undefined ? undefined : newestOn.get(own.subject);
    return [...new Set([own, newest])].filter(
      (fact): fact is Fact => fact !== undefined && entryOf(fact) === undefined,
    );
  };
  const { isReplaced, isRemoved } = currentLines(sources);
  const isQuotable = (source: Source): boolean =>
    (entryOf(source) !== undefined || lacking(source).length > 0) && !isReplaced(source);

  const chosen = new Map<Source, Map<number, string>>();
  const choose = (source: Source, lines: readonly (readonly [number, string])[]): void => {
    for (const fact of lacking(source)) {
      brought.push(fact);
      entries.set(`${fact.id} ${fact.call}`, fact.text);
      shown.add(fact.text);
    }
    chosen.set(source, new Map([...(chosen.get(source) ?? []), ...lines]));
    shown.add(lines.map(([, line]) => line).join("\n"));
  };
  let room = tokens;
  for (const { source, from, lines, names, worth } of worthShowing(
    history,
    { isQuotable, lacks: (name) => shown.lacks(name) },
    parameters,
  )) {
    if (room <= OVERHEAD_TOKENS * 2) break;
    // Lines that were chosen before it may have shown the names that it was wanted for.
    const left = names ? sum([...names].map(([name, share]) => (shown.lacks(name) ? share : 0))) : worth;
    if (left < Math.max(1, worth / 2)) continue;
    const isNew = lines.map(
      (line) => (names !== undefined || shown.lacks(keyOf(line))) && !entryOf(source)?.includes(line.trim()),
    );
    const numbered = lines.map((line, at) => [from + at, line] as const);
    const wanted = numbered
      .slice(isNew.indexOf(true), isNew.lastIndexOf(true) + 1)
      .filter(([, line]) => !isRemoved(source, line));
    const cost =
      countTokens(wanted.map(([, line]) => clippedLine(line)).join("\n  ")) +
      OVERHEAD_TOKENS +
      sum(lacking(source).map(({ text }) => costOf(text)));
    if (wanted.length === 0 || cost > room) continue;
    room -= cost;
    choose(source, wanted);
  }

  const isText = ({ voice, info }: Source): boolean => (voice === "wrote") === info.changesFiles;
  for (const source of sources.filter((one) => isText(one) && isQuotable(one))) {
    const { id, info } = source;
    const isOlder = (other: Source): boolean =>
      other.id < id && other.info.files.some((file) => info.files.includes(file));
    const older = [
      ...[...facts, ...brought]
        .filter((fact) => fact.id < id && info.files.includes(fact.subject ?? ""))
        .map(({ text }) => text),
      ...inView.filter(isOlder).map(({ text }) => text),
      ...[...chosen].flatMap(([other, lines]) => (isOlder(other) ? [...lines.values()] : [])),
    ];
    if (older.length === 0) continue;
    const lines = linesOf(source.text);
    const newer = newerValues(source, older.join("\n")).map((at) => [at, lines[at] ?? ""] as const);
    const missing = newer.filter(([, text]) => !entryOf(source)?.includes(text.trim()));
    if (missing.length > 0) choose(source, missing);
  }
  const passages = sources.flatMap((source) => {
    const lines = chosen.get(source);
    return lines ? factOf(source, lines, request.texts) : [];
  });
  return [...brought, ...passages];
}
