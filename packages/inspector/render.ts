import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { gzipSync } from "node:zlib";
import { escapeHtml, htmlDocument } from "./html.ts";
import type { Inspection } from "./inspection.ts";

/** One of the files that `page/build.ts` writes. */
const built = (name: string): string => readFileSync(createRequire(import.meta.url).resolve(`#page/${name}`), "utf8");

/** Compressed, so that the page is small and its text never meets the HTML parser. Unpacked only when chosen. */
function dataBlock(inspection: Inspection): string {
  const packed = gzipSync(JSON.stringify(inspection)).toString("base64");
  return `<script type="application/gzip" data-id="${escapeHtml(inspection.id)}">${packed}</script>`;
}

/** The inspector as one HTML document, which opens on the first of these conversations. */
export const renderPage = (title: string, inspections: readonly Inspection[]): string =>
  htmlDocument({
    title: `${title} · Casement`,
    style: built("main.css"),
    script: built("main.js"),
    body: ["<noscript>This page needs JavaScript.</noscript>", ...inspections.map(dataBlock)].join("\n"),
  });
