import { pairer } from "../core/pairing.ts";
import { memoryOf, type State } from "../core/state.ts";
import { defaultTexts } from "../core/texts.ts";
import { runsIn } from "../engine/ledger/records.ts";
import { isReply, type Recording } from "../engine/log/recording.ts";
import { withMediaNotice } from "../protocol/content.ts";
import type { Entry, Event, EventOf } from "../protocol/events.ts";
import { formatNamed } from "../providers/formats.ts";
import type { InspectedMessage, Inspection, KeyHistory, KeyVersion } from "./inspection.ts";
import { refetchesIn } from "./refetches.ts";
import { stepChanges } from "./step-changes.ts";
import { viewEdits } from "./view-edits.ts";

export interface NamedRecording extends Recording {
  readonly id: string;
}

/** What the page shows of a conversation. `now` decides which runs are lost. Throws `BrokenLog` on a damaged log. */
export function inspect(recording: NamedRecording, now: number): Inspection {
  const { id, entries } = recording;
  const { parts, steps } = stepChanges(recording);
  const { rewrites, removals, reductions, state } = viewEdits(recording, steps);
  const undoneAt = new Map(each(entries, "unfolded", ({ fold }, { seq }) => [fold, seq] as const));
  const [budget, ...otherBudgets] = new Set(rewrites.map((rewrite) => rewrite.budget));
  return {
    id,
    budget: otherBudgets.length === 0 ? budget : undefined,
    messages: messagesOf(recording),
    parts,
    steps,
    rewrites,
    removals,
    refetches: refetchesIn(recording, reductions),
    folds: each(entries, "folded", ({ window, by, messages, sourceTokens, narrative }, { seq }) => {
      return {
        id: seq,
        window,
        by,
        messages,
        sourceTokens,
        narrated: narrative !== undefined,
        undoneAt: undoneAt.get(seq),
      };
    }),
    checkpoints: each(entries, "checkpointed", ({ window, coveredThrough, narrative }, { seq }) => {
      return { id: seq, window, coveredThrough, narrated: narrative !== undefined };
    }),
    windows: state.windows.map(({ id, goal, parent, completed }) => ({ id, goal, parent, result: completed?.result })),
    memory: keyHistoriesOf(entries, state),
    runs: runsIn(entries, now),
    failures: each(entries, "call_failed", ({ runId, code, message }, { at }) => ({ runId, code, message, at })),
  };
}

const each = <Type extends Event["type"], A>(
  entries: readonly Entry[],
  type: Type,
  describe: (event: EventOf<Type>, entry: Entry) => A,
): A[] => entries.filter(({ event }) => event.type === type).map((e) => describe(e.event as EventOf<Type>, e));

function messagesOf({ format, entries }: Recording): InspectedMessage[] {
  const unpinnings = each(entries, "unpinned", ({ ids }, { seq }) => ({ ids, seq }));
  // A late result, or a new version of one, answers a call from before the newest reply.
  const tools = new Map<string, string>();
  let pair = pairer([]);
  let round: number | undefined;
  let step = 0;
  return each(entries, "message", (event, { seq: id }) => {
    const { role, window, tokens, raw, outcome, place, pinned, replaces } = event;
    const { text, reasoning, calls, results, mediaTokens, mediaTexts } = formatNamed(format).read(raw);
    if (isReply(event)) {
      round = id;
      step++;
    }
    if (calls.length > 0) pair = pairer(calls);
    for (const call of calls) tools.set(call.id, call.name);
    const answered = pair(results, outcome?.tool);
    return {
      id,
      role,
      window,
      tokens,
      text,
      reasoning,
      documents: mediaTexts?.filter(Boolean).map((one) => withMediaNotice(one, defaultTexts.media)),
      mediaTokens,
      step,
      calls: calls.map((call) => ({ name: call.name, arguments: call.arguments })),
      results: results.map(({ callId, text, failed }, at) => ({
        tool: answered[at]?.name ?? tools.get(callId) ?? "",
        text,
        failed,
      })),
      logOnly: place === "log" || undefined,
      refusal: outcome?.code,
      pin: pinned ? { endedAt: unpinnings.find(({ ids }) => ids.includes(id))?.seq } : undefined,
      round: role === "tool" && !replaces ? round : undefined,
    };
  });
}

function keyHistoriesOf(entries: readonly Entry[], state: State): KeyHistory[] {
  const keys = new Map<string, KeyHistory & { versions: KeyVersion[] }>();
  for (const { seq: id, event } of entries) {
    if (event.type !== "memory_written") continue;
    const { owner, changes, round } = event;
    for (const { key, value } of changes) {
      const name = JSON.stringify([owner, key]);
      const known = keys.get(name) ?? { owner, key, locked: memoryOf(state, owner).locked.includes(key), versions: [] };
      known.versions.push({ id, value, reply: round?.id });
      keys.set(name, known);
    }
  }
  return [...keys.values()];
}
