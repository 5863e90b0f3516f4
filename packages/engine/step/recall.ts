import * as Effect from "effect/Effect";
import { type Caller, type Decision, refuse } from "../../core/commands/decision.ts";
import { callLabel, listHits, originalText, readPage, transcriptOf } from "../../core/commands/reads.ts";
import { eventAt, toolsToOffer } from "../../core/decision-context.ts";
import { isDropped, unsearchable } from "../../core/dropped.ts";
import { hasRoomForFiles } from "../../core/folds/files.ts";
import { attachmentsAgain } from "../../core/folds/quotes.ts";
import { justReadBack } from "../../core/folds/read-back.ts";
import { requiredFor } from "../../core/folds/situation.ts";
import { isRound } from "../../core/items.ts";
import { type Answered, answeredAmong, type Original } from "../../core/pairing.ts";
import { findWindow, windowOf } from "../../core/state.ts";
import { unknownWindow } from "../../core/windows/commands.ts";
import type { Arguments } from "../../protocol/commands.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import { foldId, kindOfId, messageId, seqOf } from "../../protocol/ids.ts";
import type { Span } from "../../protocol/items.ts";
import type { Transaction } from "../log/transaction.ts";

export const SEARCH_HITS = 8;
/** More hits are fetched than shown, since those that are in view already are dropped. */
const HITS_CONSIDERED = 24;
const LONGEST_RANGE = 2000;
const READ_TOOLS: readonly string[] = toolsToOffer("recall", true);

/** The id by which the model knows a stored message. A new version has that of the message which it replaces. */
function idOf(tx: Transaction, seq: number): number {
  const event = tx.find(seq);
  return (event?.type === "message" && event.replaces) || seq;
}

/** Loads the message, the fold's messages or the range of messages that `id` names. Gives their ids, or a refusal. */
export const loadOriginals = Effect.fnUntraced(function* (
  tx: Transaction,
  id: string,
): Effect.fn.Return<readonly number[] | Decision, StoreFailure> {
  const { texts } = tx.settings;
  const unknown = refuse("unknown_id", texts.unknownId(id));
  const [first = 0, last] = id.split(/[-–]/, 2).map((end) => seqOf(end) ?? 0);
  if (last !== undefined) {
    if (first === 0 || last - first >= LONGEST_RANGE) return unknown;
    const seqs = Array.from({ length: last - first + 1 }, (_, at) => first + at);
    yield* tx.load(seqs);
    const messages = seqs.filter((seq) => tx.find(seq)?.type === "message");
    return messages.length > 0 ? messages : unknown;
  }

  yield* tx.load([first]);
  const event = tx.find(first);
  if (event?.type !== "message" && event?.type !== "folded") return unknown;
  if ((kindOfId(id) ?? event.type) !== event.type) {
    return refuse("unknown_id", texts.otherKindOfId(id, (event.type === "folded" ? foldId : messageId)(first)));
  }
  if (event.type === "message") return [first];
  yield* tx.load(event.messages);
  return event.messages;
});

const originalAt = (tx: Transaction, id: number): Original => ({
  id,
  content: tx.content(id),
  tool: eventAt(tx, id, "message").outcome?.tool,
});

/** The messages of a result's round, from the reply to that result. */
const roundThrough = Effect.fnUntraced(function* (tx: Transaction, last: Original) {
  const round = [last];
  for (let seq = last.id - 1; seq > Math.max(0, last.id - LONGEST_RANGE); seq--) {
    yield* tx.load([seq]);
    if (tx.find(seq)?.type !== "message" || idOf(tx, seq) !== seq || isDropped(tx.state, seq)) continue;
    round.unshift(originalAt(tx, seq));
    if (round[0]?.content.role === "assistant") break;
  }
  return round;
});

/** A page, with the attachments of the message that it opens. */
function withAttachments(tx: Transaction, page: Decision, { id, content }: Original, answered: Answered): Decision {
  const again = attachmentsAgain(tx, id);
  if (content.role === "user" ? again.length === 0 : !content.files) return page;
  const window = windowOf(tx.state);
  const required = requiredFor(tx, window);
  const staying = [...window.items.filter((item) => required.has(item.id)), ...justReadBack(window)];
  if (!hasRoomForFiles(tx, staying, id)) return { ...page, text: `${page.text}\n${tx.settings.texts.filesLeftOut}` };
  tx.emit(...again);
  if (content.role === "user") return page;
  const filesFrom = content.results.map((result, at) => callLabel(result, answered[at]));
  return { ...page, filesOf: id, ...(filesFrom.length > 1 && { filesFrom }) };
}

/**
 * `fold_read`. The first page of one message brings its attachments back in the role that they had, since not every
 * format allows them in any other: a user's as a user message, and the rest in the result.
 */
export const readBack = Effect.fnUntraced(function* (tx: Transaction, { id, cursor = 0 }: Arguments<"fold_read">) {
  const { texts } = tx.settings;
  const seqs = new Set<number>();
  const sources: Span[] = [];
  for (const one of id
    .trim()
    .replace(/\s*([-–])\s*/g, "$1")
    .split(/[\s,]+/)) {
    const originals = yield* loadOriginals(tx, one);
    if ("events" in originals) return originals;
    const readable = originals.filter((seq) => !isDropped(tx.state, seq) && idOf(tx, seq) === seq);
    if (readable.length === 0) return refuse("unknown_id", texts.unknownId(one));
    for (const seq of readable) seqs.add(seq);
    sources.push({ first: readable[0] ?? 0, last: readable.at(-1) ?? 0 });
  }
  const messages = [...seqs].map((seq) => originalAt(tx, seq));
  const single = messages.length === 1 && messages[0]?.id === seqOf(id) ? messages[0] : undefined;
  // Several results are told apart by their calls, which the page then quotes.
  const round = single && single.content.results.length > 1 ? yield* roundThrough(tx, single) : [];
  if (round[0]) sources.push({ first: round[0].id, last: round[0].id });
  const answered = answeredAmong(round).at(-1) ?? [];
  const text = single ? originalText(texts, single.content, answered) : transcriptOf(texts, messages);
  const page = { ...readPage(tx, id.trim(), text, cursor), sources };
  tx.emit(...page.events);
  return single && cursor === 0 ? withAttachments(tx, page, single, answered) : page;
});

/**
 * `history_search`. Messages in view are listed only if nothing hidden matches. The model's own searches and reads
 * never are, unless it said something beside them.
 */
export const searchHistory = Effect.fnUntraced(function* (
  tx: Transaction,
  { query, windowId: window }: Arguments<"history_search">,
  caller: Caller,
) {
  if (window !== undefined && !findWindow(tx.state, window)) return unknownWindow(tx, window);
  const { store, log } = tx.base;
  const [except, withoutReasoning] = [unsearchable(tx.state), tx.state.isResent];
  const unsaved = tx.entries.filter(({ seq }) => seq !== caller.round?.id);
  const all = yield* store.search(log, query, { window, limit: HITS_CONSIDERED, unsaved, except, withoutReasoning });
  yield* tx.load(all.map(({ seq }) => seq));
  // A hit may be another writer's, and newer than this transaction, which will then fail to commit and run again.
  const hits = all.filter(({ seq }) => tx.find(seq)?.type === "message");

  const isLookUp = (seq: number): boolean => {
    const { text, calls } = tx.content(seq);
    return text.trim() === "" && calls.length > 0 && calls.every(({ name }) => READ_TOOLS.includes(name));
  };
  const inView = new Set(
    windowOf(tx.state)
      .items.flatMap((item) => [item, ...(isRound(item) ? item.results.filter(({ cuts }) => !cuts) : [])])
      .map(({ id }) => id),
  );
  const found = hits.filter(({ seq }) => !isLookUp(seq)).map((hit) => ({ ...hit, seq: idOf(tx, hit.seq) }));
  const hidden = found.filter(({ seq }) => !inView.has(seq));
  return listHits(tx, (hidden.length > 0 ? hidden : found).slice(0, SEARCH_HITS));
});
