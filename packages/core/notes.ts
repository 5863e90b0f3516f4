import type { Event, EventOf } from "../protocol/events.ts";
import { MAIN, messageId } from "../protocol/ids.ts";
import type { Item, NoteKind } from "../protocol/items.ts";
import type { Json } from "../protocol/json.ts";
import { type DecisionContext, eventAt, leavingRound, serves } from "./decision-context.ts";
import { fenced, neutralise, tagged } from "./fence.ts";
import { answeredIn } from "./pairing.ts";
import { engineTextTokens } from "./pressure.ts";
import { oneLine, sliceText } from "./slice.ts";
import { liveRequest, liveSlots, type Memory, type Slot, type Window, windowOf } from "./state.ts";
import type { Texts } from "./texts.ts";
import { lengthWithin } from "./tokens.ts";

const FINISHED_SHOWN = 3;
/** The newest result is shown whole, unless it takes more than this share of the budget. The others are cut. */
const RESULT_SHARE = 1 / 4;
const RESULT_LENGTH = 600;
const TAGS: Record<NoteKind, string> = { header: "header", record: "state", context: "context", late: "late-result" };

function note(window: Window, kind: NoteKind, lines: readonly string[], attached: boolean): EventOf<"noted"> {
  const text = tagged(TAGS[kind], neutralise(lines.join("\n")));
  return { type: "noted", window: window.id, kind, text, tokens: engineTextTokens(text), attached };
}

export const valueText = (value: Json): string => (typeof value === "string" ? value : JSON.stringify(value));

/** A titled list of memory's entries. Further lines of a value are indented, so that none reads as an entry. */
export function memoryLines(texts: Texts, title: string, memory: Memory, slots = liveSlots(memory)): string[] {
  const entries = slots.map(({ key, value }) => {
    const name = memory.locked.includes(key) ? `${key} ${texts.locked}` : key;
    return `- ${name}: ${value === null ? texts.deleted : valueText(value)}`.replaceAll("\n", "\n  ");
  });
  return entries.length > 0 ? [title, ...entries] : [];
}

export const goalLines = (texts: Texts, { goal }: Window): string[] => (goal ? [texts.goal(goal)] : []);

/** The line that counts what a list leaves out, if it leaves any. */
export const moreLines = (texts: Texts, leftOut: number): string[] => (leftOut > 0 ? [texts.more(leftOut)] : []);

/** A new header, unless the window's own is up to date or there is nothing to tell. */
export function freshHeader(ctx: DecisionContext, window: Window): EventOf<"noted">[] {
  const { texts } = ctx.settings;
  const [current] = window.items;
  const details = [
    ...goalLines(texts, window),
    ...memoryLines(texts, texts.windowMemory, window),
    ...memoryLines(texts, texts.sharedMemory, ctx.state.shared),
  ];
  const header = note(window, "header", [texts.window(window.id), ...details], false);
  if (current?.kind === "header") return eventAt(ctx, current.id, "noted").text === header.text ? [] : [header];
  return window.id !== MAIN || details.length > 0 || serves(ctx, "window_enter") ? [header] : [];
}

/**
 * Whether a note may join the view's last message, which it may only if that message was never sent.
 * `maybeSent` is how far the log may have been sent already.
 */
function canAttach(ctx: DecisionContext, window: Window, maybeSent = ctx.state.seq): boolean {
  const sentThrough = Math.min(maybeSent, (window.recordDueSince ?? Number.POSITIVE_INFINITY) - 1);
  const last = window.items.at(-1);
  if (!last || window.rewrittenAt > sentThrough) return true;
  if (last.kind !== "round") return last.id > sentThrough;
  // The round that left a window has not been sent since.
  const results = last.results.map(({ id }) => id);
  const left = last.id < ctx.state.visit.seq && results.some((id) => isSwitch(eventAt(ctx, id, "message")));
  return left || Math.max(last.id, ...results) > sentThrough;
}

const isSwitch = ({ outcome }: EventOf<"message">): boolean =>
  !outcome?.code && (outcome?.tool === "window_enter" || outcome?.tool === "window_complete");

export interface StepText {
  /** Facts for this step, such as the time. They are appended to the view, so they cause no rewrite. */
  readonly context?: string;
  /** The same for an order. It gets a user message of its own, since in a tool's result it would read as an injection. */
  readonly instruction?: string;
}

/** A round that the host never sees, since the engine answered all its calls. It does not end a step. */
export const isEngineRound = (ctx: DecisionContext, item: Item): boolean =>
  item.kind === "round" &&
  item.results.length > 0 &&
  item.results.every(({ id }) => eventAt(ctx, id, "message").origin === "engine");

/** The text for this step, unless the view has it already. */
export function contextNote(ctx: DecisionContext, { context, instruction }: StepText, sentThrough: number): Event[] {
  if (!context && !instruction) return [];
  const window = windowOf(ctx.state);
  const lines = [context, instruction].flatMap((text) => text || []);
  const noted = note(window, "context", lines, !instruction && canAttach(ctx, window, sentThrough));
  const last = window.items.findLast((item) => item.kind !== "record" && !isEngineRound(ctx, item));
  return last?.kind === "context" && eventAt(ctx, last.id, "noted").text === noted.text ? [] : [noted];
}

/** Shows a result that came after its call was closed. */
export function lateNotes(ctx: DecisionContext, id: number): Event[] {
  const { state, settings } = ctx;
  const window = windowOf(state, eventAt(ctx, id, "message").window);
  return ctx.content(id).results.map(({ callId, text }) => {
    const shown = sliceText(text, 0, lengthWithin(text, settings.budget / 16));
    const clipped = shown.length < text.length ? [settings.texts.clipped(messageId(id))] : [];
    return note(window, "late", [settings.texts.lateResult(messageId(id), callId), fenced(shown), ...clipped], false);
  });
}

/** The state record, if one is due. */
export function stateRecord(ctx: DecisionContext, window: Window): EventOf<"noted">[] {
  if (window.recordDueSince === undefined) return [];
  const { state } = ctx;
  const { texts } = ctx.settings;
  const header = window.items[0]?.kind === "header" ? window.items[0].id : 0;
  const isNews = ({ seq, writtenFrom }: Slot): boolean =>
    seq > Math.max(window.toldThrough, header) && !(writtenFrom === window.id && seq > window.rewrittenAt);
  // A checkpoint renews the header, which then stands before writes that are older than it.
  const slots = [...window.slots, ...state.shared.slots];
  const isInHeader = ({ seq }: Slot): boolean => seq < header;
  const vouchesForHeader =
    window.checkpoint && slots.some(isInHeader) && slots.every((slot) => isInHeader(slot) || isNews(slot));
  const lines = [
    texts.activeWindow(window.id, window.revision),
    ...goalLines(texts, window),
    ...(state.visit.handoff ? [texts.handoff(state.visit.handoff)] : []),
    ...memoryLines(texts, texts.windowMemoryChanged, window, window.slots.filter(isNews)),
    ...memoryLines(texts, texts.sharedMemoryChanged, state.shared, state.shared.slots.filter(isNews)),
    ...(vouchesForHeader ? [texts.memoryIsCurrent] : []),
    ...finishedLines(ctx, window),
    ...unseenLines(ctx, window),
    ...requestLines(ctx, window),
  ];
  return [note(window, "record", lines, canAttach(ctx, window))];
}

/** Says what is open. An earlier request may have lost its answer from this view, and would then look current. */
function requestLines(ctx: DecisionContext, window: Window): string[] {
  const { answeredThrough, words } = ctx.state;
  const { texts } = ctx.settings;
  const request = liveRequest(ctx.state, window)?.id;
  if (!request) return [];
  if (request <= answeredThrough) return [texts.requestAnswered(messageId(request))];
  const looksOpen = (item: Item): boolean =>
    item.kind === "quotes"
      ? item.quotes.some(({ id, label }) => label === "open" && id <= answeredThrough)
      : item.kind === "said" && item.id <= answeredThrough && eventAt(ctx, item.id, "message").role === "user";
  const firstOpen = Math.min(request, words.find(({ id }) => id > answeredThrough)?.id ?? request);
  const earlier = window.items.some(looksOpen) ? [texts.earlierAnswered(messageId(firstOpen))] : [];
  const newest = words.at(-1)?.id ?? 0;
  const later = newest > request ? [texts.addedSince(messageId(newest))] : [];
  return [...earlier, texts.requestOpen(messageId(request)), ...later];
}

function finishedLines({ state, settings: { texts, budget } }: DecisionContext, window: Window): string[] {
  const { finished } = state;
  const firstUntold = finished.findIndex(({ seq }) => seq > window.toldThrough);
  if (firstUntold < 0) return [];
  const shown = finished.slice(Math.max(firstUntold, finished.length - FINISHED_SHOWN)).map(({ id }, at, all) => {
    const result = windowOf(state, id).completed?.result ?? "";
    const isWhole = at === all.length - 1 && lengthWithin(result, budget * RESULT_SHARE) === result.length;
    return `- ${id}: ${isWhole ? result.replaceAll("\n", "\n  ") : oneLine(result, RESULT_LENGTH)}`;
  });
  return [texts.finishedWindows, ...shown, ...moreLines(texts, finished.length - firstUntold - shown.length)];
}

function unseenLines(ctx: DecisionContext, window: Window): string[] {
  const round = leavingRound(ctx.state, window);
  if (round?.kind !== "round") return [];
  const answered = answeredIn(ctx, round);
  const unseen = round.results.flatMap(({ id }, at) => {
    const result = eventAt(ctx, id, "message");
    if (isSwitch(result)) return [];
    const names = (answered[at] ?? []).flatMap((call) => call?.name ?? []);
    if (result.outcome?.code) names.push(result.outcome.code);
    return [`${messageId(id)} (${names.join(", ")})`];
  });
  const left = eventAt(ctx, round.id, "message").window;
  return unseen.length > 0 ? [ctx.settings.texts.unseenResults(left, unseen)] : [];
}
