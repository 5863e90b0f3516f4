/** A model may repeat a text in words of its own: in a narrative, a query or its memory. Only the words can show that. */
import { dequal } from "dequal/lite";
import * as Effect from "effect/Effect";
import { originalText } from "../../core/commands/reads.ts";
import { currentSystem, currentTools, type DecisionContext, serves } from "../../core/decision-context.ts";
import { isWithin } from "../../core/dropped.ts";
import { liveSlots, type State } from "../../core/state.ts";
import type { Call, Content } from "../../protocol/content.ts";
import type { HeldMessage } from "../../protocol/events.ts";
import { isObject } from "../../protocol/json.ts";
import type { Transaction } from "../log/transaction.ts";
import { argumentsOf, type HostMessage } from "./host-message.ts";
import type { HostSetup } from "./keys.ts";

/** All that a request holds. */
export interface Resent {
  readonly setup: HostSetup;
  readonly history: readonly HostMessage[];
}

const WORD = /[\p{L}\p{M}\p{N}_-]{3,}/gu;
const FEW_WORDS = 8;
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;

function textIn(value: unknown): string {
  if (Array.isArray(value)) return value.map(textIn).join("\n");
  return isObject(value) ? textIn(Object.values(value)) : String(value ?? "").toLowerCase();
}

function wordsIn(value: unknown): string[] {
  const split = (run: string): string[] =>
    [...new Intl.Segmenter("und", { granularity: "word" }).segment(run)]
      .map(({ segment }) => segment)
      .filter(({ length }) => length > 1);
  return (textIn(value).match(WORD) ?? []).flatMap((run) => (UNSPACED.test(run) ? split(run) : run));
}

/** Whether `written` has a word of `gone` that is nowhere in the request. Both are JSON. */
export function echoes(written: readonly unknown[], gone: readonly unknown[], { setup, history }: Resent): boolean {
  if (written.length === 0 || gone.length === 0) return false;
  const told = new Set(wordsIn(written));
  let suspects = [...new Set(wordsIn(gone))].filter((word) => told.has(word));
  for (const part of [setup, ...history.map(({ items }) => items)]) {
    if (suspects.length === 0) break;
    const text = textIn(part);
    suspects = suspects.filter((word) => !text.includes(word));
  }
  return suspects.length > 0;
}

/** A message's own words, without the labels that a reader gets around its documents. */
export const textOf = ({ settings }: DecisionContext, content: Content): string =>
  originalText(settings.texts, {
    ...content,
    inOrder: undefined,
    results: content.results.map((result) => ({ ...result, inOrder: undefined })),
    mediaTexts: [content.searchedTexts?.join("\n") ?? ""],
  });

/** The words that have left those items of a list which have changed, and how many these had. */
function wordsLost(old: readonly object[], now: readonly object[]): { lost: string[]; of: number } {
  const had = new Set(wordsIn(old.filter((item, at) => !dequal(item, now[at]))));
  const has = new Set(wordsIn(now.filter((item, at) => !dequal(item, old[at]))));
  return { lost: [...had].filter((word) => !has.has(word)), of: had.size };
}

/** The words that have left the system prompt or the tools. `isHandoff` if the prompt has lost most of its own. */
export function removedSetup(ctx: DecisionContext, { setup }: Resent): { words: string[]; isHandoff: boolean } {
  const { lost, of } = wordsLost(currentSystem(ctx), setup.system);
  const words = [...lost, ...wordsLost(currentTools(ctx), setup.tools).lost];
  return { words, isHandoff: lost.length > Math.max(FEW_WORDS, of / 2) };
}

/** The messages of the engine's own rounds that follow the event `since`. */
export const ownRounds = Effect.fnUntraced(function* (tx: Transaction, held: readonly HeldMessage[], since: number) {
  const seqs = held
    .flatMap(({ rounds }) => (rounds && rounds.last > since ? [rounds] : []))
    .flatMap(({ first, last }) => Array.from({ length: last - first + 1 }, (_, at) => first + at));
  yield* tx.load(seqs);
  return seqs.flatMap((id) => {
    const event = tx.find(id);
    return event?.type === "message" ? [{ id, event }] : [];
  });
});

/** A call's arguments, less those that the engine gave the model, such as the ids of messages before the reply `seq`. */
function ownWords(call: Call, seq: number): unknown {
  const written = { ...(argumentsOf(call) ?? { call: call.arguments }), expectedWindowId: "", scope: "" };
  if (call.name !== "fold_read") return written;
  return textIn(written).replaceAll(/(?:#|\bf)(\d+)\b-?/g, (id, digits) => (Number(digits) < seq ? " " : id));
}

/**
 * What the model has written in the engine's own rounds since an event, and the host may never have got. Of the
 * rounds that are `leaving` only the calls count, since what they did outlasts them.
 */
export const writtenSince = Effect.fnUntraced(function* (
  tx: Transaction,
  held: readonly HeldMessage[],
  since: number,
  leaving: readonly HeldMessage[] = [],
) {
  const delivered = new Set(held.map(({ id }) => id));
  const gone = leaving.flatMap(({ rounds }) => rounds ?? []);
  return (yield* ownRounds(tx, held, since)).flatMap(({ id, event }): unknown[] => {
    if (event.role !== "assistant") return [];
    const { text, calls, reasoning } = tx.format.read(event.raw);
    const written = calls.filter(({ name }) => serves(tx, name)).map((call) => ownWords(call, id));
    return delivered.has(id) || isWithin(gone, id) ? written : [...written, reasoning, text];
  });
});

/** What the model has written in memory and about its windows, which outlasts the rounds that wrote it. */
export const remembered = ({ shared, windows, visit }: State): unknown[] =>
  [
    ...[shared, ...windows].flatMap(liveSlots).map(({ key, value }) => [key, value]),
    ...windows.flatMap(({ goal, completed }) => [goal, completed?.result]),
    visit.handoff,
  ].filter(Boolean);
