import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { gzipSync } from "node:zlib";
import { html, htmlDocument, type Markup } from "./html.ts";
import type { Inspection } from "./inspection.ts";

/** One of the files that `page/build.ts` writes. */
const built = (name: string): string => readFileSync(createRequire(import.meta.url).resolve(`#page/${name}`), "utf8");

/** Compressed, so that the page is small and its text never meets the HTML parser. Unpacked only when chosen. */
function dataBlock(inspection: Inspection): Markup {
  const packed = gzipSync(JSON.stringify(inspection)).toString("base64");
  return html`<script type="application/gzip" data-id="${inspection.id}">${packed}</script>\n`;
}

/** The inspector as one HTML document, which opens on the first of these conversations. */
export const renderPage = (title: string, inspections: readonly Inspection[]): string =>
  htmlDocument({
    title: `${title} · Casement`,
    style: built("main.css"),
    script: built("main.js"),
    body: html`<noscript>This page needs JavaScript.</noscript>\n${inspections.map(dataBlock)}`,
  });
