import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { type Decision, refuse } from "../../core/commands/decision.ts";
import { windowMismatch } from "../../core/commands/guards.ts";
import { parseCall, parseGuard } from "../../core/commands/parse.ts";
import { eventAt, serves } from "../../core/decision-context.ts";
import { neutralise } from "../../core/fence.ts";
import { answerEvent } from "../../core/ingest.ts";
import { isRound } from "../../core/items.ts";
import { answeredIn, pairer, sharesIds } from "../../core/pairing.ts";
import { type RoundRef, windowOf } from "../../core/state.ts";
import type { Call } from "../../protocol/content.ts";
import { type JsonObject, mapStrings } from "../../protocol/json.ts";
import type { CallResult } from "../../protocol/refusals.ts";
import type { FileLabel } from "../../providers/format.ts";
import { expectedRevision, type LastRequest, revisionIn } from "../handle.ts";
import type { Transaction } from "../log/transaction.ts";
import { execute } from "./execute.ts";

export const hostsFirst = (tx: Transaction, calls: readonly Call[]): Call[] =>
  calls.toSorted((a, b) => Number(serves(tx, a.name)) - Number(serves(tx, b.name)));

/** The calls of the newest round that have no result yet. */
export function openCalls(tx: Transaction): Call[] {
  const { round } = tx.state;
  if (!round || round.unanswered.length === 0) return [];
  const { calls } = tx.content(round.id);
  const item = sharesIds(calls) ? windowOf(tx.state, round.window).items.findLast(isRound) : undefined;
  if (item?.id === round.id && item.results.every(({ id }) => tx.find(id))) {
    const answered = new Set(answeredIn(tx, item).flat());
    return calls.filter((call) => !answered.has(call));
  }
  // Without the results at hand: the engine's calls are answered first and then the earliest, so the last are open.
  const open = new Set(pairer(hostsFirst(tx, calls.toReversed()))(round.unanswered.map((callId) => ({ callId }))));
  return calls.filter((call) => open.has(call));
}

function withFiles(tx: Transaction, result: JsonObject, { filesOf, filesFrom }: Decision): JsonObject {
  if (!filesOf) return result;
  const label: FileLabel | undefined =
    filesFrom && ((at, first, last) => tx.settings.texts.filesFrom(first, last, filesFrom[at] ?? ""));
  return tx.format.withFilesOf?.(result, mapStrings(eventAt(tx, filesOf, "message").raw, neutralise), label) ?? result;
}

function answer(tx: Transaction, round: RoundRef, call: Call, decision: Decision): CallResult {
  const { format } = tx;
  const { text, code, sources } = decision;
  const raw = [withFiles(tx, format.result(call.id, text, code !== undefined, call.name), decision)];
  const event = answerEvent(round.window, { raw, content: format.read(raw) }, { tool: call.name, code });
  tx.emit({ ...event, ...(tx.state.isResent && sources && { sources }) });
  return { callId: call.id, ok: code === undefined, ...(code && { code }), text };
}

/**
 * Answers each open call with a notice that it was interrupted or never ran, so that the conversation can go on.
 * `unstarted` counts those at the end that never ran.
 */
export function closeRound(tx: Transaction, unstarted = 0): void {
  const { round } = tx.state;
  const { texts } = tx.settings;
  if (!round) return;
  const open = openCalls(tx);
  for (const [at, call] of open.entries()) {
    const text = at < open.length - unstarted ? texts.interrupted : texts.notRun;
    answer(tx, round, call, refuse("interrupted", text));
  }
}

function guardRefusal(tx: Transaction, call: Call): Decision | undefined {
  const expected = parseGuard(tx.settings.texts, call.name, call.arguments);
  return Result.isFailure(expected) ? expected.failure : windowMismatch(tx, expected.success);
}

/** Answers, in order, those of a round's calls that are the engine's, and refuses guarded ones in the wrong window. */
export const serveCalls = Effect.fnUntraced(function* (
  tx: Transaction,
  round: RoundRef,
  calls: readonly Call[],
  guardedTools: readonly string[],
  lastRequest: LastRequest | undefined,
) {
  const results: CallResult[] = [];
  const revised = [...(lastRequest?.revised ?? [])];
  const caller = {
    round,
    expectedRevision: (owner: string | null) => lastRequest && expectedRevision({ ...lastRequest, revised }, owner),
  };
  const waiting = new Set<Call>();
  const refusedIds = new Set<string>();
  for (const call of calls) {
    if (!serves(tx, call.name)) {
      const refusal = guardedTools.includes(call.name) ? guardRefusal(tx, call) : undefined;
      if (refusal) refusedIds.add(call.id);
      waiting.add(call);
      // A result names its call by id, so the calls that share a refused one's id go with it.
      for (const twin of refusedIds.has(call.id) ? [...waiting].filter(({ id }) => id === call.id) : []) {
        const decision = (twin === call && refusal) || refuse("window_mismatch", tx.settings.texts.refusedWithAnother);
        results.push(answer(tx, round, twin, decision));
        waiting.delete(twin);
      }
      continue;
    }
    const before = tx.state;
    const command = parseCall(tx.settings.texts, call.name, call.arguments);
    const decision = Result.isFailure(command) ? command.failure : yield* execute(tx, command.success, caller);
    const owners = new Set([null, before.active, tx.state.active]);
    revised.push(...[...owners].filter((owner) => (revisionIn(before, owner) ?? 0) !== revisionIn(tx.state, owner)));
    results.push(answer(tx, round, call, decision));
  }
  return { results, revised };
});
