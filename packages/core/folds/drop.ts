import { dequal } from "dequal/lite";
import type { EventOf } from "../../protocol/events.ts";
import type { Amendment, Fact, Item, RoundItem } from "../../protocol/items.ts";
import { advance, type DecisionContext, eventAt } from "../decision-context.ts";
import { amendedBy, isDropped } from "../dropped.ts";
import { isNarrative } from "../items.ts";
import { windowOf } from "../state.ts";
import { countTokens, sum } from "../tokens.ts";
import { partOf } from "./parts.ts";
import { sized, stubOf } from "./stubs.ts";

type Dropped = EventOf<"dropped">;

/** An entry about a round may grow by this much when it is written again. */
const SPARE_TOKENS = 60;

/** A message that has just been replaced, and the round of which it is a result. */
export interface Replaced {
  readonly id: number;
  readonly round?: RoundItem | undefined;
}

/** New entries for those of a stub's facts that tell of replaced messages. Undefined if none does. */
function amendmentTo(ctx: DecisionContext, facts: readonly Fact[], replaced: readonly Replaced[]) {
  const { policy, texts } = ctx.settings;
  let amendment: Amendment | undefined;
  for (const { id, round } of replaced) {
    const ids = round ? [round.id, ...round.results.map((result) => result.id)] : [id];
    const old = facts.filter((fact) => ids.includes(fact.id));
    if (old.length === 0) continue;
    const tokens = sum(old.map(({ text }) => countTokens(text))) + SPARE_TOKENS;
    const fresh = round ? policy.digest({ hidden: [partOf(ctx, round)], kept: [], earlier: [], tokens, texts }) : [];
    amendment = amendedBy(amendment, { ids, facts: fresh.filter((fact) => ids.includes(fact.id)) });
  }
  return amendment;
}

/** The last piece of a checkpoint stands for all that it covers, even when it has nothing left to say of that. */
function standsForRounds(ctx: DecisionContext, item: Item): boolean {
  if (item.kind !== "checkpoint" || isNarrative(item)) return false;
  const { coveredThrough } = eventAt(ctx, item.id, "checkpointed");
  return (item.span?.last ?? coveredThrough) === coveredThrough && !isDropped(ctx.state, coveredThrough);
}

/** The event, with what becomes of its window's stubs: they lose their lines about what is gone, and go if that is all. */
export function withStubs(ctx: DecisionContext, event: Dropped, replaced: readonly Replaced[]): Dropped {
  const after = advance(ctx, [event]);
  const stubs = windowOf(ctx.state, event.window).items.flatMap((item, at) => {
    if (item.kind !== "fold" && item.kind !== "checkpoint") return [];
    const was = stubOf(ctx, item);
    const amended = amendmentTo(after, stubOf(after, item).facts, replaced);
    const changed = amended ? { ...item, amended: amendedBy(item.amended, amended) } : item;
    const is = stubOf(after, changed);
    const isSame = is.narrative === was.narrative && dequal(is.facts, was.facts);
    const isEmptied =
      item.kind === "fold" && !isNarrative(item)
        ? eventAt(ctx, item.id, "folded").messages.every((id) => isDropped(after.state, id))
        : !isSame && is.facts.length === 0 && !is.narrative && !standsForRounds(after, item);
    if (isEmptied) return [{ at, tokens: 0 }];
    return isSame ? [] : [{ at, tokens: sized(after, changed).tokens, ...(amended && { amended }) }];
  });
  return { ...event, ...(stubs.length > 0 && { stubs }) };
}
