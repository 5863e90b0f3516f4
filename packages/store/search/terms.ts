/** A word of the text, or in a script without spaces a pair of characters. */
export interface Word {
  readonly from: number;
  readonly to: number;
  /** The word as a whole comes first, then its parts. Terms hold no ASCII but lower-case letters and digits. */
  readonly terms: readonly string[];
}

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ーｰﾞﾟ\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTER = String.raw`[[\p{L}\p{N}\p{M}_]--[${UNSPACED}]]`;
const TERMINAL_CODE = String.raw`(?:\x1b|\\u001[bB])\[[\d;]{0,32}[a-zA-Z]`;
// Runs are bounded, since an unbounded one overflows the stack on megabytes of one character.
const TOKEN = new RegExp(
  String.raw`(${TERMINAL_CODE})|((?:\\u[0-9a-fA-F]{4}){1,512})|([[${UNSPACED}]--\p{P}][[${UNSPACED}\p{M}]--\p{P}]{0,4096})|${LETTER}{1,4096}|\p{Extended_Pictographic}`,
  "gv",
);
const HUMP = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const ESCAPE_LENGTH = String.raw`\u0000`.length;
const LONGEST_TERM = 48;

/** Ignores case, width, accents and the commonest English endings. */
function normalise(word: string): string {
  const plain = word
    .slice(0, LONGEST_TERM * 2)
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^a-z0-9\u0080-\uffff]|[\u0300-\u036f]|[\ufe00-\ufe0f]/g, "");
  const stem = /^[a-z]{4,}$/.test(plain) ? plain.replace(/(?<=...)(?:ing|ie[sd]|e[sd]|(?<!s)s|[ey])$/, "") : plain;
  return stem.slice(0, LONGEST_TERM).toWellFormed();
}

const PLAIN_LETTERS: Readonly<Record<string, string>> = { ß: "ss", ł: "l", ø: "o", đ: "d", ı: "i", æ: "ae", œ: "oe" };
const SPECIAL_LETTER = /[ßłøđıæœ]/g;
/** Hebrew's and Arabic's vowel signs, and Arabic's stretching stroke. */
const OPTIONAL_SIGN = /[\u0591-\u05c7]|[\u064b-\u065f]|\u0670|\u0640/g;

/** A word as people often type it. It is a further term, since stores hold the other. */
const plainlySpelt = (word: string): string =>
  word
    .normalize("NFKD")
    .toLowerCase()
    .replace(OPTIONAL_SIGN, "")
    .replace(SPECIAL_LETTER, (letter) => PLAIN_LETTERS[letter] ?? letter);

/** `getUserName` and `get_user_name` give the same terms. A piece too long to be a name, such as base64, stays whole. */
function split(word: string): string[] {
  const parts = word.split("_").flatMap((piece) => (piece.length > LONGEST_TERM ? piece : piece.split(HUMP)));
  const forms = parts.length > 1 ? [word, ...parts] : parts;
  const spellings = /^\w*$/.test(word) ? forms : [...forms, ...forms.map(plainlySpelt)];
  // The list is kept, so it is made last, at its exact size: `filter` leaves room for 17.
  return [...new Set(spellings.map(normalise).filter(Boolean))];
}

const KNOWN_WORDS = 16_000;
const known = new Map<string, readonly string[]>();

function termsOfWord(word: string): readonly string[] {
  if (word.length > LONGEST_TERM) return split(word);
  let terms = known.get(word);
  if (terms === undefined) {
    // Numbers are many, seldom come again, and are their own terms.
    if (/^\d+$/.test(word)) return [word];
    if (known.size >= KNOWN_WORDS) known.clear();
    // A slice would keep its whole message in memory; a joined copy does not.
    const copy = [...word].join("");
    terms = split(copy);
    known.set(copy, terms);
  }
  return terms;
}

/** Each character with the next, and alone. A query leaves out the lone ones, unless its run has no pair. */
function pairs(run: string, start: number, side: "text" | "query"): Word[] {
  const characters = [...run.normalize("NFKC")];
  const words: Word[] = [];
  let from = start;
  for (const [index, character] of characters.entries()) {
    const pair = character + (characters[index + 1] ?? "");
    const isLast = pair === character;
    if (side === "text") words.push({ from, to: from + pair.length, terms: isLast ? [pair] : [pair, character] });
    else if (!isLast || index === 0) words.push({ from, to: from + pair.length, terms: [pair] });
    from += character.length;
  }
  return words;
}

/** Tool results are often JSON, so `\u4e2d` is read as its character, and `\nfoo` as `foo` too. */
export function wordsOf(text: string, side: "text" | "query" = "text"): Word[] {
  const words: Word[] = [];
  for (const { 0: token, 1: code, 2: escaped, 3: unspaced, index: from } of text.matchAll(TOKEN)) {
    if (code !== undefined) continue;
    if (escaped !== undefined) {
      for (const word of wordsOf(JSON.parse(`"${escaped}"`), side)) {
        words.push({ from: from + word.from * ESCAPE_LENGTH, to: from + word.to * ESCAPE_LENGTH, terms: word.terms });
      }
    } else if (unspaced !== undefined) {
      words.push(...pairs(unspaced, from, side));
    } else {
      const followsEscape = text[from - 1] === "\\" && /^[nrt]/.test(token);
      const terms = followsEscape ? [...termsOfWord(token.slice(1)), ...termsOfWord(token)] : termsOfWord(token);
      if (terms.length > 0) words.push({ from, to: from + token.length, terms });
    }
  }
  return words;
}

export function distinctTerms(words: readonly Word[]): Set<string> {
  const distinct = new Set<string>();
  for (const { terms } of words) for (const term of terms) distinct.add(term);
  return distinct;
}
