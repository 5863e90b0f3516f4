/** Text from a file or a model, with nothing left in it that a terminal would act on. */
export const printable = (text: string): string =>
  text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");

/** A line on standard error, which keeps standard output for results. */
export const tell = (text: string): void => console.error(printable(text));

/** An error or a warning, in the one form that every command uses. */
export const warn = (text: string): void => tell(`casement: ${text}`);

export const thousands = (value: number): string => Math.round(value).toLocaleString("en-US");

export const counted = (count: number, noun: string): string => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (part: number, whole: number): string => `${whole > 0 ? ((100 * part) / whole).toFixed(1) : 0}%`;

/** Rows as aligned columns: the first to the left, the rest to the right. */
export function table(rows: readonly (readonly string[])[]): string {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(widths[0] ?? 0) : cell.padStart(widths[column] ?? 0);
  return rows.map((row) => printable(row.map(pad).join("   ").trimEnd())).join("\n");
}
