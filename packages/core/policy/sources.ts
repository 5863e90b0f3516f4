import * as Result from "effect/Result";
import type { Call } from "../../protocol/content.ts";
import type { Fact, Item, RoundItem } from "../../protocol/items.ts";
import { foldsIn } from "../items.ts";
import { eventAt, type Scene, type Settings } from "../scene.ts";
import { sliceText } from "../slice.ts";
import type { Window } from "../state.ts";

/**
 * A stretch of text that a later call might draw on. Its lines and names are derived when needed: holding them for all
 * sources at once outlasts the young heap, and the garbage then doubles the size of the process.
 */
export interface Source {
  readonly id: number;
  /** Whether the model said it, wrote it in a call's arguments, or read it. */
  readonly voice: "said" | "wrote" | "read";
  readonly text: string;
}

/** How far back a digest looks, in budgets of the engine's own folds. A model's or a host's fold stays shut. */
const HINDSIGHT = 2;
const LONGEST_SOURCE = 200_000;
const SHORTEST_KEY = 16;
const LONGEST_KEY = 400;
const LINE_NUMBER = /^\s*\d+[→\t]/;
const LIST_OR_DIFF_MARK = /^\s*(?:\d+[:|-]|[+-](?=\s))/;

/** A line as it would be recognised elsewhere, or "" if it is too plain to be. */
export function keyOf(line: string): string {
  const key = line.length > LONGEST_KEY ? "" : line.replace(LIST_OR_DIFF_MARK, "").trim();
  return key.length < SHORTEST_KEY ? "" : key;
}

export const sourceOf = (id: number, voice: Source["voice"], whole: string): Source => ({
  id,
  voice,
  text: sliceText(whole, 0, LONGEST_SOURCE),
});

export const linesOf = ({ voice, text }: Source): string[] =>
  voice === "said" ? [] : text.split("\n").map((line) => line.replace(LINE_NUMBER, ""));

/** A call's argument values, without their JSON. */
export function argumentText(call: Call): string {
  const values: string[] = [];
  const collect = (_: string, value: unknown): void => {
    if (typeof value === "string" || typeof value === "number") values.push(String(value));
  };
  return Result.isSuccess(Result.try(() => JSON.parse(call.arguments, collect))) ? values.join("\n") : call.arguments;
}

export function sourcesOf(scene: Scene, { id, results }: RoundItem): Source[] {
  const { reasoning, text, calls } = scene.content(id);
  const resultText = (id: number): string =>
    scene
      .content(id)
      .results.map((result) => result.text)
      .join("\n");
  return [
    sourceOf(id, "said", `${reasoning}\n${text}`),
    sourceOf(id, "wrote", calls.map(argumentText).join("\n")),
    ...results.map((result) => sourceOf(result.id, "read", resultText(result.id))),
  ];
}

/** What the stubs among these items hold. */
export const factsIn = (scene: Scene, items: readonly Item[]): Fact[] =>
  items
    .flatMap((item) => (item.kind === "checkpoint" ? [item.id] : foldsIn(item)))
    .flatMap((id) => eventAt(scene, id, "folded", "checkpointed").facts);

/** The folds that a digest looks into: the newest, until they fill its hindsight. The caller loads their rounds. */
export function foldsInHindsight({ budget }: Settings, { recentFolds }: Window): number[] {
  const folds: number[] = [];
  let hidden = 0;
  for (const { id, tokens } of recentFolds.toReversed()) {
    if (hidden > budget * HINDSIGHT) break;
    folds.unshift(id);
    hidden += tokens;
  }
  return folds;
}
