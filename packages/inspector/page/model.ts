import type { Span } from "../../protocol/items.ts";
import type { Checkpoint, Fold, Inspection, Message, Part, Rewrite } from "../inspection.ts";

/** An inspection, with its look-ups. */
export interface Model extends Inspection {
  readonly message: ReadonlyMap<number, Message>;
  readonly fold: ReadonlyMap<number, Fold>;
  readonly checkpoint: ReadonlyMap<number, Checkpoint>;
  readonly rewritesAt: ReadonlyMap<number | undefined, readonly Rewrite[]>;
  /** Each window's place in the palette. */
  readonly colour: ReadonlyMap<string, number>;
}

export const COLOURS = 8;

const byId = <A extends { id: number }>(all: readonly A[]): Map<number, A> => new Map(all.map((one) => [one.id, one]));

export function modelOf(inspection: Inspection): Model {
  const rewritesAt = new Map<number | undefined, Rewrite[]>();
  for (const one of inspection.rewrites) rewritesAt.set(one.step, [...(rewritesAt.get(one.step) ?? []), one]);
  return {
    ...inspection,
    message: byId(inspection.messages),
    fold: byId(inspection.folds),
    checkpoint: byId(inspection.checkpoints),
    rewritesAt,
    colour: new Map(inspection.windows.map(({ id }, at) => [id, at % COLOURS])),
  };
}

export interface StepView {
  /** The window's step before this one, and the start that their views have in common. */
  readonly since?: number;
  readonly kept: readonly Part[];
  readonly added: readonly Part[];
  /** Those of `added` that the last view had in no form, and those of the last view that this has in no form. */
  readonly fresh: ReadonlySet<Part>;
  readonly gone: readonly Part[];
}

export function viewAt({ steps, parts }: Inspection, number: number): StepView {
  const window = steps[number - 1]?.window;
  const view: Part[] = [];
  let [dropped, since, keep]: [Part[], number | undefined, number] = [[], undefined, 0];
  for (const [at, step] of steps.slice(0, number).entries()) {
    if (step.window !== window) continue;
    keep = step.keep;
    dropped = view.splice(keep);
    for (const index of step.add) view.push(parts[index] as Part);
    if (at + 1 < number) since = at + 1;
  }
  const added = view.slice(keep);
  return { since, kept: view.slice(0, keep), added, fresh: new Set(less(added, dropped)), gone: less(dropped, added) };
}

function less(parts: readonly Part[], others: readonly Part[]): Part[] {
  const nameOf = (part: Part): string => (part.kind === "message" ? `${part.id}` : part.text);
  const names = new Set(others.map(nameOf));
  return parts.filter((part) => !names.has(nameOf(part)));
}

export const tokensIn = (parts: readonly { tokens: number }[]): number =>
  parts.reduce((total, { tokens }) => total + tokens, 0);

/** The folds that a checkpoint covers, or those with a message in the `span` of one of its pieces. */
export function foldsUnder({ folds }: Inspection, { id, window, coveredThrough }: Checkpoint, span?: Span): Fold[] {
  const all = folds.filter(
    (fold) => fold.window === window && fold.id < id && (fold.messages.at(-1) ?? 0) <= coveredThrough,
  );
  return span ? all.filter(({ messages }) => messages.some((at) => at >= span.first && at <= span.last)) : all;
}
