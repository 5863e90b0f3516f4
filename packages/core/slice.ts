const splitsPair = (text: string, at: number): boolean => (text.codePointAt(at - 1) ?? 0) > 0xffff;

/** The nearest index at or before `at` that does not fall inside a surrogate pair. */
export function boundary(text: string, at: number): number {
  const index = Math.max(0, Math.min(text.length, Math.floor(at)));
  return splitsPair(text, index) ? index - 1 : index;
}

/** `slice` that never splits a character. Slices that meet at one index neither overlap nor leave a gap. */
export const sliceText = (text: string, from: number, to: number = text.length): string =>
  text.slice(boundary(text, from), boundary(text, to));

/** One line of at most `length` UTF-16 units, ending in an ellipsis if it was cut. */
export function oneLine(text: string, length: number): string {
  const line = sliceText(text.trimStart(), 0, length * 4)
    .replace(/\s+/g, " ")
    .trimEnd();
  return line.length > length || text.length > length * 4 ? `${sliceText(line, 0, length - 1)}…` : line;
}
