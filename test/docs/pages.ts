/** The manual's pages, as Markdown tokens. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";
import { globSync } from "tinyglobby";

export const ROOT = join(import.meta.dirname, "../..");
export const PAGES = globSync("**/*.md", { cwd: ROOT, ignore: ["**/node_modules/**"] }).sort();

/** A page's tokens of these types, at any depth. */
export function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), "utf8")), (token) => void found.push(token));
  return found.filter(({ type }) => types.includes(type));
}

/** The code blocks in these languages, numbered within each page. */
export const blocksIn = (...languages) =>
  PAGES.flatMap((page) =>
    tokensOf(page, "code")
      .filter(({ lang }) => languages.includes(lang))
      .map(({ text }, index) => ({ page, number: index + 1, text })),
  );
