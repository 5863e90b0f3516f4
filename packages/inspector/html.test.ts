import { expect, it } from "vitest";
import { html, htmlDocument } from "./html.ts";

it("escapes all that could end an attribute or start a tag", () => {
  expect(html`${`<a href="x" title='&amp;'>日本`}`.markup).toBe(
    "&#60;a href=&#34;x&#34; title=&#39;&#38;amp;&#39;&#62;日本",
  );
});

it("escapes what is in a nested template once", () => {
  expect(html`<p>${["<", html`<b>${"&"}</b>`]}</p>`.markup).toBe("<p>&#60;<b>&#38;</b></p>");
});

it("lets a page that has no script of its own run none", () => {
  const page = htmlDocument({ title: "</title><b>", body: html`<p>Report</p>` });
  expect(page).toContain("default-src 'none'");
  expect(page).not.toMatch(/script|<b>/);
});
