import { MAIN } from "../../protocol/ids.ts";
import type { Fact, Item } from "../../protocol/items.ts";
import { namesIn } from "../identifiers.ts";
import { isRound } from "../items.ts";
import { eventAt, type Scene } from "../scene.ts";
import { shownTexts } from "../shape.ts";
import { oneLine, sliceText } from "../slice.ts";
import type { Window } from "../state.ts";
import { countTokens, sum } from "../tokens.ts";
import { costOf, ID_TOKENS, outline } from "./outline.ts";
import {
  argumentText,
  factsIn,
  foldsInHindsight,
  keyOf,
  linesOf,
  type Source,
  sourceOf,
  sourcesOf,
} from "./sources.ts";
import { worthKeeping } from "./worth.ts";

export interface Assignment {
  readonly window: Window;
  readonly hidden: readonly Item[];
  /** What stays in view, and so need not be said again. */
  readonly kept: readonly Item[];
  readonly tokens: number;
}

/** Worth is priced at this budget. A larger one asks for more to be kept. */
const USUAL_BUDGET = 32_000;
/** A task's own window carries no other task's history, and spends part of that saving on keeping more. */
const TASK_THRIFT = 0.5;
const LONGEST_LINE = 400;
const LABEL = /([\p{L}_][\p{L}\d_-]{1,23})["' ]{0,2}[:=：]["' ]{0,3}$/u;

/** The lines and names that the view has already. */
class Shown {
  readonly #units = new Set<string>();

  add(text: string): void {
    const source = sourceOf(0, "read", text);
    for (const line of linesOf(source)) this.#units.add(keyOf(line));
    for (const name of namesIn(source.text)) {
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

function textsInView(scene: Scene, { window, kept }: Assignment): string[] {
  const words = window.items.flatMap((item): { id: number }[] => {
    if (item.kind === "quotes") return item.quotes.filter(({ keep }) => keep === undefined);
    return item.kind === "said" ? [item] : [];
  });
  const rounds = kept
    .filter(isRound)
    .flatMap(({ id, results }) => [
      scene.content(id).text,
      ...scene.content(id).calls.map(argumentText),
      ...results.flatMap((result) => shownTexts(scene.content(result.id), result.cuts)),
    ]);
  return [...words.map(({ id }) => scene.content(id).text), ...factsIn(scene, kept).map(({ text }) => text), ...rounds];
}

/** Each round's sources, oldest first. What stubs kept from before the folds in hindsight counts as one more round. */
function historyOf(scene: Scene, { window, hidden, kept }: Assignment): Source[][] {
  const folded = foldsInHindsight(scene.settings, window).flatMap((id) => eventAt(scene, id, "folded").items);
  const rounds = [...folded, ...hidden, ...kept].filter(isRound);
  const older = factsIn(scene, hidden).filter(({ id, kind }) => id < (rounds[0]?.id ?? 0) && kind !== "summary");
  return [older.map(({ id, text }) => sourceOf(id, "read", text)), ...rounds.map((round) => sourcesOf(scene, round))];
}

/** A value means little alone, so it keeps the key that its source gave it. */
function labelled(name: string, { text }: Source): string {
  if (!/\d.*\d/.test(name)) return name;
  const at = text.indexOf(name);
  const label = LABEL.exec(sliceText(text, at - 32, at))?.[1];
  return label ? `${label}=${name}` : name;
}

/** Passages in their source's order, with a mark where lines are left out. */
function joined(chosen: ReadonlyMap<number, string>): string {
  const lines = [...chosen].sort(([a], [b]) => a - b);
  const gap = (number: number, at: number): string => (at > 0 && !chosen.has(number - 1) ? "…\n" : "");
  return lines.map(([number, line], at) => gap(number, at) + clipped(line)).join("\n");
}

const clipped = (line: string): string => (line.length > LONGEST_LINE ? oneLine(line, LONGEST_LINE / 4) : line);

/** What to keep of hidden history within `tokens`: its outline, then the names and passages most likely to be needed. */
export function digest(scene: Scene, assignment: Assignment): Fact[] {
  if (assignment.tokens <= 0) return [];
  const thrift = Math.min(1, USUAL_BUDGET / scene.settings.budget) * (assignment.window.id === MAIN ? 1 : TASK_THRIFT);
  const candidates = worthKeeping(historyOf(scene, assignment), thrift);
  const story = outline(scene, assignment.hidden, assignment.tokens);
  const shown = new Shown();
  for (const text of [...textsInView(scene, assignment), ...story.map((fact) => fact.text)]) shown.add(text);

  const names = new Map<number, string[]>();
  const passages = new Map<Source, Map<number, string>>();
  let room = assignment.tokens - sum(story.map(costOf));
  const afford = (text: string, overhead: number): boolean => {
    const cost = countTokens(text) + overhead;
    if (cost > room) return false;
    room -= cost;
    shown.add(text);
    return true;
  };
  for (const candidate of candidates) {
    const { source } = candidate;
    if (room <= ID_TOKENS * 2) break;
    if ("name" in candidate) {
      if (!shown.lacks(candidate.name)) continue;
      const list = names.get(source.id) ?? [];
      const name = labelled(candidate.name, source);
      if (afford(` ${name}`, list.length === 0 ? ID_TOKENS : 0)) names.set(source.id, [...list, name]);
    } else {
      const isNew = candidate.lines.map((line) => shown.lacks(keyOf(line)));
      if (!isNew.includes(true)) continue;
      const numbered = candidate.lines.map((line, at): [number, string] => [candidate.from + at, line]);
      const lines = new Map(numbered.slice(isNew.indexOf(true), isNew.lastIndexOf(true) + 1));
      if (afford(joined(lines), ID_TOKENS)) passages.set(source, new Map([...(passages.get(source) ?? []), ...lines]));
    }
  }
  const facts = [
    ...story,
    ...Array.from(passages, ([source, lines]): Fact => ({ id: source.id, kind: "passage", text: joined(lines) })),
    ...Array.from(names, ([id, list]): Fact => ({ id, kind: "names", text: list.join(" ") })),
  ];
  return facts.sort((a, b) => a.id - b.id);
}
