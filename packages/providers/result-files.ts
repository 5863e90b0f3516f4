/** `fold_read` shows all of a message's files in one result. Where they came from several calls, labels say which. */
import type { JsonObject } from "../protocol/json.ts";
import type { FileLabel } from "./format.ts";
import { filesAmong } from "./media.ts";

interface ResultFiles {
  readonly label: string | undefined;
  readonly files: JsonObject[];
}

/** The files among each result's media. They are numbered on from the `before` that are shown ahead of them. */
export function filesByResult(media: readonly (readonly JsonObject[])[], label?: FileLabel, before = 0): ResultFiles[] {
  let last = before;
  return media.flatMap((parts, result) => {
    const files = filesAmong(parts);
    last += files.length;
    return files.length > 0 ? { label: label?.(result, last - files.length + 1, last), files } : [];
  });
}

/** Each label as a part of text, followed by its files. */
export const asParts = (all: readonly ResultFiles[]): JsonObject[] =>
  all.flatMap(({ label, files }) => (label ? [{ type: "text", text: label }, ...files] : files));
