/**
 * A result in JSON says how the call went in fields that may stand anywhere in it. They are chosen by name, whatever
 * their values, so that a good outcome is as likely to be shown as a bad one. A value decides only the order.
 */
import type { Json } from "../protocol/json.ts";
import { parsedJson } from "./calls.ts";

export interface Status {
  /** The fields in one line, such as `refund.status: rejected, success: true`. */
  readonly line: string;
  readonly isTrouble: boolean;
}

interface Field {
  readonly path: readonly string[];
  readonly value: Json;
  readonly isInList: boolean;
}

const DEEPEST = 8;
const MOST_FIELDS = 12;
/** In UTF-16 units. A longer `result` or `message` is content. */
const LONGEST_VALUE = 120;

const SUCCESS = /^(?:ok|success(?:ful)?|succeeded)$/i;
const ERROR = /(?:errors?|exception|fail(?:ed|ures?)|^rejected|^declined)(?:_?(?:code|count|message|reason))?$/i;
const STATUS = /(?:status|result|outcome|decision|verdict|conclusion)(?:_?code)?$|^state$/i;
/** Fields that tell of the past, or of a place. */
const UNRELATED = /^(?:prev(?!ent|iew)|prior(?!it)|old|initial)|address$/i;
const PLACE = /^state: [A-Z]{2}$/;
const REASON = /reason$|^(?:message|detail)$/i;
const BAD_STATUS =
  /^(?:[45]\d\d\b|(?:[a-z]+[_-])?(?:fail|error|reject|declin|denied|refus|cancel|abort|timed?.?out|invalid|expired|bounced|blocked|not.(?:found|ok)))/i;
/** What an envelope says of a request that was only received. */
const FORMALITY = /^(?:true|ok|2\d\d|success|completed?|done)$/i;

const nameOf = ({ path }: Field): string => path.at(-1) ?? "";
const isEmpty = (value: Json): boolean =>
  !value || (typeof value === "object" ? Object.keys(value).length === 0 : /^(?:0|none|null)$/i.test(String(value)));
const isShort = (value: Json): boolean => typeof value !== "object" && String(value).length <= LONGEST_VALUE;

const isError = (field: Field): boolean => ERROR.test(nameOf(field)) && !isEmpty(field.value);

const isStatus = (field: Field): boolean =>
  (SUCCESS.test(nameOf(field)) || STATUS.test(nameOf(field))) && isShort(field.value);

/** A flag or a reason may qualify a status, as `refunded: false` does. */
const isRemark = (field: Field): boolean =>
  typeof field.value === "boolean" || (REASON.test(nameOf(field)) && isShort(field.value));

const isTrouble = (field: Field): boolean =>
  isError(field) || (isStatus(field) && (field.value === false || BAD_STATUS.test(String(field.value))));

/** A text may hold JSON in its turn, as in an MCP result. */
function* fieldsIn(value: Json | undefined, path: readonly string[], isInList: boolean): Iterable<Field> {
  if (typeof value === "string") return yield* fieldsIn(parsedJson(value), path, isInList);
  if (typeof value !== "object" || value === null || path.length === DEEPEST) return;
  for (const [name, inner] of Object.entries(value)) {
    if (UNRELATED.test(name) || (typeof inner === "string" && PLACE.test(`${name}: ${inner}`))) continue;
    const field = { path: [...path, name], value: inner, isInList: isInList || Array.isArray(value) };
    if (isError(field) || isStatus(field) || isRemark(field)) yield field;
    else yield* fieldsIn(inner, field.path, field.isInList);
  }
}

/** A list may be of earlier attempts, so the result's own fields come before those of its entries. */
function rankOf(field: Field): number {
  if (field.isInList) return isTrouble(field) ? 4 : 6;
  if (isTrouble(field)) return 0;
  if (!isStatus(field)) return field.value === false ? 3 : 5;
  return FORMALITY.test(String(field.value)) ? 2 : 1;
}

const fieldText = ({ path, value }: Field): string =>
  `${path.join(".")}: ${typeof value === "string" ? value : JSON.stringify(value)}`;

function statusOf(fields: readonly Field[]): Status | undefined {
  if (fields.length === 0) return undefined;
  const ranked = fields.map((field) => ({ field, rank: rankOf(field) })).sort((a, b) => a.rank - b.rank);
  const shown = ranked.slice(0, MOST_FIELDS).map(({ field }) => fieldText(field));
  const line = [...shown, ...(fields.length > MOST_FIELDS ? ["…"] : [])].join(", ");
  return { line, isTrouble: fields.some(isTrouble) };
}

/** Undefined if the result is not JSON, or has no such field. */
export const statusIn = (result: string): Status | undefined => statusOf([...fieldsIn(result, [], false)]);

/** The same from the outermost fields alone and without flags, where the rest is what was looked up. */
export function outerStatusIn(result: string): Status | undefined {
  const outer = [...fieldsIn(result, [], false)].filter(({ path, isInList }) => path.length === 1 && !isInList);
  return statusOf(outer.filter((field) => isTrouble(field) || typeof field.value !== "boolean"));
}
