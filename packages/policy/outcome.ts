import type { Exchange } from "../core/policy.ts";
import { sliceText } from "../core/slice.ts";
import { infoOf } from "./calls.ts";

/** How much of a result's start is searched for the user's decision, and of each end for its verdict. */
const DECISION_SOUGHT_IN = 300;
const VERDICT_SOUGHT_IN = 6000;
const ERRORS_SHOWN = 3;

const PERSON = String.raw`\b(?:user|human|operator|reviewer)\b`;
const decided = (verbs: string): RegExp =>
  new RegExp(`${PERSON}.{0,40}\\b(?:${verbs})|\\b(?:${verbs})\\w*.{0,20}${PERSON}`, "i");
const DECLINED = decided("declin|reject|deni|refus|cancel|doesn't want|does not want|did not approve");
const AGREED = decided("approv|accept|confirm|answered|replied|responded|chose|selected");
const TALLY =
  /\b\d+ (?:tests? )?(?:failed|passed|failing|passing|failures?|errors?|problems?)\b|^(?:ok|OK|PASS|FAIL|FAILED)\b|\b(?:failures|errors)[=:] ?\d/;
const ERROR =
  /^\W{0,8}(?:[\w.]*(?:Error|Exception)|error|ERROR|fatal|panic|FAIL(?:ED)?)\b|\berror(?:\[\w+\]| TS\d+)?:|^\s*[✗✕×●] /;
const BAD_EXIT = /\bexit(?:ed)?(?: with)?(?:[ _](?:code|status))?"?:? ?[1-9]\d*\b|<returncode>[1-9]/i;
const FAILING = /\b[1-9]\d* (?:tests? )?(?:failed|failing|failures?|errors?)\b|^FAIL/;
const DONE = /\b(?:success\w*|updated|created|wrote|edited)\b/i;
const DOUBT = /\b(?:not|no|but|cannot|error\w*|fail\w*|warn\w*|unable|denied|modified|skipped)\b(?! need)/i;
const PATH = /\S*[/\\.]\w\S*/g;
const NUMBERED = /^\s*\d+[→\t]/;
const COLOUR = new RegExp(String.raw`${"\u001b"}\[[\d;]*[A-Za-z]`, "g");
/** What harnesses put around a command's output, and which says nothing of it. */
const WRAPPING =
  /^(?:Chunk ID: \w+|Wall time: .*|Original token count: \d+|Output:|Process exited with code 0|<\/?output>|\s*)$/;

/** Whether the result is the user's word on the call. */
export function decisionIn({ call, result }: Exchange): "declined" | "agreed" | undefined {
  const { kind } = infoOf(call);
  const start = sliceText(result.text, 0, DECISION_SOUGHT_IN);
  // A file may well speak of users who decline things. A harness says so at once.
  const text = kind === "read" || kind === "search" ? (start.split("\n")[0] ?? "").replace(/^\W*\d.*/, "") : start;
  if (DECLINED.test(text)) return "declined";
  return kind === "question" || AGREED.test(text) ? "agreed" : undefined;
}

/** Whether a write or an edit says only that it went through. */
export function isPlainSuccess({ call, result }: Exchange): boolean {
  const { kind } = infoOf(call);
  const [first = "", ...rest] = sliceText(result.text, 0, VERDICT_SOUGHT_IN).split("\n");
  const doubts = DOUBT.test(first.replace(PATH, "")) || rest.some((line) => !NUMBERED.test(line) && DOUBT.test(line));
  return (kind === "write" || kind === "edit") && !result.failed && DONE.test(first) && !doubts;
}

export const meaningfulLines = (text: string): string[] =>
  text
    .replace(COLOUR, "")
    .split("\n")
    .filter((line) => !WRAPPING.test(line));

export interface Outcome {
  readonly failed: boolean;
  /** The line that best says how it went, and others that bear on that, in their order. */
  readonly verdict?: string;
  readonly details: readonly string[];
}

/** How a call went, from a result that is too long to show. */
export function outcomeOf({ call, result }: Exchange): Outcome {
  const { text } = result;
  const { kind } = infoOf(call);
  const ends =
    text.length > 2 * VERDICT_SOUGHT_IN
      ? [sliceText(text, 0, VERDICT_SOUGHT_IN), sliceText(text, text.length - VERDICT_SOUGHT_IN)]
      : [text];
  const lines = ends.flatMap(meaningfulLines);
  const [first, last] = [lines[0], lines.at(-1)];
  const exit = [first, last].find((line) => line && BAD_EXIT.test(line));
  if (kind === "read" || kind === "search" || kind === "skill") {
    const failed = result.failed || ERROR.test(first ?? "");
    return { failed, verdict: failed ? first : exit, details: [] };
  }

  const tallies = lines.filter((line) => TALLY.test(line));
  const errors = kind === "command" || result.failed ? lines.filter((line) => ERROR.test(line)) : [];
  const failing = tallies.findLast((line) => FAILING.test(line));
  const end = lines.findLast((line) => line !== exit);
  // A tool that we do not know may run tests too.
  const opening = kind === "action" ? (failing ?? first) : first;
  const verdict = kind === "command" ? (failing ?? tallies.at(-1) ?? errors.at(-1) ?? end) : opening;
  const telling = new Set([
    ...errors.slice(0, ERRORS_SHOWN),
    exit,
    tallies.at(-1),
    kind === "edit" || kind === "write" ? undefined : end,
  ]);
  const details = [...new Set(lines.filter((line) => line !== verdict && telling.has(line)))];
  // Only the host's flag or an exit status is proof. A line that looks like an error is shown, and speaks for itself.
  return {
    failed: result.failed || exit !== undefined || (kind === "command" && failing !== undefined),
    verdict,
    details,
  };
}
