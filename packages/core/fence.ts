const MARKER = /<(?=\s*(?:\/\s*)?casement)/gi;

/** Text in which nothing can pass for one of the engine's tags. */
export const neutralise = (text: string): string => text.replace(MARKER, "&lt;");

/** Text marked as the engine's. */
export const tagged = (kind: string, body: string): string => `<casement-${kind}>\n${body}\n</casement-${kind}>`;

/** Text as data, unchanged, inside a fence that is longer than any it holds. */
export function fenced(text: string): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text}\n${fence}`;
}
