import type { RoundPart } from "../core/policy.ts";
import { sliceText } from "../core/slice.ts";
import type { Json } from "../protocol/json.ts";
import { type CallInfo, infoOf, leavesOf } from "./calls.ts";

/**
 * A stretch of text that a later call might draw on. Its lines and names are derived when needed: holding them for all
 * sources at once outlasts the young heap, and the garbage then doubles the size of the process.
 */
export interface Source {
  /** Its round, and the place of its call there. */
  readonly id: number;
  readonly call: number;
  readonly info: CallInfo;
  /** Whether the model wrote it in the call's arguments, or read it in the result. */
  readonly voice: "wrote" | "read";
  readonly text: string;
  /** What an edit took out, which `text` leaves out. */
  readonly removed: string;
}

const LONGEST_SOURCE = 200_000;
const SHORTEST_KEY = 16;
const LONGEST_KEY = 400;
const LINE_NUMBER = /^\s*\d+[→\t]/;
const LIST_OR_DIFF_MARK = /^\s*(?:\d+[:|-]|[+-](?=\s))/;
const OLD_TEXT = /^(?:old|search$)/i;

/** A line as it would be recognised elsewhere, or "" if it is too plain to be. */
export function keyOf(line: string): string {
  const key = line.length > LONGEST_KEY ? "" : line.replace(LIST_OR_DIFF_MARK, "").trim();
  return key.length < SHORTEST_KEY ? "" : key;
}

/** Without their numbers. A text inside JSON has its line breaks escaped. */
export const linesOf = (text: string): string[] =>
  text.split("\n").flatMap((line) => (line.length > LONGEST_KEY ? line.split("\\n") : line.replace(LINE_NUMBER, "")));

/** The values under the names that mean "the text to replace", or under all other names. */
function textsIn(value: Json, old: boolean): string[] {
  if (value === null || typeof value !== "object") return old ? [] : leavesOf(value);
  return Object.entries(value).flatMap(([name, inner]) => {
    if (!OLD_TEXT.test(name)) return textsIn(inner, old);
    return old ? leavesOf(inner) : [];
  });
}

function written({ args, kind }: CallInfo): Pick<Source, "text" | "removed"> {
  if (kind !== "edit") return { text: leavesOf(args).join("\n"), removed: "" };
  const text = textsIn(args, false).join("\n");
  if (!/^@@/m.test(text)) return { text, removed: textsIn(args, true).join("\n") };
  return { text: text.replace(/^-.*\n?/gm, ""), removed: (text.match(/(?<=^-).*/gm) ?? []).join("\n") };
}

export const sourcesOf = ({ id, exchanges }: RoundPart): Source[] =>
  exchanges.flatMap(({ call: made, result }, call): Source[] => {
    const info = infoOf(made);
    const { text, removed } = written(info);
    return [
      {
        id,
        call,
        info,
        voice: "wrote",
        text: sliceText(text, 0, LONGEST_SOURCE),
        removed: result.failed ? "" : removed,
      },
      { id, call, info, voice: "read", text: sliceText(result.text, 0, LONGEST_SOURCE), removed: "" },
    ];
  });
