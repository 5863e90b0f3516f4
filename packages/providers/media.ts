/** Estimates for what is not text. They need only be close: the usage that a provider reports corrects them. */
import { countTokens, sum } from "../core/tokens.ts";
import type { Content } from "../protocol/content.ts";
import { type Json, type JsonObject, objectIn, objectsIn, stringIn } from "../protocol/json.ts";

export const IMAGE_TOKENS = 1000;
export const AUDIO_TOKENS = 1000;
const FILE_TOKENS = 3000;
const VIDEO_TOKENS = 8000;

const TOKENS_BY_TYPE = new Map<Json | undefined, number>([
  ["image", IMAGE_TOKENS],
  ["image_url", IMAGE_TOKENS],
  ["input_image", IMAGE_TOKENS],
  ["computer_screenshot", IMAGE_TOKENS],
  ["input_audio", AUDIO_TOKENS],
  ["audio", AUDIO_TOKENS],
  ["audio_url", AUDIO_TOKENS],
  ["video", VIDEO_TOKENS],
  ["video_url", VIDEO_TOKENS],
  ["file", FILE_TOKENS],
  ["input_file", FILE_TOKENS],
  ["document", FILE_TOKENS],
]);

/** About four bytes of prose to a token, and a third more for base64, with some framing. */
const SEALED_CHARACTERS_PER_TOKEN = 6;
const ENCODED = /^(?:data:|[\w+/=-]{512})/;

/** What encrypted text holds beyond its `summary`, which is counted as text. */
export function sealedTokens(sealed: Json | undefined, summary = ""): number {
  const tokens = Math.ceil(stringIn(sealed).length / SEALED_CHARACTERS_PER_TOKEN);
  return tokens === 0 ? 0 : Math.max(0, tokens - countTokens(summary));
}

/** Whether the format says that this field is text. If so it is, however much it looks like a file's bytes. */
export const isTextField = (key: string, { type }: JsonObject): boolean =>
  key === "text" || (key === "data" && type === "text") || (key === "content" && type === "content");

/** Any other item counts as its JSON, with encrypted and encoded strings priced apart. */
function opaqueTokens(item: JsonObject): number {
  let apart = 0;
  const json = JSON.stringify(item, function (this: JsonObject, key, value: Json) {
    if (typeof value !== "string" || isTextField(key, this)) return value;
    if (key.startsWith("encrypted_")) apart += sealedTokens(value);
    else if (ENCODED.test(value)) apart += IMAGE_TOKENS;
    else return value;
    return "";
  });
  return apart + countTokens(json);
}

const holdsItsText = (source: Json | undefined): boolean =>
  ["text", "content"].includes(stringIn(objectIn(source).type));

const partTokens = (part: JsonObject): number =>
  (holdsItsText(part.source) ? undefined : TOKENS_BY_TYPE.get(part.type)) ?? opaqueTokens(part);

/** For a file that is known by its media type, such as `image/png`. */
export const fileTokens = (mediaType: string): number => TOKENS_BY_TYPE.get(mediaType.split("/")[0]) ?? FILE_TOKENS;

export const mediaTokens = (parts: readonly JsonObject[]): number => sum(parts.map(partTokens));

const FILE_TYPE = /image|screenshot|audio|video|file|document|media/;

const isFile = ({ type, source, inlineData, fileData }: JsonObject): boolean =>
  Boolean(inlineData ?? fileData) || (FILE_TYPE.test(stringIn(type)) && !holdsItsText(source));

function bytesIn(value: Json): number {
  if (typeof value === "string") return value.length;
  return typeof value === "object" && value !== null ? sum(Object.values(value).map(bytesIn)) : 0;
}

/** The images and other files among these parts, and within them, as in a document or a page that the server fetched. */
export const filesAmong = (parts: readonly JsonObject[]): JsonObject[] =>
  parts.flatMap((part) =>
    isFile(part) ? [part] : filesAmong(objectsIn([part.content, objectIn(part.source).content].flat())),
  );

/** The field of `Content` for the files among these parts. */
export function filesField(parts: readonly JsonObject[]): Pick<Content, "files"> {
  const files = filesAmong(parts);
  return files.length > 0 ? { files: { count: files.length, bytes: bytesIn(files) } } : {};
}
