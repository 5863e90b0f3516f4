import type { Exchange } from "../core/policy.ts";
import { infoOf } from "./calls.ts";
import { meaningfulLines } from "./output.ts";

/** In UTF-16 units. A harness says at once what the user decided. */
const SOUGHT_IN = 300;
/** A longer result is most likely a log or a file. */
const MOST_LINES = 12;

const PERSON = String.raw`\b(?:user|human|operator|reviewer|benutzer|nutzer|utilisateur|usu[aá]rio|utente)\b(?![@=:_-]\S)|пользовател|用户|使用者|ユーザー|사용자`;
const THE_CALL = String.raw`\b(?:tool|call|action|operation|execution|approval|permission to)\b`;
const REFUSES =
  "declin|reject|denied|refus|cancel|abort|blocked|veto|said no|(?:not|n't) (?:want|approv|allow)|abgelehnt|verweigert|rechaz|recus|rifiut|отклон|拒绝|拒絕|拒否|却下|거부|거절";
const AGREES =
  "approv|accept|confirm|answered|replied|responded|chose|selected|genehmigt|approuv|aprob|одобр|批准|同意|回答|承認|승인";

const near = (a: string, b: string): string => `(?:${a}).{0,40}(?:${b})|(?:${b}).{0,24}(?:${a})`;
const DECLINED = new RegExp(`${near(`${PERSON}|${THE_CALL}`, REFUSES)}|^\\W*(?:${REFUSES})`, "i");
const AGREED = new RegExp(`${near(PERSON, AGREES)}|^\\W*approved\\b`, "i");
const OPENS_WITH_PERSON = new RegExp(`^(?:the )?(?:${PERSON})`, "i");
/** A line number, a timestamp, a comment, or a search hit's place. */
const FROM_A_FILE = /^\W*\d|^\s*(?:\/\/|#)|^\S+:\d+:/;

/**
 * Whether the result seems to be the user's word on the call. It is a guess, so it only decides what is kept: a stub
 * quotes the result, and never says in words of its own that the user declined.
 */
export function decisionIn({ call, result }: Exchange): "declined" | "agreed" | undefined {
  const [opening = ""] = meaningfulLines(result.text.slice(0, SOUGHT_IN));
  const isShort = result.text.split("\n", MOST_LINES + 1).length <= MOST_LINES;
  const { kind } = infoOf(call);
  const mayBeLong = result.failed || (kind !== "read" && kind !== "search" && OPENS_WITH_PERSON.test(opening));
  const isNotice = !FROM_A_FILE.test(opening) && (isShort || mayBeLong);
  if (isNotice && DECLINED.test(opening)) return "declined";
  const isAnswer = kind === "question" && !result.failed;
  return isAnswer || (isNotice && AGREED.test(opening)) ? "agreed" : undefined;
}
