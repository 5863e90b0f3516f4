import { fieldCache, memoised } from "../core/memoised.ts";
import { keyOf, linesOf } from "./outline.ts";
import type { Source } from "./sources.ts";

/** A name and the plain value after it: `retries = 3`, `"mode": "fast"`, `<port>80`, `timeout 30`. */
const SETTING =
  /(?<![\w.-])([A-Za-z_][\w.-]{0,60})(?=["']?\s?[=:]\s?["']?([\w./-]{1,60})(?![\w(.[])|[^\w\n]{1,3}(\d[\w.]{0,30}))/g;
const MOST_LINES = 12;
/** A name that a text gives more values than this is a variable, and none of them replaces another. */
const MOST_VALUES = 2;

/** The values that a text gives each name. */
function valuesIn(text: string): Map<string, Set<string>> {
  const values = new Map<string, Set<string>>();
  for (const [, name = "", word, number] of text.replaceAll("\\n", "\n").matchAll(SETTING))
    memoised(values, name, () => new Set<string>()).add(word ?? number ?? "");
  return values;
}

const trimmedLines = (text: string): Set<string> => new Set(linesOf(text).flatMap((line) => line.trim() || []));

type Edit = Pick<Source, "text" | "removed">;
const linesTakenOut = fieldCache<Edit, string[]>();

/** The lines that an edit took out and did not put back. */
function takenOut(edit: Edit): string[] {
  if (edit.removed === "") return [];
  return memoised(linesTakenOut, edit, () => {
    const kept = trimmedLines(edit.text);
    return [...trimmedLines(edit.removed)].filter((line) => !kept.has(line));
  });
}

/** Whether this holds a file's text: what a write put there, or what any other call found. */
export const isFileText = ({ voice, info }: Source): boolean => (voice === "wrote") === info.changesFiles;

/** Tells which lines of a source were still true at the end of `history`, as far as the calls since then show. */
export function currentLines(history: readonly Source[]) {
  const replacedAt = new Map<string | undefined, number>();
  const removedAt = new Map<string, number>();
  for (const source of history) {
    if (source.isWhole && source.about) replacedAt.set(source.about, source.id);
    for (const line of takenOut(source)) removedAt.set(line, source.id);
  }
  return {
    isReplaced: ({ id, about }: Source): boolean => id < (replacedAt.get(about) ?? 0),
    isRemoved: ({ id }: Source, line: string): boolean => id < (removedAt.get(line.trim()) ?? 0),
  };
}

/** A fact or a source. Its values are read once, however many newer texts are compared with it. */
export interface OlderText {
  readonly text: string;
}

const knownValues = fieldCache<OlderText, Map<string, Set<string>>>();

const valuesOf = (older: OlderText): Map<string, Set<string>> =>
  memoised(knownValues, older, () => valuesIn(older.text));

/** The lines of a text, with their numbers, that give a newer value for something in `older`, which is about the same file. */
export function newerValues(source: Edit, older: readonly OlderText[]): [number, string][] {
  const those = (test: (line: string) => boolean) =>
    [...linesOf(source.text).entries()].filter(([, line]) => test(line)).slice(0, MOST_LINES);
  const isShown = (key: string): boolean => key !== "" && older.some(({ text }) => text.includes(key));
  if (takenOut(source).some((line) => isShown(keyOf(line)))) {
    const removed = trimmedLines(source.removed);
    return those((line) => line.trim() !== "" && !removed.has(line.trim()));
  }

  const olderValues = older.map(valuesOf);
  const before = [...new Set(olderValues.flatMap((values) => [...values.keys()]))].filter((name) =>
    source.text.includes(name),
  );
  const naming = (names: readonly string[]) => (line: string) => names.some((name) => line.includes(name));
  if (before.length === 0) return [];
  const now = valuesIn(linesOf(source.text).filter(naming(before)).join("\n"));
  // A value that has changed back is news too, so any older value that differs counts.
  const changed = before.filter((name) => {
    const values = now.get(name);
    if (!values || values.size > MOST_VALUES) return false;
    return olderValues.some((olds) => [...(olds.get(name) ?? [])].some((old) => !values.has(old)));
  });
  if (changed.length === 0) return [];
  const mayChange = naming(changed);
  return those((line) => mayChange(line) && [...valuesIn(line).keys()].some((name) => changed.includes(name)));
}
