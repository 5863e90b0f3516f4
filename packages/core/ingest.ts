import type { Cited, Content, ToolResult } from "../protocol/content.ts";
import type { EventOf } from "../protocol/events.ts";
import { given } from "../protocol/given.ts";
import type { JsonObject } from "../protocol/json.ts";
import { LIMITS } from "../protocol/limits.ts";
import { without } from "./apply-message.ts";
import { type DecisionContext, eventAt } from "./decision-context.ts";
import { repeatsIn } from "./folds/repeats.ts";
import { loadsSkill } from "./instructions.ts";
import { isRound } from "./items.ts";
import { answeredNext, pairer } from "./pairing.ts";
import { shape, usualPreview } from "./shape.ts";
import { type State, unansweredCalls, windowOf } from "./state.ts";
import { messageTokens } from "./tokens.ts";

type MessageEvent = EventOf<"message">;

export interface Message {
  readonly raw: readonly JsonObject[];
  readonly content: Content;
  readonly pinned?: boolean;
  readonly failed?: boolean;
  /** For a reply: its reasoning was written for another view. */
  readonly voided?: boolean;
  readonly cites?: readonly Cited[] | undefined;
}

const base = (window: string, { raw, content, pinned, failed, cites }: Message): MessageEvent => ({
  type: "message",
  window,
  origin: "host",
  role: content.role,
  raw,
  tokens: messageTokens(content),
  ...(pinned && { pinned }),
  ...(failed && { failed }),
  ...(cites && { cites }),
  ...(content.mediaTokens > 0 && content.role !== "assistant" && { media: true }),
});

/** System messages that come before all others are the prompt. A later one stays in its place, unless it repeats that. */
export function systemEvent(ctx: DecisionContext, message: Message, scoped: boolean): MessageEvent {
  const { state } = ctx;
  const event = base(state.active, message);
  const json = JSON.stringify(message.raw);
  if (state.system.ids.some((id) => JSON.stringify(eventAt(ctx, id, "message", "system_set").raw) === json)) {
    return { ...event, place: "log" };
  }
  const isFirst = !state.tools && !state.round && state.words.length === 0 && windowOf(state).items.length === 0;
  return isFirst && !scoped ? { ...event, place: "prompt" } : { ...event, ...(scoped && { scoped }) };
}

/** The fields of an event that holds text in the user's role. */
function userTextFields(ctx: DecisionContext, scoped: boolean): Pick<MessageEvent, "scoped" | "skill"> {
  const { round } = ctx.state;
  const skill = round !== undefined && ctx.content(round.id).calls.some(loadsSkill);
  return { ...(scoped && { scoped }), ...(skill && { skill }) };
}

export const userEvent = (ctx: DecisionContext, message: Message, scoped: boolean): MessageEvent => ({
  ...base(ctx.state.active, message),
  ...userTextFields(ctx, scoped),
});

export function replyEvent(window: string, message: Message): MessageEvent {
  const calls = message.content.calls.map((call) => call.id);
  return {
    ...base(window, message),
    ...(calls.length > 0 && { calls }),
    ...(message.voided && { voided: true }),
    ...(message.content.paused && { paused: true }),
  };
}

const covers = (ids: readonly string[], answers: readonly string[]): boolean =>
  without(ids, answers).length === ids.length - answers.length;

/** Tells first results from the later ones of running calls, and gives the calls that then run, if any did or do. */
function pairing(state: State, results: readonly ToolResult[]): { answers: string[]; running?: string[] } {
  const ids = results.map(({ callId }) => callId);
  const earlier = state.running ?? [];
  const going = results.flatMap(({ callId, running }) => (running ? [callId] : []));
  if (earlier.length + going.length === 0) return { answers: ids };
  const open = new Set(unansweredCalls(state));
  return {
    answers: ids.filter((id) => open.has(id) || !earlier.includes(id)),
    running: [...without(earlier, ids), ...going].slice(-LIMITS.calls),
  };
}

/** Undefined if the message answers a call that is neither open, running nor recently interrupted. */
export function resultEvent(ctx: DecisionContext, message: Message, scoped: boolean): MessageEvent | undefined {
  const { state, settings } = ctx;
  const { content } = message;
  const { answers, ...change } = pairing(state, content.results);
  const window = windowOf(state, answers.length > 0 ? state.round?.window : state.active);
  const aside = content.text.trim() !== "" && { aside: true, ...userTextFields(ctx, scoped) };
  const event = { ...base(window.id, message), answers, ...change, ...aside };
  if (!covers(unansweredCalls(state), answers)) {
    return covers(state.interrupted, answers) ? { ...event, place: "log" } : undefined;
  }
  // Results of running calls join the newest round, which may have left the view.
  const hasNoRound = answers.length === 0 && window.items.findLast(isRound)?.id !== state.round?.id;
  if (hasNoRound) return { ...event, place: "log" };
  if (settings.tools !== "all" && !state.managed) return event;
  const calls = state.round ? answeredNext(ctx, window, state.round.id, content) : [];
  const repeats = repeatsIn(window, calls);
  const incoming = { id: state.seq + 1, content, tokens: event.tokens, repeats, isPinned: message.pinned === true };
  const { tokens, cuts } = shape(ctx, incoming, calls, usualPreview(ctx, window));
  return { ...event, ...(repeats.length > 0 && { repeats }), ...(cuts && { shown: { tokens, cuts } }) };
}

/** A new version of the message `id`. A result needs its `reply`, which made the calls. */
export function replacementEvent(ctx: DecisionContext, id: number, message: Message, reply?: number): MessageEvent {
  const { window, origin, outcome, answers, aside, scoped, skill } = eventAt(ctx, id, "message");
  const kept = { origin, ...given({ outcome, answers, aside, scoped, skill }) };
  const event: MessageEvent = { ...base(window, message), ...kept, place: "log", replaces: id };
  if (reply === undefined || reply === id || !ctx.state.managed) return event;
  const incoming = { id, content: message.content, tokens: event.tokens, isPinned: ctx.state.pins.includes(id) };
  const preview = usualPreview(ctx, windowOf(ctx.state, window));
  const { tokens, cuts } = shape(ctx, incoming, pairer(ctx.content(reply).calls)(message.content.results), preview);
  return { ...event, ...(cuts && { shown: { tokens, cuts } }) };
}

/** The engine's own answer to a call in the newest round. */
export const answerEvent = (window: string, message: Message, outcome: MessageEvent["outcome"]): MessageEvent => ({
  ...base(window, message),
  origin: "engine",
  answers: message.content.results.map((result) => result.callId),
  outcome,
});
