import type { Call } from "../../protocol/content.ts";
import type { Fact, Item, RoundItem } from "../../protocol/items.ts";
import { namesIn } from "../identifiers.ts";
import { eventAt, type Scene } from "../scene.ts";
import { shownTexts } from "../shape.ts";
import { oneLine } from "../slice.ts";
import { foldsIn } from "../stubs.ts";
import { countTokens } from "../tokens.ts";

export interface Assignment {
  readonly hidden: readonly Item[];
  /** What stays in view, and so need not be said again. */
  readonly kept: readonly Item[];
  readonly tokens: number;
}

const ID_TOKENS = 4;

function leaves(value: unknown): string[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leaves) : [String(value)];
}

function argumentText(call: Call): string {
  try {
    return leaves(JSON.parse(call.arguments)).join("\n");
  } catch {
    return call.arguments;
  }
}

/** All that a round could contribute. `names` and `passage` hold whole texts here, to be narrowed later. */
function factsOfRound(scene: Scene, { id, results }: RoundItem): Fact[] {
  const { text, calls } = scene.content(id);
  const written = calls.map(argumentText);
  const read = results.map((result) => ({
    id: result.id,
    text: shownTexts(scene.content(result.id), result.cuts).join("\n"),
  }));
  return [
    ...(text.trim() ? [{ id, kind: "said", text: oneLine(text, 300) } as const] : []),
    ...calls.map((call, at): Fact => ({ id, kind: "call", text: `${call.name} ${oneLine(written[at] ?? "", 140)}` })),
    { id, kind: "passage", text: written.join("\n") },
    ...read.map((result): Fact => ({ ...result, kind: "names" })),
  ];
}

function factsOf(scene: Scene, item: Item): Fact[] {
  const stubs = item.kind === "checkpoint" ? [item.id] : foldsIn(item);
  const stored = stubs.flatMap((id) => eventAt(scene, id, "folded", "checkpointed").facts);
  return item.kind === "round" ? [...stored, ...factsOfRound(scene, item)] : stored;
}

/** The facts of hidden history that are most likely to be needed again, within `tokens`. */
export function digest(scene: Scene, { hidden, kept, tokens }: Assignment): Fact[] {
  if (tokens <= 0) return [];
  const facts = hidden.flatMap((item) => factsOf(scene, item)).reverse();
  const visible = kept.flatMap((item) => factsOf(scene, item));
  const chosen: Fact[] = [];
  let room = tokens;
  const take = (candidates: readonly Fact[], share: number): void => {
    const floor = room * (1 - share);
    const seen = new Set<string>();
    for (const fact of candidates) {
      if (room - ID_TOKENS * 2 < floor) break;
      const cost = ID_TOKENS + countTokens(fact.text);
      if (seen.has(fact.text) || room - cost < floor) continue;
      seen.add(fact.text);
      chosen.push(fact);
      room -= cost;
    }
  };
  const ofKind = (kind: Fact["kind"]): Fact[] => facts.filter((fact) => fact.kind === kind);
  take(
    ofKind("summary").map((fact) => ({ ...fact, text: oneLine(fact.text, tokens * 2) })),
    1,
  );
  take(ofKind("call"), 0.3);
  take(ofKind("said"), 0.2);

  const shown = new Set([...visible, ...chosen].flatMap((fact) => namesIn(fact.text)));
  const ranks = new Map<string, { id: number; weight: number }>();
  for (const [age, fact] of facts.entries()) {
    const weight = (fact.kind === "names" ? 1 : 6) / (1 + (3 * age) / facts.length);
    const names = new Set(namesIn(fact.text));
    for (const name of names) {
      const rank = ranks.get(name) ?? { id: fact.id, weight: 0 };
      ranks.set(name, { id: rank.id, weight: rank.weight + weight / Math.log2(4 + names.size) });
    }
  }
  const byId = new Map<number, string[]>();
  for (const [name, { id }] of [...ranks].sort((a, b) => b[1].weight - a[1].weight)) {
    if (room <= ID_TOKENS) break;
    if (shown.has(name)) continue;
    room -= countTokens(` ${name}`) + (byId.has(id) ? 0 : ID_TOKENS);
    byId.set(id, [...(byId.get(id) ?? []), name]);
  }
  const names = [...byId].map(([id, list]): Fact => ({ id, kind: "names", text: list.join(" ") }));
  return [...chosen.reverse(), ...names].sort((a, b) => a.id - b.id);
}
