import { memoised } from "../core/memoised.ts";
import type { Content, Role, ToolResult } from "../protocol/content.ts";
import { type Json, type JsonObject, objectsIn, stringIn } from "../protocol/json.ts";
import { filesField } from "./media.ts";
import { fileNameOf, searchedTextsOf, textOfPart } from "./media-text.ts";
import { joinLines, nonTextOf } from "./parts.ts";

/** In UTF-16 units. Anything longer is a file's bytes. */
const LONGEST_ADDRESS = 300;

function titleOf(part: JsonObject): string {
  const address = stringIn(part.source);
  return stringIn(part.title) || fileNameOf(part) || (address.length <= LONGEST_ADDRESS ? address : "");
}

/** Stored offsets hold only if new text comes last. A reply has its server's work there, which gives such text whole. */
function searched(role: Role, media: readonly JsonObject[]): string[] {
  const { indexed, missed } = searchedTextsOf(media);
  return role === "assistant" ? indexed : [...indexed, ...missed];
}

/** Gives the fields for one message's media. Each part is read once, though a result and its message both list it. */
export class MediaReader {
  #texts: Map<JsonObject, string> | undefined;

  #textsOf(parts: readonly JsonObject[]): string[] {
    return parts.map((part) => {
      this.#texts ??= new Map();
      return memoised(this.#texts, part, () => textOfPart(part));
    });
  }

  /** Absent where the text is all on one side of the media, and so loses nothing by being read first. */
  #inOrder(content: Json | undefined, media: readonly JsonObject[]): Pick<Content, "inOrder"> {
    const isMedia = new Set(media);
    const runs: { readonly isText: boolean; readonly parts: JsonObject[] }[] = [];
    for (const part of objectsIn(content)) {
      const isText = !isMedia.has(part);
      if (isText && !stringIn(part.text).trim()) continue;
      if (runs.at(-1)?.isText !== isText) runs.push({ isText, parts: [] });
      runs.at(-1)?.parts.push(part);
    }
    if (runs.length < 3) return {};
    const inOrder = runs.flatMap(({ isText, parts }) =>
      isText ? joinLines(parts.map(({ text }) => stringIn(text))) : this.#textsOf(parts),
    );
    return { inOrder };
  }

  /** For a result with this content, of which `media` are the parts that are not text. */
  ofResult(
    content: Json | undefined,
    media: readonly JsonObject[] = nonTextOf(content),
  ): Pick<ToolResult, "mediaTexts" | "titles" | "inOrder"> {
    if (media.length === 0) return {};
    const titles = media.map(titleOf);
    return {
      mediaTexts: this.#textsOf(media),
      ...(titles.some(Boolean) && { titles }),
      ...this.#inOrder(content, media),
    };
  }

  /** For a message with this media, its results' included. */
  ofMessage(
    role: Role,
    content: Json | undefined,
    media: readonly JsonObject[],
  ): Pick<Content, "mediaTexts" | "searchedTexts" | "files" | "inOrder"> {
    if (media.length === 0) return {};
    const mediaTexts = this.#textsOf(media);
    const texts = mediaTexts.some(Boolean) && { mediaTexts, searchedTexts: searched(role, media) };
    const isSaid = role === "user" || role === "system";
    return { ...texts, ...filesField(media), ...(isSaid && this.#inOrder(content, media)) };
  }
}
