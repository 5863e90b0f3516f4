import type { Item } from "../../protocol/items.ts";
import type { DecisionContext } from "../decision-context.ts";
import { eventsOfItem, isRound, isWords } from "../items.ts";
import { fieldCache, memoised } from "../memoised.ts";
import { answeredIn } from "../pairing.ts";
import type { Window } from "../state.ts";

/** The rule that the host gave for a tool, if any. */
export const keepRuleOf = ({ settings: { keep } }: DecisionContext, tool: string) =>
  Object.hasOwn(keep, tool) ? keep[tool] : undefined;

/** Of these messages, in their order, the newest with each effect. */
export function stillInEffect(ctx: DecisionContext, ids: readonly number[]): Set<number> {
  const newest = new Map<string, number>();
  for (const id of ids) for (const effect of ctx.content(id).effects ?? []) newest.set(effect, id);
  return new Set(newest.values());
}

const effectsByItem = fieldCache<Item, number[]>();

/** The messages with an effect that an item shows. Every step asks about the whole view, so each is looked at once. */
const withEffectsIn = (ctx: DecisionContext, item: Item): number[] =>
  memoised(effectsByItem, item, () => {
    const shown = isRound(item) ? [item, ...item.results].map(({ id }) => id) : isWords(item) ? eventsOfItem(item) : [];
    return shown.filter((id) => ctx.content(id).effects);
  });

/** The ids of the items that must stay in view: for a pin, a `keep` rule or an effect. A round stays as a whole. */
export function requiredIn(ctx: DecisionContext, { items }: Window): Set<number> {
  const withEffects = items.map((item) => withEffectsIn(ctx, item)).filter(({ length }) => length > 0);
  const held = new Set([...ctx.state.pins, ...stillInEffect(ctx, withEffects.flat())]);
  const isHeld = (item: Item): boolean => eventsOfItem(item).some((id) => held.has(id));
  const required = new Set(held.size > 0 ? items.filter(isHeld).map(({ id }) => id) : []);
  if (Object.keys(ctx.settings.keep).length === 0) return required;

  const latest = new Map<string, number>();
  for (const round of items.filter(isRound)) {
    const { id } = round;
    const results = round.results.flatMap((result) => ctx.content(result.id).results);
    const failed = answeredIn(ctx, round)
      .flat()
      .filter((_, at) => results[at]?.failed);
    for (const call of ctx.content(id).calls) {
      const rule = keepRuleOf(ctx, call.name);
      if (rule === "all") required.add(id);
      if (rule !== "latest") continue;
      // A call that failed replaces nothing, so the one before it stays too.
      latest.set(`${call.name} newest`, id);
      if (!failed.includes(call)) latest.set(call.name, id);
    }
  }
  return new Set([...required, ...latest.values()]);
}
