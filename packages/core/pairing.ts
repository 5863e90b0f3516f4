/**
 * Which call a result answers. Its id does not always say: Gemini may give calls none, so that they go by their tool's
 * name, and some servers give every call the same one.
 */

import type { Call, Content, ToolResult } from "../protocol/content.ts";
import type { RoundItem } from "../protocol/items.ts";
import { type DecisionContext, eventAt } from "./decision-context.ts";
import { groupBy } from "./group-by.ts";
import { fieldCache, memoised } from "./memoised.ts";
import type { Window } from "./state.ts";

/** The call for each result of one message. Undefined for a later result of a call that an earlier round began. */
export type Answered = readonly (Call | undefined)[];

const groups = fieldCache<readonly Call[], Map<string, Call[]>>();

const byId = (calls: readonly Call[]): ReadonlyMap<string, readonly Call[]> =>
  memoised(groups, calls, () => groupBy(calls, ({ id }) => [id]));

export const sharesIds = (calls: readonly Call[]): boolean => byId(calls).size < calls.length;

type Pair = (results: readonly Pick<ToolResult, "callId" | "name" | "clientId">[], tool?: string) => Answered;

/**
 * Give the returned function each message's results, in order. Where calls share an id, a result answers the
 * one with its client's id, or else the earliest of its name that still waits, or else the earliest.
 * The engine's own results name their `tool`, since they may overtake the host's.
 */
export function pairer(calls: readonly Call[]): Pair {
  const waiting = new Map<string, Call[]>();
  return (results, tool) =>
    results.map(({ callId, name, clientId }) => {
      const all = byId(calls).get(callId) ?? [];
      if (all.length < 2) return all[0];
      const left = memoised(waiting, callId, () => [...all]);
      const named = left.filter((call) => call.name === (tool ?? name));
      const found =
        named.find((call) => clientId && call.clientId === clientId) ?? named[0] ?? (tool ? undefined : left[0]);
      return found ? left.splice(left.indexOf(found), 1)[0] : all.at(-1);
    });
}

/** Gives `pair` a round's results. */
const replay = (ctx: DecisionContext, { results }: RoundItem, pair: Pair): Answered[] =>
  results.map(({ id }) => pair(ctx.content(id).results, eventAt(ctx, id, "message").outcome?.tool));

/** What each of a round's results answers. */
export const answeredIn = (ctx: DecisionContext, round: RoundItem): Answered[] =>
  replay(ctx, round, pairer(ctx.content(round.id).calls));

/** What a further message of the host's would answer in the round of this `reply`. */
export function answeredNext(ctx: DecisionContext, { items }: Window, reply: number, next: Content): Answered {
  const { calls } = ctx.content(reply);
  const pair = pairer(calls);
  const round = items.findLast(({ id }) => id === reply);
  if (round?.kind === "round" && sharesIds(calls)) replay(ctx, round, pair);
  return pair(next.results);
}

/** A stored message. `tool` is present if it is the engine's own result. */
export interface Original {
  readonly id: number;
  readonly content: Content;
  readonly tool?: string | undefined;
}

/** What the results of each of these consecutive messages answer. */
export function answeredAmong(messages: readonly Original[]): Answered[] {
  let pair = pairer([]);
  return messages.map(({ content, tool }) => {
    if (content.role === "assistant") pair = pairer(content.calls);
    return pair(content.results, tool);
  });
}
