/** The words by which a result tells of trouble. Each pattern is for one place in a result, where it is seldom wrong. */

/** Not followed by a noun, as in "3 failed logins". */
const counted = (what: string): string => String.raw`(?:tests? )?(?:${what})\b(?! (?!in |and |out |generated)[a-z])`;
const BAD = "failed|failing|failures?|errors?";

/** A line that sums up a run of tests or checks, however it went. */
export const TALLY = new RegExp(
  String.raw`\b\d+ ${counted(`${BAD}|passed|passing|problems?`)}|^(?:ok|OK|PASS|FAIL|FAILED)\b|\b(?:[Ff]ailures|[Ee]rrors|Failed)[=:] *\d`,
);
/** A tally with at least one failure. */
export const FAILING_TALLY = new RegExp(
  String.raw`\b[1-9]\d* ${counted(BAD)}|^FAIL|\b(?:Failures|Errors|Failed): *[1-9]`,
);

/** A line of output that reports an error. */
export const ERROR_LINE =
  /^\W{0,8}(?:[\w.]*(?:Error|Exception)|error|ERROR|fatal|panic|FAIL(?:ED)?)\b|\berror(?:\[\w+\]| TS\d+)?:|^\s*[✗✕×●] /;
/** A look-up that opens like this has most likely failed, though its format may have no flag to say so. */
export const OPENING_ERROR = /^\W{0,2}(?:[\w.]*(?:Error|Exception)|error|ERROR|fatal): \S|^Traceback \(/;
/** A line that says why, in a result that is known to have gone wrong. */
export const CAUSE =
  /(?:Error|Exception|\berror(?:\[\w+\]| TS\d+)?|fatal|panic): \S|not found|no such file|not permitted|denied|unknown (?:option|command)|^\S+:\d+:(?:\d+:?)? \S|^[A-Z]{1,4}\d{3,4} \S/i;

/** In the first line of what an edit, a write or a plan returns. */
export const NOT_DONE = /\b(?:not|no(?! need)|cannot|unable|error|failed|invalid|false)\b|n't\b|_error>/i;
/** Anywhere in what a patch returns. */
export const PATCH_REFUSED =
  /apply_patch verification failed|invalid patch|patch rejected|^Failed to (?:write|delete) file/im;
/** Anywhere in an action's short receipt, except as the name of an empty field. */
export const TROUBLE_IN_RECEIPT = /\b(?:failed|rejected|denied|bounced|error)\b(?!\\?"?: ?(?:null|false|0|\[\]))/i;

/** The name of a field that is empty if all went well. */
export const ERROR_FIELD =
  /(?:errors?|exception|fail(?:ed|ures?)|^rejected|^declined)(?:_?(?:code|count|message|reason)s?)?$/i;
/** The value of a field that gives a status. */
export const BAD_STATUS =
  /^(?:false$|[45]\d\d\b|(?:[a-z]+[_-])?(?:fail|error|reject|declin|denied|refus|cancel|abort|timed?.?out|invalid|expired|bounced|blocked|not.(?:found|ok)))/i;
