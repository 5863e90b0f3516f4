import { stepsOf } from "../packages/runtime/replay.ts";
import type { Transcript } from "../packages/wire/transcripts/transcript.ts";
import { type Piece, Pieces, shows } from "./pieces.ts";

/** Something that a step's calls took from earlier history, and the newest message that held it. */
export interface Need {
  readonly text: string;
  readonly source: Piece;
}

export interface Step {
  /** The index of the recorded reply. */
  readonly index: number;
  readonly needs: readonly Need[];
}

/** A transcript, read once for all the policies that are scored on it. */
export interface Recording {
  readonly transcript: Transcript;
  readonly pieces: Pieces;
  /** One for each of the transcript's messages. */
  readonly history: readonly Piece[];
  readonly steps: readonly Step[];
}

// The scorer has its own idea of evidence. Sharing the engine's would let a policy be marked by its own rule.
const WORD = /\w[\w./-]{4,118}\w/g;
const MARK_OF_A_NAME = /[\d_./]|[a-z][A-Z]/;
const CJK_PHRASE = /[\p{sc=Han}\p{sc=Katakana}]{3,}/gu;
const SHORTEST_LINE = 24;

export const longLines = (text: string): string[] =>
  text.split("\n").flatMap((line) => (line.trim().length < SHORTEST_LINE ? [] : line.trim()));

/** The identifiers, CJK phrases and lines in a text: what a model would have to copy, and could not guess. */
function copyable(text: string): Set<string> {
  const identifiers = text.match(WORD)?.filter((word) => MARK_OF_A_NAME.test(word)) ?? [];
  return new Set([...identifiers, ...(text.match(CJK_PHRASE) ?? []), ...longLines(text)]);
}

export function recordingOf(transcript: Transcript, pieces: Pieces = new Pieces()): Recording {
  const history = transcript.messages.map((message) => pieces.of(message));
  const steps = stepsOf(transcript).map((index): Step => {
    const past = history.slice(0, index);
    const needs = [...copyable(history[index]?.passed ?? "")].flatMap((text) => {
      const source = past.findLast((piece) => piece.text.includes(text));
      return source ? { text, source } : [];
    });
    return { index, needs };
  });
  return { transcript, pieces, history, steps };
}

export const isStarved = ({ needs }: Step, view: readonly Piece[]): boolean =>
  needs.some(({ text, source }) => view.lastIndexOf(source) < 0 && !shows(view, text));
