import { fieldCache, memoised } from "../core/memoised.ts";
import type { Exchange } from "../core/policy.ts";
import type { ToolResult } from "../protocol/content.ts";
import { infoOf } from "./calls.ts";
import { decisionIn } from "./decisions.ts";
import { endsOf, meaningfulLines } from "./output.ts";
import { isBadStatusLine, lookUpErrorIn, statusIn } from "./status-fields.ts";
import { CAUSE, ERROR_LINE, FAILING_TALLY, NOT_DONE, OPENING_ERROR, PATCH_REFUSED, TALLY } from "./trouble.ts";

/** How a call went. */
export interface Outcome {
  /** Only the host's flag or an exit status proves that. A line that looks like an error is quoted, and speaks for itself. */
  readonly failed: boolean;
  /** It failed, was declined, or reads as if it went wrong. */
  readonly isDoubtful: boolean;
  /** The line that best says how it went, and others that bear on that, in their order. */
  readonly verdict?: string;
  /** The verdict is made of the result's JSON fields, and is none of its lines. */
  readonly isFromFields?: boolean;
  /** Nothing in a command's output says how it went, so the verdict is only its last line. */
  readonly isLastLine?: boolean;
  /** The first line that says why it went wrong, if that is not the verdict. */
  readonly cause?: string;
  readonly details: readonly string[];
}

const ERRORS_SHOWN = 3;
/** A longer result of an unknown tool is a report, whose errors may be ones that it tells of. */
const RECEIPT_LINES = 12;
/** An exit status stands within this many lines of the start, or else of the end. */
const STATUS_LINES = { first: 3, last: 5 };

const EXIT_STATUS =
  /^\W{0,2}(?:(?:error: )?(?:the )?(?:command|process) (?:\w+ ){0,2})?(?:exit(?:ed with)?[ _](?:code|status)|returncode)\W{1,3}(\d+)|"(?:exit_?code|returncode)": ?(\d+)/i;

const withoutPaths = (line: string): string =>
  line
    .split(" ")
    .filter((word) => !/[/\\.]\w/.test(word))
    .join(" ");

/** The line with the exit status, if that is not zero. */
function badExitIn(text: string): string | undefined {
  const lines = text.trim().split(/\r?\n/);
  const places = [...lines.slice(0, STATUS_LINES.first), ...lines.slice(-STATUS_LINES.last).reverse()];
  const status = places.map((line) => EXIT_STATUS.exec(line)).find(Boolean);
  return status && Number(status[1] ?? status[2]) !== 0 ? status.input : undefined;
}

const wasRefused = (exchange: Exchange): boolean => exchange.result.failed || decisionIn(exchange) === "declined";

/** What a file or a search holds says nothing of how the call went. A look at a test run's end does tell of that run. */
function judgeLookUp(exchange: Exchange, text: string): Outcome {
  const { call, result } = exchange;
  const { failed } = result;
  const lines = meaningfulLines(text);
  const [first = ""] = lines;
  const isSearch = infoOf(call).kind === "search";
  const status = isSearch || failed ? lookUpErrorIn(result.text) : undefined;
  if (status) return { failed, isDoubtful: true, verdict: status.line, isFromFields: true, details: [] };
  if (wasRefused(exchange) || OPENING_ERROR.test(first))
    return { failed, isDoubtful: true, verdict: first, details: [] };
  const total = isSearch ? lines.slice(-1).find((line) => TALLY.test(line)) : undefined;
  return { failed, isDoubtful: false, verdict: badExitIn(text) ?? total, details: [] };
}

/** What the result of any call but a look-up is judged by. */
interface Output {
  readonly lines: readonly string[];
  /** The line with an exit status that is not zero. */
  readonly exit: string | undefined;
  /** The last line with a letter or a digit, other than `exit`. */
  readonly last: string | undefined;
  readonly failed: boolean;
}

function outputOf({ result }: Exchange, text: string): Output {
  const lines = meaningfulLines(text);
  const exit = badExitIn(text);
  const last = lines.findLast((line) => line !== exit && /[\p{L}\d]/u.test(line));
  return { lines, exit, last, failed: result.failed || exit !== undefined };
}

const errorsIn = (lines: readonly string[]): string[] => lines.filter((line) => ERROR_LINE.test(line));

/** The last tally, and the last that counts a failure. */
function talliesIn(lines: readonly string[]): { tally?: string; failing?: string } {
  const tallies = lines.filter((line) => TALLY.test(line));
  return { tally: tallies.at(-1), failing: tallies.findLast((line) => FAILING_TALLY.test(line)) };
}

/** The first line that says why a call went wrong, unless its verdict does. */
const causeIn = (lines: readonly string[], verdict = ""): string | undefined =>
  CAUSE.test(verdict) ? undefined : lines.find((line) => CAUSE.test(line));

/** The first errors, the exit status and the `others`, in their order, less the lines that are `said` already. */
function detailsIn(
  { lines, exit }: Output,
  errors: readonly string[],
  others: readonly (string | undefined)[],
  said: readonly (string | undefined)[],
): string[] {
  const telling = new Set([...errors.slice(0, ERRORS_SHOWN), exit, ...others]);
  return [...new Set(lines.filter((line) => telling.has(line) && !said.includes(line)))];
}

/** A command says how it went at its end. */
function judgeCommand(exchange: Exchange, output: Output): Outcome {
  const { lines, last, failed } = output;
  const { actsOutside = false } = infoOf(exchange.call);
  const { tally, failing } = talliesIn(lines);
  const errors = errorsIn(lines);
  // Any other command's JSON is what it looked up, or a harness's "completed", which says less than the output does.
  const status = actsOutside ? statusIn(exchange.result.text) : undefined;
  const badFields = status?.isTrouble ? status.line : undefined;
  const telling = failing ?? badFields ?? tally ?? errors.at(-1);
  const verdict = telling ?? last;
  const wentWrong = failed || failing !== undefined;
  const cause = wentWrong ? causeIn(lines, verdict) : undefined;
  const tellsOfTrouble = badFields !== undefined || (actsOutside && errors.length > 0);
  return {
    failed,
    isDoubtful: wentWrong || tellsOfTrouble || wasRefused(exchange),
    verdict,
    isFromFields: badFields !== undefined && failing === undefined,
    isLastLine: telling === undefined && last !== undefined && lines.length > 1,
    cause,
    details: detailsIn(output, errors, [tally, last], [verdict, cause]),
  };
}

/** An unknown tool may answer with fields, a tally, a receipt of a few lines or a report. */
function judgeAction(exchange: Exchange, output: Output): Outcome {
  const { lines, last, failed } = output;
  const isReceipt = lines.length <= RECEIPT_LINES;
  const { tally, failing } = talliesIn(lines);
  const receiptErrors = isReceipt ? lines.filter((line) => ERROR_LINE.test(line) || isBadStatusLine(line)) : [];
  const errors = failed && !isReceipt ? errorsIn(lines) : receiptErrors;
  const fields = statusIn(exchange.result.text);
  const verdict = failing ?? fields?.line ?? tally ?? lines[0] ?? "";
  const wentWrong = failed || failing !== undefined;
  // What follows an error in a receipt may say that a second try worked.
  const lateError = fields ? undefined : receiptErrors.findLast((line) => line !== verdict);
  const sequel = lateError && [...new Set([lateError, last])].join(" | ");
  const cause = sequel ?? (wentWrong ? causeIn(lines, verdict) : undefined);
  const tellsOfTrouble = fields ? fields.isTrouble : receiptErrors.length > 0;
  return {
    failed,
    isDoubtful: wentWrong || tellsOfTrouble || wasRefused(exchange),
    verdict,
    isFromFields: fields !== undefined && failing === undefined,
    cause,
    details: detailsIn(output, errors, fields ? [tally] : [tally, last], [verdict, cause]),
  };
}

/** An edit, a write, a plan, a question or a sub-agent says how it went at its start. */
function judgeByOpening(exchange: Exchange, output: Output): Outcome {
  const { lines, last, failed } = output;
  const { kind } = infoOf(exchange.call);
  const [first = ""] = lines;
  const isChange = kind === "edit" || kind === "write";
  const fields = statusIn(exchange.result.text);
  const verdict = fields?.line ?? first;
  const cause = failed ? causeIn(lines, verdict) : undefined;
  const saysNotDone = (isChange || kind === "plan") && NOT_DONE.test(withoutPaths(first));
  const errors = isChange || failed ? errorsIn(lines) : [];
  return {
    failed,
    isDoubtful: failed || saysNotDone || fields?.isTrouble === true || wasRefused(exchange),
    verdict,
    isFromFields: fields !== undefined,
    cause,
    details: detailsIn(output, errors, isChange || fields ? [] : [last], [verdict, cause]),
  };
}

function judge(exchange: Exchange): Outcome {
  const { kind } = infoOf(exchange.call);
  const text = endsOf(exchange.result.text);
  if (kind === "read" || kind === "search" || kind === "skill") return judgeLookUp(exchange, text);
  const output = outputOf(exchange, text);
  if (kind === "command") return judgeCommand(exchange, output);
  return kind === "action" ? judgeAction(exchange, output) : judgeByOpening(exchange, output);
}

const outcomes = fieldCache<ToolResult, Outcome>();

export const outcomeOf = (exchange: Exchange): Outcome => memoised(outcomes, exchange.result, () => judge(exchange));

/** Whether a write, an edit or a patch seems not to have gone through. What fails after a patch does not undo it. */
export function wroteNothing(exchange: Exchange): boolean {
  const { kind, patch } = infoOf(exchange.call);
  if (kind === "write" || kind === "edit") return outcomeOf(exchange).isDoubtful;
  return (
    patch !== undefined && (decisionIn(exchange) === "declined" || PATCH_REFUSED.test(endsOf(exchange.result.text)))
  );
}

const DONE = /\b(?:success(?:fully)?|updated|created|wrote|edited)\b/i;
/** All that a receipt for a write may say, beside paths and counts. Any other word might be a reservation. */
const RECEIPT_WORDS = new Set(
  `success successfully updated created wrote edited applied replaced changed modified overwrote and new the file files
  all occurrences were has been at to in text bytes characters edit following a m d replacements here's result of running cat n on snippet`.split(
    /\s+/,
  ),
);
const BOILERPLATE =
  /\(file state is current[^)]{0,80}\)|^exit_code: 0$|^duration_seconds: .*|^Review the changes and .*/;
const NUMBERED = /^\s*\d+[→\t]/;
/** A count of none or of some, or data that we cannot read. */
const PARTIAL = /\d of \d|\d\/\d|\b0\b(?! char)|["{]/;

function isReceipt(line: string): boolean {
  const said = line.replace(BOILERPLATE, "");
  const words =
    withoutPaths(said)
      .toLowerCase()
      .match(/[\p{L}']+/gu) ?? [];
  return !PARTIAL.test(said) && words.every((word) => RECEIPT_WORDS.has(word));
}

/** Whether a write or an edit says only that it went through, so that "ok" says as much. */
export function isPlainSuccess(exchange: Exchange): boolean {
  const { kind } = infoOf(exchange.call);
  if ((kind !== "write" && kind !== "edit") || outcomeOf(exchange).isDoubtful) return false;
  const said = meaningfulLines(endsOf(exchange.result.text)).filter((line) => !NUMBERED.test(line));
  return DONE.test(said[0] ?? "") && said.every(isReceipt);
}
