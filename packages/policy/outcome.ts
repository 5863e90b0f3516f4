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

function judge(exchange: Exchange): Outcome {
  const { call, result } = exchange;
  const { kind, actsOutside } = infoOf(call);
  const text = endsOf(result.text);
  if (kind === "read" || kind === "search" || kind === "skill") return judgeLookUp(exchange, text);

  const lines = meaningfulLines(text);
  const [first = ""] = lines;
  const exit = badExitIn(text);
  const isCommand = kind === "command";
  const isChange = kind === "edit" || kind === "write";
  const isReceipt = kind === "action" && lines.length <= RECEIPT_LINES;
  const failed = result.failed || exit !== undefined;
  const tallies = isCommand || kind === "action" ? lines.filter((line) => TALLY.test(line)) : [];
  const failing = tallies.findLast((line) => FAILING_TALLY.test(line));
  const isError = (line: string): boolean => ERROR_LINE.test(line) || (isReceipt && isBadStatusLine(line));
  const errors = isCommand || isChange || isReceipt || failed ? lines.filter(isError) : [];
  const last = lines.findLast((line) => line !== exit && /[\p{L}\d]/u.test(line));
  // Any other command's JSON is what it looked up, or a harness's "completed", which says less than the output does.
  const status = !isCommand || actsOutside ? statusIn(result.text) : undefined;
  const fields = isCommand && !status?.isTrouble ? undefined : status;
  const verdict = failing ?? fields?.line ?? tallies.at(-1) ?? (isCommand ? (errors.at(-1) ?? last) : first);
  const ending = isChange || (fields && !isCommand) ? undefined : last;
  const telling = new Set([...errors.slice(0, ERRORS_SHOWN), exit, tallies.at(-1), ending]);
  const details = [...new Set(lines.filter((line) => line !== verdict && telling.has(line)))];
  const saysNotDone = (isChange || kind === "plan") && NOT_DONE.test(withoutPaths(first));
  const wentWrong = failed || failing !== undefined;
  // What follows an error in a receipt may say that a second try worked.
  const lateError = isReceipt && !fields ? errors.findLast((line) => line !== verdict) : undefined;
  const sequel = lateError && [...new Set([lateError, last])].join(" | ");
  const cause =
    sequel ?? (wentWrong && !CAUSE.test(verdict ?? "") ? lines.find((line) => CAUSE.test(line)) : undefined);
  const tellsOfTrouble = fields ? fields.isTrouble : (isReceipt || actsOutside === true) && errors.length > 0;
  const isDoubtful = wentWrong || wasRefused(exchange) || saysNotDone || tellsOfTrouble;
  const isFromFields = fields !== undefined && failing === undefined;
  return { failed, isDoubtful, verdict, isFromFields, cause, details: details.filter((line) => line !== cause) };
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
  has been at to in text bytes characters edit following a m d replacements here's result of running cat n on snippet`.split(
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
