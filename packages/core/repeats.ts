import { boundary } from "./slice.ts";

/** A text's lines, with where each distinctive one first stands. */
export interface LineIndex {
  readonly lines: readonly string[];
  readonly firstAt: ReadonlyMap<string, number>;
}

/** The range `[from, to)` of a text. */
export interface Repeat {
  readonly from: number;
  readonly to: number;
}

/** A pointer costs about twenty tokens and some of the reader's attention. */
const SHORTEST_REPEAT = 150;
const SHORTEST_ANCHOR = 12;
const ANCHOR_SHOWN = 80;

export function lineIndex(text: string): LineIndex {
  const lines = text.length < SHORTEST_REPEAT ? [] : text.split("\n");
  const firstAt = new Map<string, number>();
  for (const [at, line] of lines.entries()) {
    if (line.length >= SHORTEST_ANCHOR && !firstAt.has(line)) firstAt.set(line, at);
  }
  return { lines, firstAt };
}

/** Runs of lines that stand verbatim in a source. A run's start is left out of it, for the reader to find it by. */
export function findRepeats(text: string, sources: () => readonly LineIndex[]): Repeat[] {
  if (text.length < SHORTEST_REPEAT) return [];
  const candidates = sources().filter(({ firstAt }) => firstAt.size > 0);
  const lines = text.split("\n");
  const repeats: Repeat[] = [];
  let offset = 0;
  for (let at = 0; at < lines.length; ) {
    const matched = longestRun(lines, at, candidates);
    const run = lines.slice(at, at + Math.max(1, matched));
    const from = boundary(text, offset + Math.min((run[0]?.length ?? 0) + 1, ANCHOR_SHOWN));
    offset += run.reduce((length, line) => length + line.length + 1, 0);
    if (matched > 0 && offset - from > SHORTEST_REPEAT) repeats.push({ from, to: offset - 1 });
    at += run.length;
  }
  return repeats;
}

function longestRun(lines: readonly string[], at: number, sources: readonly LineIndex[]): number {
  const anchor = lines[at] ?? "";
  if (anchor.length < SHORTEST_ANCHOR) return 0;
  let longest = 0;
  for (const source of sources) {
    const start = source.firstAt.get(anchor);
    if (start === undefined) continue;
    let length = 1;
    while (at + length < lines.length && lines[at + length] === source.lines[start + length]) length++;
    longest = Math.max(longest, length);
  }
  return longest;
}
