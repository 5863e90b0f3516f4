import * as Effect from "effect/Effect";
import { transcriptOf } from "../../core/commands/reads.ts";
import { fenced } from "../../core/fence.ts";
import { boundary } from "../../core/slice.ts";
import { countTokens, lengthWithin, textTokens } from "../../core/tokens.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { Narration } from "../../protocol/events.ts";
import type { View } from "../../protocol/view.ts";
import { formats } from "../../wire/formats.ts";
import type { Draft } from "../draft.ts";
import { transact } from "../handle.ts";
import { askForNarrative, outputRoom, type SubRun, wordsFor } from "./ask.ts";
import type { Source } from "./source.ts";

type Cursor = Extract<Narration, { status: "reading" }>;

const LARGEST_PAGE = 24_000;
const SMALLEST_PAGE = 256;
const INSTRUCTION_TOKENS = 150;
/** The maintenance model's tokenizer is unknown, and may count this many tokens for each of ours. */
const TOKENIZER_MARGIN = 1.25;
/** Notes are written after each page and read with the next, so they must be small beside it. */
const NOTES_PER_PAGE = 1 / 12;
const LOADED_AT_ONCE = 64;

/** The text that follows the cursor, and where the cursor stands after it: nowhere, at the end. */
const nextPage = Effect.fnUntraced(function* (draft: Draft, source: Source, cursor: Cursor, tokens: number) {
  const unread = source.messages.filter((id) => id >= cursor.id);
  const pieces: string[] = [];
  let room = tokens;
  for (const [at, id] of unread.entries()) {
    if (at % LOADED_AT_ONCE === 0) yield* draft.load(unread.slice(at, at + LOADED_AT_ONCE));
    const from = id === cursor.id ? cursor.offset : 0;
    const rest = transcriptOf(draft.settings.texts, [{ id, content: draft.content(id) }]).slice(from);
    const fits = rest.length <= room * 12 && countTokens(rest) <= room;
    const piece = fits ? rest : rest.slice(0, boundary(rest, lengthWithin(rest, room)));
    pieces.push(piece);
    room -= countTokens(piece) + 1;
    if (piece.length < rest.length) return { text: pieces.join("\n\n"), next: { id, offset: from + piece.length } };
  }
  return { text: pieces.join("\n\n"), next: undefined };
});

/**
 * Has the model read the originals page by page, for a model that takes `contextLimit` tokens. The cursor is saved
 * with the notes after each page, and `save` says whether to go on.
 */
export const narrateInPages = Effect.fnUntraced(function* (
  subRun: SubRun,
  source: Source,
  contextLimit: number,
  save: (narration: Narration) => Effect.Effect<boolean, StoreFailure>,
) {
  const { handle, maintainer } = subRun;
  const { texts } = handle.settings;
  const format = formats[maintainer.model.format];
  const fixed = maintainer.narrativeTokens + INSTRUCTION_TOKENS;
  const input = Math.max(contextLimit - outputRoom(maintainer), contextLimit / 2);
  const margin = Math.max(TOKENIZER_MARGIN, source.window.scale);
  const pageTokens = Math.max(SMALLEST_PAGE, Math.min(LARGEST_PAGE, input / margin - fixed));
  const { narration } = source.window;
  let cursor: Cursor =
    narration?.status === "reading" ? narration : { status: "reading", id: 0, offset: 0, notes: source.earlier };

  for (;;) {
    const { text, next } = yield* transact(handle, (draft) => nextPage(draft, source, cursor, pageTokens));
    const size = Math.min(maintainer.narrativeTokens, next ? pageTokens * NOTES_PER_PAGE : Number.POSITIVE_INFINITY);
    const earlier = cursor.notes ? [texts.earlierSummary, cursor.notes] : [];
    const prompt = [...earlier, fenced(text), texts.narratePage(wordsFor(size))].join("\n");
    const view: View = {
      ...source.view,
      system: [],
      prompt: "",
      hostTools: [],
      engineTools: [],
      parts: [{ kind: "context", id: 0, text: prompt }],
    };
    const request = { body: format.request(view, format.dialects[0] ?? ""), input: textTokens(prompt) };
    // Only the last page's narrative is shown to the agent, so only it must be in the user's language.
    const notes = yield* askForNarrative(subRun, request, { source: prompt, userText: next ? "" : source.userText });
    if (!next) return notes;
    cursor = { status: "reading", ...next, notes };
    if (!(yield* save(cursor))) return notes;
  }
});
