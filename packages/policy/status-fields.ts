/** A result in JSON says how the call went in a field, which may stand anywhere in it. */
import { isObject, type Json } from "../protocol/json.ts";
import { parsedJson } from "./calls.ts";

export interface Status {
  /** The fields in one line, such as `success: false, error: Card declined`. Those that tell of trouble come first. */
  readonly line: string;
  readonly isTrouble: boolean;
  /** The trouble is the result's own, and not that of a record inside it. */
  readonly isOwnTrouble: boolean;
}

interface Field {
  readonly path: readonly string[];
  readonly value: Json;
  readonly isTrouble: boolean;
}

const DEEPEST = 4;
const MOST_FIELDS = 6;
/** In UTF-16 units. A longer `result` or `status` is content. */
const LONGEST_STATUS = 80;

const SUCCESS = /^(?:ok|success(?:ful)?|succeeded)$/i;
const ERROR = /^(?:is_?|has_?|last_?\w*?)?(?:errors?|exception|fail(?:ed|ures?))(?:_?(?:code|message|reason))?$/i;
const STATUS = /^(?:\w*status(?:_?code)?|state|outcome|result|conclusion)$/i;
const REASON = /^(?:message|reason|detail)$/i;
const BAD_STATUS =
  /^(?:[45]\d\d\b|(?:[a-z]+[_-])?(?:fail|error|reject|declin|denied|refus|cancel|abort|timed?.?out|invalid|expired|bounced|blocked|not.(?:found|ok)))/i;

const isEmpty = (value: Json): boolean => !value || (typeof value === "object" && Object.keys(value).length === 0);

/** Whether a field tells of trouble, or undefined if it says nothing of how things went. */
function isTroubleIn(name: string, value: Json): boolean | undefined {
  if (SUCCESS.test(name)) return typeof value === "boolean" ? !value : undefined;
  if (ERROR.test(name)) return isEmpty(value) ? undefined : true;
  const isStatus = STATUS.test(name) && typeof value !== "object" && String(value).length <= LONGEST_STATUS;
  return isStatus ? BAD_STATUS.test(String(value)) : undefined;
}

/** A text may hold JSON in its turn, as in an MCP result. */
function* fieldsIn(value: Json | undefined, path: readonly string[]): Iterable<Field> {
  if (typeof value === "string") return yield* fieldsIn(parsedJson(value), path);
  if (typeof value !== "object" || value === null || path.length === DEEPEST) return;
  for (const [name, inner] of Object.entries(value)) {
    const isTrouble = isTroubleIn(name, inner);
    if (isTrouble === undefined) yield* fieldsIn(inner, [...path, name]);
    else yield { path: [...path, name], value: inner, isTrouble };
  }
}

const reasonsIn = (value: Json): Field[] =>
  Object.entries(isObject(value) ? value : {})
    .filter(([name, reason]) => REASON.test(name) && typeof reason === "string")
    .map(([name, reason]) => ({ path: [name], value: reason, isTrouble: false }));

const fieldText = ({ path, value }: Field): string =>
  `${path.join(".")}: ${typeof value === "string" ? value : JSON.stringify(value)}`;

/** Undefined if the result is not JSON, or has no such field. */
export function statusIn(result: string): Status | undefined {
  const value = parsedJson(result) ?? null;
  const fields = [...fieldsIn(value, [])].sort((a, b) => a.path.length - b.path.length);
  const troubles = fields.filter(({ isTrouble }) => isTrouble);
  const outermost = fields.filter(({ path, isTrouble }) => !isTrouble && path.length === fields[0]?.path.length);
  const isOwnTrouble = troubles[0]?.path.length === 1;
  const shown = [...troubles, ...(isOwnTrouble ? reasonsIn(value) : []), ...outermost].slice(0, MOST_FIELDS);
  if (shown.length === 0) return undefined;
  return { line: shown.map(fieldText).join(", "), isTrouble: troubles.length > 0, isOwnTrouble };
}
