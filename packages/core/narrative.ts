import { identifiersIn } from "./identifiers.ts";
import { countTokens } from "./tokens.ts";

export interface NarrativeFault {
  readonly code:
    | "narrative_empty"
    | "narrative_too_long"
    | "narrative_loops"
    | "narrative_invents"
    | "narrative_language";
  readonly message: string;
}

export interface NarrativeTerms {
  /** All that its writer was shown. */
  readonly source: string;
  readonly userText: string;
  readonly maxTokens: number;
}

const FEWEST_LETTERS = 12;
const SHINGLE = 24;
const SCRIPTS = ["Han", "Hangul", "Cyrillic", "Arabic", "Hebrew", "Thai", "Devanagari", "Greek"].map(
  (script) => new RegExp(`\\p{Script=${script}}`, "gu"),
);

const countOf = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Whether most of the text repeats an earlier part of it. */
function loops(text: string): boolean {
  const shingles = Array.from({ length: Math.max(0, text.length - SHINGLE) }, (_, at) => text.slice(at, at + SHINGLE));
  return new Set(shingles).size < shingles.length * 0.4;
}

/** Prose makes words like `and/or`, `10-12` and `600-token` that name nothing. */
function isGrounded(name: string, source: string): boolean {
  if (source.includes(name) || /^[a-z]+\/[a-z]+$/.test(name)) return true;
  return /^\d+(?:[-/]\d+|-?[a-z]+)$/.test(name) && (name.match(/\d+/g) ?? []).every((part) => source.includes(part));
}

/** Only a change of script can be told without a model. */
function changesScript(text: string, userText: string): boolean {
  const letters = countOf(userText, /\p{L}/gu);
  return SCRIPTS.some((script) => countOf(userText, script) > letters / 2 && countOf(text, script) === 0);
}

/** Why a model's narrative may not stand for its source, if there is a reason. */
export function narrativeFault(text: string, terms: NarrativeTerms): NarrativeFault | undefined {
  if (countOf(text, /\p{L}/gu) < FEWEST_LETTERS) return { code: "narrative_empty", message: "It has no real text" };
  const tokens = countTokens(text);
  if (tokens > terms.maxTokens) {
    return { code: "narrative_too_long", message: `It has ${tokens} tokens, and the cap is ${terms.maxTokens}` };
  }
  if (loops(text)) return { code: "narrative_loops", message: "It repeats itself" };
  const plain = terms.source.toLowerCase();
  const source = `${plain}\n${(plain.match(/\d+(?:,\d{3})+[\d.]*/g) ?? []).join(" ").replaceAll(",", "")}`;
  const invented = identifiersIn(text).find((name) => !isGrounded(name.toLowerCase(), source));
  if (invented) return { code: "narrative_invents", message: `It cites ${invented}, which its source does not` };
  if (changesScript(text, terms.userText))
    return { code: "narrative_language", message: "It is not in the user's language" };
  return undefined;
}
