/**
 * A result in JSON says how the call went in fields that may stand anywhere in it. They are chosen by name, whatever
 * their values, so that a good outcome is as likely to be shown as a bad one. A value decides only the order: the line
 * may be cut, and must not then be left with a success that a later field takes back.
 */
import { oneLine } from "../core/slice.ts";
import { isObject, type Json } from "../protocol/json.ts";
import { parsedJson } from "./calls.ts";
import { BAD_STATUS, ERROR_FIELD } from "./trouble.ts";

export interface Status {
  /** The fields in one line, such as `refund.status: rejected, success: true`. */
  readonly line: string;
  readonly isTrouble: boolean;
}

interface Field {
  readonly path: readonly string[];
  readonly value: Json;
  /** A flag may qualify a status, as `refunded: false` does, or be a setting of the record that was returned. */
  readonly kind: "trouble" | "status" | "formality" | "reason" | "flag";
  readonly isInList: boolean;
}

const DEEPEST = 8;
const MOST_FIELDS = 12;
/** In UTF-16 units. */
const LONGEST_VALUE = 120;

const STATUS =
  /(?:status|result|outcome|decision|verdict|conclusion)(?:_?code)?$|^(?:state|ok|success(?:ful)?|succeeded|passed)$/i;
const REASON = /reason$|^(?:message|detail)$/i;
/** Fields that tell of the past, a place or a setting. */
const UNRELATED = /^(?:prev(?:ious)?|prior|old|initial)_?stat|address$|^max|(?:^|_)on_/i;
/** What an envelope says of a request that was only received. */
const FORMALITY = /^(?:true|ok|2\d\d|success|completed?|done)$/i;

const isEmpty = (value: Json): boolean =>
  !value || (typeof value === "object" ? Object.keys(value).length === 0 : /^(?:0|none|null)$/i.test(String(value)));

function kindOf(name: string, value: Json): Field["kind"] | undefined {
  if (ERROR_FIELD.test(name)) return isEmpty(value) ? undefined : "trouble";
  if (typeof value === "object") return undefined;
  if (!STATUS.test(name)) return typeof value === "boolean" ? "flag" : REASON.test(name) ? "reason" : undefined;
  return BAD_STATUS.test(String(value)) ? "trouble" : FORMALITY.test(String(value)) ? "formality" : "status";
}

/** A text may hold JSON in its turn, as in an MCP result. */
const opened = (value: Json): Json => (typeof value === "string" ? (parsedJson(value) ?? value) : value);

function* fieldsIn(value: Json, parent: readonly string[] = [], isParentInList = false): Iterable<Field> {
  if (typeof value !== "object" || value === null || parent.length === DEEPEST) return;
  const isInList = isParentInList || (Array.isArray(value) && value.length > 1);
  for (const [name, given] of Object.entries(value)) {
    if (UNRELATED.test(name)) continue;
    const [path, inner] = [[...parent, name], opened(given)];
    const kind = kindOf(name, inner);
    if (kind) yield { path, value: inner, kind, isInList };
    else yield* fieldsIn(inner, path, isInList);
  }
}

/**
 * A list may be of earlier attempts, so its troubles follow whatever the result says of itself. A false flag comes before
 * a formality, which it may take back, but after the reason for a status.
 */
function rankOf({ kind, value, isInList }: Field, hasTrouble: boolean, hasStatus: boolean): number {
  if (isInList) return kind === "trouble" ? 3 : 8;
  if (kind === "flag") return value === false ? 5 : 7;
  return { trouble: 0, status: 1, formality: hasTrouble ? 2 : 6, reason: hasStatus ? 4 : 7 }[kind];
}

const fieldText = ({ path, value }: Field): string =>
  `${path.join(".")}: ${oneLine(typeof value === "string" ? value : JSON.stringify(value), LONGEST_VALUE)}`;

/** Alone, `200` or `true` would vouch for a result whose point is in a field that we do not know. A word is a new value. */
const isTelling = ({ kind, value }: Field): boolean =>
  kind === "flag" || kind === "reason"
    ? value === false
    : kind !== "formality" || !/^(?:true|\d+)$/.test(String(value));

function statusOf(fields: readonly Field[]): Status {
  const isTrouble = fields.some(({ kind }) => kind === "trouble");
  const hasStatus = fields.some(({ kind, isInList }) => !isInList && (kind === "trouble" || kind === "status"));
  const rank = (field: Field): number => rankOf(field, isTrouble, hasStatus);
  const ranked = fields.toSorted((a, b) => rank(a) - rank(b) || a.path.length - b.path.length);
  const shown = ranked.slice(0, MOST_FIELDS);
  return { line: [...shown.map(fieldText), ...(shown.length < fields.length ? ["…"] : [])].join(", "), isTrouble };
}

/** Undefined if the result is not JSON, or has no such field. */
export function statusIn(result: string): Status | undefined {
  const fields = [...fieldsIn(opened(result))];
  return fields.some(isTelling) ? statusOf(fields) : undefined;
}

/**
 * The same for a look-up that failed itself. A record's status is not given, nor the error of a record, which has an id:
 * a later look-up may put the new value where we do not find it, and the old one would be left standing.
 */
export function lookUpErrorIn(result: string): Status | undefined {
  const value = opened(result);
  const outer = isObject(value) && !("id" in value) ? [...fieldsIn(value)].filter(({ path }) => path.length === 1) : [];
  const hasFailed = outer.some(
    ({ kind, path, value }) => kind === "trouble" && (!value || ERROR_FIELD.test(path.join())),
  );
  return hasFailed ? statusOf(outer) : undefined;
}

/** Whether a line of text gives a bad status, as `Status: DECLINED` does. */
export function isBadStatusLine(line: string): boolean {
  const [, name = "", value = ""] = /^\W{0,8}([\w ]{1,30}):\s+(.+)/.exec(line) ?? [];
  return STATUS.test(name) && BAD_STATUS.test(value);
}
