import { keyOf, linesOf, type Source } from "./sources.ts";

/** A name and the plain value after it: `retries = 3`, `"mode": "fast"`, `<port>80`, `timeout 30`. */
const SETTING =
  /([A-Za-z_][\w.-]{0,60})(?:["']?\s?[=:]\s?["']?([\w./-]{1,60})(?![\w(.[])|[^\w\n]{1,3}(\d[\w.]{0,30}))/g;
const MOST_LINES = 12;

const settingsIn = (text: string): [string, string][] =>
  Array.from(text.replaceAll("\\n", "\n").matchAll(SETTING), ([, name = "", word, number]) => [
    name,
    word ?? number ?? "",
  ]);

/** Tells which lines of a source were still true at the end of `history`, as far as the calls since then show. */
export function currentLines(history: readonly Source[]) {
  const replacedAt = new Map<string | undefined, number>();
  const removedAt = new Map<string, number>();
  for (const { id, info, text, removed } of history) {
    if (info.wholeFile) replacedAt.set(info.wholeFile, id);
    const kept = new Set(removed ? linesOf(text).map((line) => line.trim()) : []);
    for (const line of linesOf(removed))
      if (line.trim() !== "" && !kept.has(line.trim())) removedAt.set(line.trim(), id);
  }
  return {
    isReplaced: ({ id, info }: Source): boolean => id < (replacedAt.get(info.path) ?? 0),
    isRemoved: ({ id }: Source, line: string): boolean => id < (removedAt.get(line.trim()) ?? 0),
  };
}

/** The numbers of the lines in a source that give a newer value for something in `older`, which is about the same file. */
export function newerValues({ text, removed }: Source, older: string): number[] {
  const lines = linesOf(text);
  const numbered = (test: (line: string) => boolean): number[] =>
    lines.flatMap((line, at) => (test(line) ? at : [])).slice(0, MOST_LINES);
  const isTakenOut = (line: string): boolean =>
    keyOf(line) !== "" && older.includes(keyOf(line)) && !text.includes(keyOf(line));
  if (linesOf(removed).some(isTakenOut))
    return numbered((line) => line.trim() !== "" && !removed.includes(line.trim()));

  const now = new Set(lines.flatMap(settingsIn).map((setting) => setting.join(" ")));
  const before = settingsIn(older);
  const known = new Set(before.map((setting) => setting.join(" ")));
  const changed = new Set(before.flatMap((setting) => (now.has(setting.join(" ")) ? [] : setting[0])));
  // A name that a text gives many values is a variable, and none of them replaces another.
  const counts = new Map<string, number>();
  for (const setting of now)
    counts.set(setting.split(" ")[0] ?? "", (counts.get(setting.split(" ")[0] ?? "") ?? 0) + 1);
  const isNewer = (setting: [string, string]): boolean =>
    changed.has(setting[0]) && !known.has(setting.join(" ")) && (counts.get(setting[0]) ?? 0) <= 2;
  return numbered((line) => settingsIn(line).some(isNewer));
}
