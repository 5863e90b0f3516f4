/** Codex's patches, which come as a tool's argument, in a script's string or in a shell command. */
const PATCH = /\*\*\* Begin Patch(?:\r?\n|\\n)[\s\S]*?(?:\*\*\* End Patch|$)/g;
const PATCHED_FILE = /^(?:\*\*\* \w+ File:|\+\+\+) (.+)$/gm;
const ENDS = /^\*\*\* (?:Begin|End) Patch\r?\n?/gm;

/** The patches in a text, one after another. */
export const patchIn = (text: string): string => (text.match(PATCH) ?? []).join("\n");

/** The text with what `describe` makes of each patch in its place. */
export const withPatchesAs = (text: string, describe: (patch: string) => string): string =>
  text.replace(PATCH, describe);

export const pathsPatched = (patch: string): string[] =>
  Array.from(patch.matchAll(PATCHED_FILE), ([, path = ""]) => path);

/** A file that is deleted and then added again has only been rewritten. */
export function pathsDeleted(patch: string): Set<string> {
  const lastHeaders = new Map(Array.from(patch.matchAll(PATCHED_FILE), ([header, path = ""]) => [path, header]));
  return new Set([...lastHeaders].flatMap(([path, header]) => (header.startsWith("*** Delete") ? path : [])));
}

/** Whether a text marks its lines with `+` and `-`, as a patch or a unified diff does. */
export const isDiff = (text: string): boolean => /^(?:@@|\*\*\* \w+ File:)/m.test(text);

/** A diff without the lines that it takes out, and those lines. */
export const sidesOf = (diff: string): { text: string; removed: string } => ({
  text: diff.replace(ENDS, "").replace(/^-.*\n?/gm, ""),
  removed: (diff.match(/(?<=^-).*/gm) ?? []).join("\n"),
});
