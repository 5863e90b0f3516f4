/** Whether a log can go on after a removal and show nothing of what was removed. If not, the history gets a branch. */
import * as Effect from "effect/Effect";
import { serves } from "../../core/decision-context.ts";
import { memoised } from "../../core/memoised.ts";
import { countTokens } from "../../core/tokens.ts";
import type { Content, ToolResult } from "../../protocol/content.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import type { HeldMessage } from "../../protocol/events.ts";
import { withoutInlineReasoning } from "../../providers/stream/reply.ts";
import type { Transaction } from "../log/transaction.ts";
import { echoes, ownRounds, type Resent, remembered, removedSetup, textOf, writtenSince } from "./echoes.ts";
import { type HostMessage, isReply } from "./host-message.ts";
import { agedBefore, lastRequestFrom, type Removal, startOf } from "./removals.ts";

/** Placeholders may name their call, so one can be this many times as long as another. */
const PLACEHOLDER_SPREAD = 1.5;

/** A message as the log has it, and as the host has now sent it. */
interface Versions {
  readonly id: number;
  readonly at: number;
  readonly old: Content;
  readonly now: Content;
}

const unspaced = (text: string): string => withoutInlineReasoning(text).replaceAll(/\s+/g, "");

/** Whether a reply has lost its calls, all of them the host's, and nothing else. */
const isPruned = Effect.fnUntraced(function* (tx: Transaction, reply: HeldMessage, { old, now }: Versions) {
  if (old.calls.some(({ name }) => serves(tx, name))) return false;
  if (old.text.trim() === withoutInlineReasoning(now.text).trim()) return true;
  // The host's copy starts with what the model said in the engine's own rounds.
  const rounds = (yield* ownRounds(tx, [reply], 0)).filter(({ id, event }) => id < reply.id && isReply(event));
  const said = rounds.map(({ id }) => unspaced(tx.content(id).text)).join("");
  return said !== "" && said + unspaced(old.text) === unspaced(now.text);
});

/** Whether the new version of a result, or of a user's message, can take the old one's place. */
const fitsInPlace = ({ old, now }: Versions): boolean =>
  (old.text.trim() !== "" || now.text.trim() === "") &&
  old.transient === now.transient &&
  old.results.length === now.results.length &&
  old.results.every(({ callId, running }, at) => callId === now.results[at]?.callId && !running);

const resultTexts = new WeakMap<HostMessage, string[]>();

const resultsOf = ({ format }: Transaction, sent: HostMessage): string[] =>
  memoised(resultTexts, sent, () => format.read(sent.items).results.map(({ text }) => text));

/** Whether the host has only cut the message short, or put its usual placeholder in place of a result. */
function isCutShort(tx: Transaction, request: Resent, { at, old, now }: Versions): boolean {
  const isShortened = (was: string, is: string): boolean => was.includes(is.trim()) || is.length <= was.length / 2;
  const isCleared = ({ text }: ToolResult, nth: number): boolean =>
    isShortened(old.results[nth]?.text ?? "", text) ||
    request.history.slice(0, at).some((sent) => resultsOf(tx, sent).includes(text));
  return old.text.includes(now.text.trim()) && now.results.every(isCleared);
}

/** Whether a result was cleared for its age: each one before it has been cleared too, or is as short as if it had. */
function hasAged(tx: Transaction, request: Resent, held: readonly HeldMessage[], removal: Removal, one: Versions) {
  const { id, at, old, now } = one;
  if (id > lastRequestFrom(held) || old.text !== now.text) return false;
  const longest = Math.max(...now.results.map(({ text }) => text.length)) * PLACEHOLDER_SPREAD;
  const isCleared = ({ id }: HeldMessage, before: number): boolean =>
    tx.state.replacedBy?.[id] !== undefined ||
    removal.changed.includes(before) ||
    resultsOf(tx, request.history[before] as HostMessage).every(({ length }) => length <= longest);
  return removal.kept.slice(0, at).every(isCleared);
}

/** Texts that the host has removed, the first event that may repeat them, and the messages that leave with them. */
interface Loss {
  readonly since: number;
  readonly gone: () => Effect.Effect<readonly unknown[], StoreFailure>;
  readonly leaving?: readonly HeldMessage[] | undefined;
}

/** Whether the model has repeated something of these texts in its own words since an event. */
export const isEchoed = Effect.fnUntraced(function* (
  tx: Transaction,
  request: Resent,
  held: readonly HeldMessage[],
  { since, gone, leaving }: Loss,
) {
  // Behind a summary there may be an earlier copy of the message.
  const lasting = since === 0 || tx.state.summary ? remembered(tx.state) : [];
  const written = [...lasting, ...(yield* writtenSince(tx, held, since, leaving))];
  return written.length > 0 && echoes(written, yield* gone(), request);
});

/** Whether the model has repeated something of these messages in its own words. */
export const areEchoed = (
  tx: Transaction,
  request: Resent,
  held: readonly HeldMessage[],
  ids: readonly number[],
  leaving?: readonly HeldMessage[],
) =>
  ids.length === 0
    ? Effect.succeed(false)
    : isEchoed(tx, request, held, {
        since: ids.reduce((a, b) => Math.min(a, b)),
        gone: () => Effect.map(tx.load(ids), () => ids.map((id) => textOf(tx, tx.content(id)))),
        leaving,
      });

/** A word that takes one token is everyday language, where a name or a number takes more. */
const isRare = (word: string): boolean => countTokens(` ${word}`) > 1;

/**
 * Whether the model has repeated something that has left the system prompt or the tools. Another agent's instructions
 * lack many everyday words by chance, so after a handoff only rare ones count.
 */
export function isSetupEchoed(tx: Transaction, request: Resent, held: readonly HeldMessage[]) {
  const hasWritten = held.some(({ rounds }) => rounds) || tx.settings.tools === "all";
  if (!hasWritten) return Effect.succeed(false);
  const { words, isHandoff } = removedSetup(tx, request);
  const gone = isHandoff ? words.filter(isRare) : words;
  return gone.length === 0
    ? Effect.succeed(false)
    : isEchoed(tx, request, held, { since: 0, gone: () => Effect.succeed(gone) });
}

/**
 * Memory and windows are there to outlast old messages, so they keep what the model took from those that have only aged
 * out of the history. They may keep nothing of a message that the host has singled out.
 */
export const canForget = Effect.fnUntraced(function* (
  tx: Transaction,
  request: Resent,
  held: readonly HeldMessage[],
  removal: Removal,
) {
  const { kept, removed, changed } = removal;
  const { visit, summary } = tx.state;
  const digests = new Set(kept.map(({ digest }) => digest));
  const losesSummary = held.some(({ digest }) => digest === summary && !digests.has(digest));
  // A reply that is stored again lands in the active window.
  const changesWindow = removed.some(
    (one) => isReply(one) && one.id > (kept.at(-1)?.id ?? 0) && startOf(one) < visit.seq,
  );
  if (losesSummary || changesWindow) return false;

  yield* tx.load(changed.flatMap((at) => kept[at]?.id ?? []));
  const versions = changed.map((at): Versions => {
    const id = kept[at]?.id ?? 0;
    return { id, at, old: tx.content(id), now: tx.format.read(request.history[at]?.items ?? []) };
  });
  const remembers = tx.settings.tools === "all";
  for (const one of versions) {
    const canReplace = isReply(one.old)
      ? yield* isPruned(tx, kept[one.at] as HeldMessage, one)
      : fitsInPlace(one) && (!remembers || isCutShort(tx, request, one));
    if (!canReplace) return false;
  }

  const aged = remembers ? agedBefore(removal) : 0;
  const singledOut = [
    ...removed.filter(({ id }) => id > aged),
    ...versions.filter((one) =>
      isReply(one.old) ? one.id > aged : !remembers || !hasAged(tx, request, held, removal, one),
    ),
  ];
  const ids = singledOut.map(({ id }) => id);
  return !(yield* areEchoed(tx, request, held, ids, removed));
});
