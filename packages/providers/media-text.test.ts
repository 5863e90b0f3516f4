import { expect, it } from "vitest";
import { originalText } from "../core/commands/reads.ts";
import { defaultTexts } from "../core/texts.ts";
import { countTokens } from "../core/tokens.ts";
import { searchableText } from "../store/search/text.ts";
import { formats } from "./formats.ts";

const TEXT = "The zebra clause — signed.";
const base64 = Buffer.from(TEXT).toString("base64");
const document = { type: "document", source: { type: "text", media_type: "text/plain", data: TEXT } };
const user = (...content) => ({ role: "user", content });
const reply = (...content) => ({ role: "assistant", content });
const found = { type: "search_result", content: [{ type: "text", text: TEXT }] };
const read = (format, item) => originalText(defaultTexts, formats[format].read([item]));

it.each([
  ["anthropic", user(document)],
  ["anthropic", user({ type: "tool_result", tool_use_id: "a", content: [found] })],
  ["openai-chat", user({ type: "file", file: { file_data: `data:text/plain;base64,${base64}` } })],
  ["ai-sdk", user({ type: "file", mediaType: "text/plain", data: { "casement:bytes": base64 } })],
  ["ai-sdk", user({ type: "file", mediaType: "text/plain", data: { type: "text", text: TEXT } })],
  ["langchain", user({ type: "text-plain", mimeType: "text/plain", text: TEXT })],
])("makes the text of a document readable and searchable: %s %j", (format, item) => {
  expect(read(format, item)).toBe(TEXT);
  expect(searchableText(format, { raw: [item] }).said).toBe(TEXT);
});

it.each([
  [
    "anthropic",
    reply({ type: "web_fetch_tool_result", tool_use_id: "s", content: { content: document } }),
    `(s) →\n{"content":{"source":{"data":"${TEXT}","media_type":"text/plain","type":"text"},"type":"document"}}`,
  ],
  ["openai-responses", { type: "mcp_call", id: "m", status: "completed", output: TEXT }, `mcp {} →\n${TEXT}`],
  [
    "openai-responses",
    { type: "file_search_call", id: "f", results: [{ file_id: "file_1", text: TEXT }] },
    `file_search {} →\n[{"file_id":"file_1","text":"${TEXT}"}]`,
  ],
  [
    "ai-sdk",
    reply({ type: "tool-result", toolCallId: "s", output: { type: "json", value: { stdout: TEXT } } }),
    `(s) →\n{"stdout":"${TEXT}"}`,
  ],
  [
    "openai-agents",
    { type: "hosted_tool_call", output: TEXT, providerData: { type: "mcp_call", output: TEXT } },
    `mcp {} →\n${TEXT}`,
  ],
])("gives a server's tool whole, and searches its text first: %s %j", (format, item, whole) => {
  expect(read(format, item)).toBe(whole);
  expect(searchableText(format, { raw: [item] }).said.split("\n")).toEqual([...new Set([TEXT, ...whole.split("\n")])]);
});

it.each([
  { type: "image", source: { type: "url", url: "https://example.com/a.png" } },
  { type: "document", source: { type: "base64", media_type: "application/pdf", data: base64 } },
  { type: "web_search_result", encrypted_content: base64 },
])("says that other media is not shown, beside a document: $type", (part) => {
  expect(read("anthropic", user(part, document))).toBe(`[Part 1 of 2]\n${defaultTexts.media}\n[Part 2 of 2]\n${TEXT}`);
});

it("adds the text at the end of what is searched, so that stored offsets hold", () => {
  const result = { type: "tool_result", tool_use_id: "a", content: [document, { type: "text", text: "Result" }] };
  expect(searchableText("anthropic", { raw: [user(result, { type: "text", text: "Aside" })] }).said).toBe(
    `Aside\nResult\n${TEXT}`,
  );
});

it.each([`${"ACGT".repeat(200)}\nWARNING:contaminated`, "0123456789abcdef".repeat(50)])(
  "does not take a server's long unspaced text for a file (%#)",
  (output) => expect(read("openai-responses", { type: "mcp_call", id: "m", output })).toBe(`mcp {} →\n${output}`),
);

it("finds the file that a server fetched, to show it again", () => {
  const pdf = { type: "document", source: { type: "base64", media_type: "application/pdf", data: base64 } };
  const fetched = reply({ type: "web_fetch_tool_result", tool_use_id: "s", content: { content: pdf } });
  const { read, result, withFilesOf } = formats.anthropic;
  expect(read([fetched]).files.count).toBe(1);
  expect(withFilesOf(result("a", "Text.", false), [fetched]).content[0].content.at(-1)).toEqual(pdf);
});

it("reads each document under its own title, with every block, and leaves the searched text as it was indexed", () => {
  const blocks = ["Latex?", "No", "Nuts?", "No"].map((text) => ({ type: "text", text }));
  const form = { type: "document", title: "Form", source: { type: "content", content: blocks } };
  const item = user(form, { ...found, title: "Clause", source: "kb" });
  expect(read("anthropic", item)).toBe(
    `[Part 1 of 2]\ntitle: Form\nLatex?\nNo\nNuts?\nNo\n[Part 2 of 2]\nfrom: kb\ntitle: Clause\n${TEXT}`,
  );
  expect(searchableText("anthropic", { raw: [item] }).said).toBe(`Latex?\nNo\nNuts?\nForm\n${TEXT}\nkb\nClause`);
});

const plain = (data) => `data:text/plain;base64,${btoa(data)}`;
const captioned = (type, file) => [{ type, text: "Old:" }, file("10"), { type, text: "New:" }, file("99")];
const blocks = captioned("text", (data) => ({ ...document, source: { ...document.source, data } }));
const inputs = captioned("input_text", (data) => ({ type: "input_file", file_data: plain(data) }));
const files = captioned("text", (data) => ({ type: "file", file: { file_data: plain(data) } }));

it.each([
  ["anthropic", user(...blocks)],
  ["anthropic", user({ type: "tool_result", tool_use_id: "a", content: blocks })],
  ["openai-responses", user(...inputs)],
  ["openai-responses", { type: "function_call_output", call_id: "a", output: inputs }],
  ["openai-agents", { type: "function_call_result", callId: "a", output: inputs }],
  ["openai-chat", user(...files)],
  ["openai-chat", { role: "tool", tool_call_id: "a", content: files }],
  ["langchain", user(...blocks)],
  ["langchain", { role: "tool", tool_call_id: "a", content: blocks }],
  ["ai-sdk", user(...files)],
  ["ai-sdk", { role: "tool", content: [{ type: "tool-result", output: { type: "content", value: files } }] }],
  [
    "gemini",
    {
      role: "user",
      parts: captioned(undefined, (data) => ({ inlineData: { mimeType: "text/plain", data: btoa(data) } })),
    },
  ],
])("reads each caption beside its document: %s (%#)", (format, item) => {
  expect(read(format, item)).toBe(
    ["Old:", "10", "New:", "99"].map((text, at) => `[Part ${at + 1} of 4]\n${text}`).join("\n"),
  );
});

const responded = (...parts) => ({ role: "user", parts: [{ functionResponse: { name: "get", response: {}, parts } }] });
const csv = { filename: "a.csv", file_data: plain("a,20") };

it.each([
  ["openai-responses", { type: "function_call_output", call_id: "a", output: [{ type: "input_file", ...csv }] }],
  ["openai-chat", user({ type: "file", file: csv })],
  ["openai-agents", user({ type: "input_file", filename: "a.csv", file: csv.file_data })],
  ["ai-sdk", user({ type: "file", filename: "a.csv", mediaType: "text/csv", data: btoa("a,20") })],
  ["langchain", user({ type: "file", metadata: { filename: "a.csv" }, mimeType: "text/csv", data: btoa("a,20") })],
  ["gemini", responded({ inlineData: { displayName: "a.csv", mimeType: "text/csv", data: btoa("a,20") } })],
  ["gemini", responded({ inline_data: { display_name: "a.csv", mime_type: "text/csv", data: btoa("a,20") } })],
])("reads a text file under its name, and searches what was indexed: %s (%#)", (format, item) => {
  expect(read(format, item).replace("{}\n", "")).toBe("filename: a.csv\na,20");
  expect(searchableText(format, { raw: [item] }).said.replace("{}\n", "")).toBe("a,20");
});

it.each([
  [
    "anthropic",
    { type: "document", title: "U", source: { type: "url", url: "https://example.com/u.pdf" } },
    "title: U",
  ],
  ["openai-responses", { type: "input_file", filename: "u.pdf", file_id: "file_1" }, "filename: u.pdf"],
  [
    "openai-chat",
    { type: "file", file: { filename: "u.pdf", file_data: `data:application/pdf;base64,${base64}` } },
    "filename: u.pdf",
  ],
])("reads a named file that has no text as one part: %s", (format, part, heading) => {
  const one = `${heading}\n${defaultTexts.media}`;
  expect(read(format, user(part))).toBe(one);
  expect(read(format, user(part, part))).toBe(`[Part 1 of 2]\n${one}\n[Part 2 of 2]\n${one}`);
});

it("says that a named file is not shown beside a reply's calls", () => {
  const file = { type: "file", filename: "u.pdf", mediaType: "application/pdf", data: base64 };
  const call = { type: "tool-call", toolCallId: "a", toolName: "go", input: {} };
  expect(read("ai-sdk", reply(file, call))).toBe(`go {}\nfilename: u.pdf\n${defaultTexts.media}`);
});

const GENE = `${"ACGT".repeat(5000)}\nnote: mutation at 17`;

it.each(
  [GENE, btoa(TEXT.slice(0, 15).repeat(1000)), `data:image/png;base64,AAAA ${"is an icon. ".repeat(1000)}`].flatMap(
    (text) => [
      ["anthropic", { ...document, source: { ...document.source, data: text } }, text],
      ["anthropic", { type: "document", source: { type: "content", content: text } }, text],
      ["anthropic", { ...found, content: [{ type: "text", text }] }, text],
      ["langchain", { type: "text-plain", mimeType: "text/plain", text }, text],
    ],
  ),
)("reads, counts and searches as text what the format says is text: %s (%#)", (format, part, text) => {
  expect(read(format, user(part))).toBe(text);
  expect(formats[format].read([user(part)]).mediaTokens).toBeGreaterThan(0.95 * countTokens(text));
  // An earlier version indexed the second document alone.
  expect(searchableText(format, { raw: [user(part, document)] }).said).toBe(`${TEXT}\n${text}`);
});
