import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import Slugger from "github-slugger";
import { Parser, TextRenderer } from "marked";
import { expect, it } from "vitest";
import { PAGES, ROOT, tokensOf } from "./pages.ts";

function anchorsOf(page) {
  const slugger = new Slugger();
  return tokensOf(page, "heading").map(({ tokens }) =>
    slugger.slug(new Parser().parseInline(tokens, new TextRenderer())),
  );
}

function resolves(page, href) {
  const [path, anchor] = decodeURI(href).split("#");
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(ROOT, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

const linksOf = (page) => [
  ...tokensOf(page, "link", "image").map(({ href }) => href),
  ...tokensOf(page, "html").flatMap(({ raw }) => raw.match(/(?<=\b(href|src|srcset)=")[^"]+/g) ?? []),
];

it.each(PAGES)("every relative link and anchor in %s resolves", (page) => {
  expect(linksOf(page).filter((href) => !URL.canParse(href) && !resolves(page, href))).toEqual([]);
});
