import { type Call, type Content, fullName, type ToolResult, withMediaNotice } from "../../protocol/content.ts";
import type { Entry, Event } from "../../protocol/events.ts";
import { foldId, messageId, rangeId } from "../../protocol/ids.ts";
import { without } from "../apply-message.ts";
import type { DecisionContext } from "../decision-context.ts";
import { isDropped, isRetracted } from "../dropped.ts";
import { fenced, neutralise } from "../fence.ts";
import { moreLines } from "../notes.ts";
import { type Answered, answeredAmong, type Original } from "../pairing.ts";
import { boundary, oneLine, sliceText } from "../slice.ts";
import { type State, windowOf } from "../state.ts";
import type { Texts } from "../texts.ts";
import { countTokens, lengthWithin } from "../tokens.ts";
import { signature } from "../tools.ts";
import { accept, type Decision, refuse } from "./decision.ts";

const FOLDS_LISTED = 40;
/** In UTF-16 units: how much of a call stands above its result. */
const CALL_LENGTH = 1000;

export interface FoldSummary {
  readonly id: string;
  readonly windowId: string;
  readonly by: "model" | "host" | "engine";
  /** The ids of the messages that it stands for. */
  readonly projectionSource: readonly string[];
  readonly range: string;
  /** What it holds, in a line or two. */
  readonly gist: string;
  readonly sourceTokens: number;
  readonly stubTokens: number;
  /** Whether a checkpoint covers it. */
  readonly compressed: boolean;
}

/** The folds that stand, from a log's `folded` and `unfolded` events. */
export function foldsOf(state: State, entries: readonly Entry[]): FoldSummary[] {
  const undone = new Set(entries.map(({ event }) => (event.type === "unfolded" ? event.fold : 0)));
  return entries.flatMap(({ seq, event }) => {
    if (event.type !== "folded" || undone.has(seq)) return [];
    const { checkpoint } = windowOf(state, event.window);
    const last = event.messages.at(-1) ?? 0;
    return {
      id: foldId(seq),
      windowId: event.window,
      by: event.by,
      projectionSource: event.messages.map(messageId),
      range: rangeId(event.messages[0] ?? 0, last),
      gist: isRetracted(state, seq) || event.messages.some((id) => isDropped(state, id)) ? "" : (event.gist ?? ""),
      sourceTokens: event.sourceTokens,
      stubTokens: event.tokens,
      compressed: checkpoint !== undefined && seq < checkpoint.id && last <= checkpoint.coveredThrough,
    };
  });
}

export function listFolds(texts: Texts, folds: readonly FoldSummary[]): Decision {
  const lines = folds
    .slice(-FOLDS_LISTED)
    .map((fold) =>
      [texts.foldEntry(fold.id, fold.windowId, fold.range, fold.sourceTokens, fold.compressed), fold.gist]
        .filter(Boolean)
        .join("\n  "),
    );
  const rest = moreLines(texts, folds.length - lines.length);
  return accept([...lines, ...rest].join("\n") || texts.noFolds);
}

const markedIfFailed = (texts: Texts, { failed, failure, text }: ToolResult): string =>
  failed ? `${texts.failed}${failure ? ` ${failure}` : ""}\n${text}` : text;

/** The text in media, or a notice for each that has none. Several are numbered, to show where each begins. */
const mediaLines = (texts: Texts, found: readonly string[]): string[] =>
  found.map(
    (text, at) =>
      `${found.length > 1 ? `${texts.mediaPart(at + 1, found.length)}\n` : ""}${withMediaNotice(text, texts.media)}`,
  );

/** A result whose captions stand among its documents, with all of those as its text. */
const withMediaInPlace = (texts: Texts, result: ToolResult): ToolResult =>
  result.inOrder ? { ...result, text: mediaLines(texts, result.inOrder).join("\n"), mediaTexts: [] } : result;

/** Names the call that a result answers. */
export const callLabel = ({ callId }: ToolResult, call: Call | undefined): string =>
  withoutLookAlikes(call ? oneLine(`${fullName(call)} ${call.arguments}`, CALL_LENGTH) : callId);

/** One of a message's several results, with its documents, under the call that it answers. */
function underItsCall(texts: Texts, result: ToolResult, call: Call | undefined): string {
  const said = [markedIfFailed(texts, result), ...mediaLines(texts, result.mediaTexts ?? [])];
  return `${texts.resultOf(callLabel(result, call))}\n${said.filter(Boolean).join("\n")}`;
}

/** All of a message's text, unchanged. With `answered`, a result says if it failed, and each of several names its call. */
export function originalText(texts: Texts, content: Content, answered?: Answered): string {
  const { reasoning, text, calls, results, mediaTokens, mediaTexts = [""] } = content;
  if (content.inOrder) return mediaLines(texts, content.inOrder).join("\n");
  const isLabelled = answered !== undefined && results.length > 1;
  const placed = results.flatMap((result) => ((isLabelled || result.inOrder) && result.mediaTexts) || []);
  const unplaced = without(mediaTexts, placed);
  const resultText = (result: ToolResult, at: number): string => {
    if (isLabelled) return underItsCall(texts, result, answered[at]);
    return answered ? markedIfFailed(texts, result) : result.text;
  };
  return [
    reasoning,
    text,
    ...calls.map((call) => `${fullName(call)} ${call.arguments}`),
    ...results.map((result) => withMediaInPlace(texts, result)).map(resultText),
    ...(mediaTokens > 0 && calls.length === 0
      ? mediaLines(texts, unplaced)
      : unplaced.map((one) => one && withMediaNotice(one, texts.media))),
  ]
    .filter((piece) => piece !== "")
    .join("\n");
}

/** Several messages as one text, each under its id. `quote` may change the text of their results and documents. */
export function transcriptOf(
  texts: Texts,
  messages: readonly Original[],
  quote = (text: string): string => text,
): string {
  const answered = answeredAmong(messages);
  const quotedMedia = ({ mediaTexts, inOrder }: Content | ToolResult) => ({
    mediaTexts: mediaTexts?.map((text) => quote(text)),
    inOrder: inOrder?.map((text) => quote(text)),
  });
  const entries = messages.map(({ id, content }, at) => {
    const results = content.results.map((result) => ({ ...result, text: quote(result.text), ...quotedMedia(result) }));
    const quoted = { ...content, results, ...quotedMedia(content) };
    return `[${messageId(id)} ${content.role}]\n${originalText(texts, quoted, answered[at])}`;
  });
  return entries.join("\n\n");
}

/** A result in which nothing can pass for the engine's tags, or for the heading of another message in a transcript. */
export const withoutLookAlikes = (text: string): string => neutralise(text).replace(/\[(?=#\d+ \w+\])/g, "&#91;");

/** What one read may add to a view. */
const pageTokens = ({ state, settings }: DecisionContext): number =>
  Math.floor(settings.budget / 8 / windowOf(state).scale);

/** One page of an original, exact, from a cursor that counts UTF-16 units. */
export function readPage(ctx: DecisionContext, id: string, original: string, cursor: number): Decision {
  const { texts } = ctx.settings;
  if (cursor > original.length) {
    const problem = texts.cursorPastEnd(original.length);
    return refuse("invalid_arguments", texts.invalidArguments(problem, signature("fold_read")));
  }
  const from = boundary(original, cursor);
  const to = boundary(original, from + Math.max(2, lengthWithin(original.slice(from), pageTokens(ctx))));
  const heading = texts.page(id, to < original.length ? to : undefined);
  const page = sliceText(original, from, to);
  // A page is exact, look-alike tags included. Restating the window puts a true state record after them.
  const events: Event[] = neutralise(page) === page ? [] : [{ type: "window_entered", window: ctx.state.active }];
  return { events, text: `${heading}\n${fenced(page)}` };
}

/** The best hits that fit in a page. */
export function listHits(
  ctx: DecisionContext,
  hits: readonly { seq: number; window: string; passage: string }[],
): Decision {
  let room = pageTokens(ctx);
  const entries = hits
    .map(({ seq, window, passage }) => `${messageId(seq)} (${window})\n${fenced(neutralise(passage))}`)
    .filter((entry, rank) => {
      room -= countTokens(entry);
      return rank === 0 || room >= 0;
    });
  const sources = hits.map(({ seq }) => ({ first: seq, last: seq }));
  return { ...accept(entries.join("\n") || ctx.settings.texts.noHits), sources };
}
