import { expect, it } from "vitest";
import { escapeHtml, htmlDocument } from "./html.ts";

it("escapes all that could end an attribute or start a tag", () => {
  expect(escapeHtml(`<a href="x" title='&amp;'>日本`)).toBe(
    "&#60;a href=&#34;x&#34; title=&#39;&#38;amp;&#39;&#62;日本",
  );
});

it("lets a page that has no script of its own run none", () => {
  const page = htmlDocument({ title: "</title><b>", body: "<p>Report</p>" });
  expect(page).toContain("default-src 'none'");
  expect(page).not.toMatch(/script|<b>/);
});
