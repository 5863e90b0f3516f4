/** The text that a model reads in parts that are not text: documents, search results, the work of a server's tools. */

import { AND_MEDIA } from "../protocol/content.ts";
import { printExact } from "../protocol/exact-json.ts";
import { isObject, type Json, type JsonObject, objectIn, stringIn, withSortedKeys } from "../protocol/json.ts";
import { isTextField } from "./media.ts";
import { joinLines, textOf } from "./parts.ts";

// The search index holds offsets into `searchedTexts`, so a later version may only add at the end.

const LABEL =
  /(^|_)(type|id|status|role|execution)$|(Type|Id)$|^(cache_control|provider(Options|Metadata)|file(name|_url))$/;
const HEADINGS = ["title", "from", "context"];
const GEMINI_NAME = /^display(N|_n)ame$/;
const SEALED = /^encrypted|signature$/i;
const NEVER_TEXT = /image|audio|video|screenshot|^url$/;
const DATA_URL = /^data:([\w/.+-]*)[^,]{0,100};base64,/;
const BASE64 = /^[\w+/=-]{512}/;

const decoded = (mediaType: string, base64: string): string =>
  /^text\/|json$|xml$/.test(mediaType) ? Buffer.from(base64, "base64").toString() : "";

const bytesIn = (data: Json | undefined): Json | undefined =>
  isObject(data) ? bytesIn(data.data ?? data["casement:bytes"]) : data;

function textIn(value: string, key: string): string {
  const url = DATA_URL.exec(value);
  if (url) return decoded(url[1] ?? "", value.slice(url[0].length));
  return SEALED.test(key) || BASE64.test(value) ? "" : value;
}

const mediaTypeOf = (part: JsonObject): string =>
  stringIn(part.media_type ?? part.mediaType ?? part.mime_type ?? part.mimeType);

/** The name of the file that a part holds, or "". */
export function fileNameOf(part: JsonObject): string {
  const { file, metadata, inlineData, inline_data, fileData, file_data } = part;
  const holders = [part, file, metadata, inlineData, inline_data, fileData, file_data].map(objectIn);
  return holders.map((one) => stringIn(one.filename ?? one.displayName ?? one.display_name)).find(Boolean) ?? "";
}

/** Gives the texts of an object, from those of each of its fields. */
type Arrange = (fields: readonly (readonly [name: string, texts: string[]])[]) => string[];

interface Reading {
  readonly arrange: Arrange;
  /** What to give for a field that the format says is text. */
  ofText(text: string): string;
}

const asIndexed: Arrange = (fields) => fields.flatMap(([, texts]) => texts);

/** What a document is comes before what it says. Frameworks repeat a part's fields in the provider's form. */
const asRead: Arrange = (fields) => {
  const isHeading = ([name]: readonly [string, unknown]): boolean => HEADINGS.includes(name);
  const seen = new Set<string>();
  const headings = fields.filter(isHeading).flatMap(([name, texts]) => texts.map((text) => `${name}: ${text}`));
  const body = fields
    .filter((field) => !isHeading(field) && !GEMINI_NAME.test(field[0]))
    .flatMap(([, texts]) => {
      const fresh = texts.filter((text) => !seen.has(text));
      for (const text of fresh) seen.add(text);
      return fresh;
    });
  return [...headings, ...body];
};

function textsIn(value: Json, reading: Reading, key = "", holder: JsonObject = {}): string[] {
  if (LABEL.test(key) || value === "") return [];
  if (typeof value === "string") return [isTextField(key, holder) ? reading.ofText(value) : textIn(value, key)];
  if (Array.isArray(value)) return value.flatMap((child) => textsIn(child, reading));
  if (!isObject(value)) return [];
  if (NEVER_TEXT.test(stringIn(value.type))) return [""];
  const mediaType = mediaTypeOf(value);
  const bytes = mediaType && value.type !== "text" ? stringIn(bytesIn(value.data)) : "";
  if (bytes) return [DATA_URL.test(bytes) ? textIn(bytes, key) : decoded(mediaType, bytes)];
  // A store need not keep the order of keys.
  const names = Object.keys(value).sort();
  // A search result's `source` is its address, and a document's is its content.
  const nameOf = (name: string): string => (name === "source" && typeof value.source === "string" ? "from" : name);
  return reading.arrange(names.map((name) => [nameOf(name), textsIn(value[name] ?? null, reading, name, value)]));
}

/** A copy with its keys in order, and each string as `edit` gives it. */
function sorted(
  value: Json,
  edit: (text: string, key: string, holder: JsonObject) => string,
  key = "",
  holder = {},
): Json {
  if (typeof value === "string") return edit(value, key, holder);
  if (Array.isArray(value)) return value.map((child) => sorted(child, edit));
  if (!isObject(value)) return value;
  const fields = Object.entries(withSortedKeys(value));
  return Object.fromEntries(fields.map(([name, child]) => [name, sorted(child ?? null, edit, name, value)]));
}

export const printSorted = (value: Json): string => printExact(sorted(value, (text) => text));

/** A long run of hex, digits or a gene's letters has the alphabet of base64, but does not use all of it. */
const isEncoded = (text: string): boolean =>
  DATA_URL.test(text) ||
  (BASE64.test(text) && !/[^\w+/=-]/.test(text) && [/[g-z]/, /[G-Z]/, /\d/].every((kind) => kind.test(text)));

function readable(text: string, key: string, holder: JsonObject): string {
  if (key.startsWith("encrypted")) return "[encrypted]";
  if (key === "data" && holder.type === "base64") return decoded(mediaTypeOf(holder), text) || "[base64]";
  return isEncoded(text) ? textIn(text, "") || "[base64]" : text;
}

const isPlainText = (part: Json): boolean => isObject(part) && part.type === "text" && typeof part.text === "string";

/** All of a value but what is encrypted or a file's bytes. Plain text stays as it is, and the rest becomes JSON. */
export function dataText(value: Json | undefined): string {
  const shown = sorted(value ?? "", readable);
  if (Array.isArray(shown) && shown.length > 0 && shown.every(isPlainText)) return textOf(shown);
  return typeof shown === "string" ? shown : printExact(shown);
}

/** A part's name and text, as `mediaTexts` gives them. */
export function textOfPart(part: JsonObject): string {
  const found = textsIn(part, { arrange: asRead, ofText: (text) => text });
  const name = fileNameOf(part);
  const text = joinLines([name && `filename: ${name}`, ...found]);
  return text !== "" && (found.length === 0 || found.includes("")) ? text + AND_MEDIA : text;
}

/** The texts of these parts as they were first indexed, and apart from them those that were then taken for bytes. */
export function searchedTextsOf(parts: readonly JsonObject[]): { indexed: string[]; missed: string[] } {
  const missed = new Set<string>();
  function ofText(text: string): string {
    const guessed = textIn(text, "");
    if (guessed !== text) missed.add(text);
    return guessed;
  }
  const indexed = parts.flatMap((part) => [...new Set(textsIn(part, { arrange: asIndexed, ofText }))]);
  return { indexed, missed: [...missed] };
}
