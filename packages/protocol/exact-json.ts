/** JSON whose numbers past 2^53 survive. Parsed, each is `{ "casement:number": digits }`, which the log can hold. */

const KEY = "casement:number";
const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
const TOKEN = new RegExp(String.raw`\\.|"|${NUMBER}`, "g");
/** Cannot match inside a string, where quotes are escaped. */
const WRAPPED = new RegExp(String.raw`\{"${KEY}":"(${NUMBER})"\}`, "g");

const isUnsafe = (value: number): boolean => Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** Cheaper than a search of the text, which is mostly strings. */
function holdsUnsafe(root: unknown): boolean {
  const waiting = [root];
  while (waiting.length > 0) {
    const value = waiting.pop();
    if (typeof value === "number" && isUnsafe(value)) return true;
    if (typeof value === "object" && value !== null) for (const child of Object.values(value)) waiting.push(child);
  }
  return false;
}

/** Parses JSON, with each number past 2^53 replaced by the JSON that `wrap` makes of its digits. */
function parseWrapping(text: string, wrap: (digits: string) => string): unknown {
  const value: unknown = JSON.parse(text);
  if (typeof value !== "object" || !holdsUnsafe(value)) return value;
  let inString = false;
  return JSON.parse(
    text.replace(TOKEN, (token) => {
      if (token === '"') inString = !inString;
      return !inString && isUnsafe(Number(token)) ? wrap(token) : token;
    }),
  );
}

/** Throws as `JSON.parse` does. */
export const parseExact = (text: string): unknown => parseWrapping(text, (digits) => `{"${KEY}":"${digits}"}`);

/** The same for JSON that is not passed on. A number past 2^53 becomes a string of its digits. */
export const parseKeepingDigits = (text: string): unknown => parseWrapping(text, (digits) => `"${digits}"`);

export const printExact = (value: unknown): string => JSON.stringify(value).replace(WRAPPED, "$1");
