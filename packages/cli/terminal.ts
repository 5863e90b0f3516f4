import { SingleBar } from "cli-progress";

/** Text from a file or a model, with nothing left in it that a terminal would act on. */
export const printable = (text: string): string =>
  text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");

/** An error or a warning, in the one form that every command uses. */
export const warn = (text: string): void => console.error(`casement: ${printable(text)}`);

export const thousands = (value: number): string => Math.round(value).toLocaleString("en-US");

export const percent = (part: number, whole: number): string => `${whole > 0 ? ((100 * part) / whole).toFixed(1) : 0}%`;

/** Rows as aligned columns: the first to the left, the rest to the right. */
export function table(rows: readonly (readonly string[])[]): string {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(width(0)) : cell.padStart(width(column));
  return rows.map((row) => printable(row.map(pad).join("   ").trimEnd())).join("\n");
}

/** Shown on standard error, and only if that is a terminal. */
export function progressBar(total: number, unit: string): SingleBar {
  const bar = new SingleBar({ format: `{bar} {value}/{total} ${unit}`, clearOnComplete: true });
  bar.start(total, 0);
  return bar;
}
