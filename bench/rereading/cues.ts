// The bill has its own idea of evidence. Sharing the engine's would let a policy be marked by its own rule.

/** What a line would have had to be copied from: its runs of words, and the identifiers that nobody could guess. */
export interface Cues {
  readonly phrases: readonly string[];
  readonly names: readonly string[];
}

const PHRASE_WORDS = 5;
/** Chinese and Japanese have no spaces, so two characters count as a word. */
const WORDS = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,2}|\p{L}\w*|\d+/gu;
/** A tool that shows a file puts these in, and the agent leaves them out again. */
const LINE_NUMBER = /^\s*\d+[\t:→]/;
/** Five characters or more, with a file's extension but not with a method. */
const TERMS = /\w[\w-]{3,}\w(?:\.[a-z]{1,4}\b(?!\())?/g;
const NAME_MARKS = [/[._]/, /[a-z][A-Z]/, /^(?=.*\d).*[A-Za-z]/, /^\d{5}/];

export function phrasesOf(line: string): string[] {
  const words = line.replace(LINE_NUMBER, "").match(WORDS) ?? [];
  const phrases: string[] = [];
  for (let end = PHRASE_WORDS; end <= words.length; end++) phrases.push(words.slice(end - PHRASE_WORDS, end).join(" "));
  return phrases;
}

/** Each name, with where it starts. */
export const namesAt = (line: string): RegExpExecArray[] =>
  [...line.matchAll(TERMS)].filter(([term]) => NAME_MARKS.some((mark) => mark.test(term)));

export const namesOf = (text: string): string[] => namesAt(text).map(([name]) => name);

export const cuesOf = (line: string): Cues => ({ phrases: phrasesOf(line), names: namesOf(line) });

/** A name has no space, so the two kinds never clash. */
export const allOf = ({ phrases, names }: Cues): string[] => [...phrases, ...names];

export const keeping = ({ phrases, names }: Cues, test: (cue: string) => boolean): Cues => ({
  phrases: phrases.filter(test),
  names: names.filter(test),
});
