import type { Message, Rewrite } from "../inspection.ts";
import type { Model } from "./model.ts";

export const number: (value: number) => string = new Intl.NumberFormat("en-US").format;
export const compact: (value: number) => string = new Intl.NumberFormat("en-US", { notation: "compact" }).format;
export const share = (part: number, whole: number): string => `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`;
export const count = (value: number, noun: string): string => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const time = (at: number): string => new Date(at).toLocaleString();

export const speakerOf = ({ role, results }: Message): string => results[0]?.tool || role;

/** Why a view was rewritten, as a sentence. */
export function reasonOf(model: Model, { reason, folds, before, budget }: Rewrite): string {
  const purpose = before > budget ? `to keep under the budget of ${number(budget)}` : "since resending them cost more";
  return {
    budget: `The engine folded old rounds, ${purpose}.`,
    checkpoint: `The engine merged folds and old rounds into a checkpoint, ${purpose}.`,
    fold: `The ${model.fold.get(folds[0] ?? 0)?.by ?? "host"} folded a finished stretch.`,
    compress: "A checkpoint was asked for.",
    unfold: "The host opened a fold again.",
    setup: "The host changed the system prompt or the tools, or earlier reasoning had to go.",
  }[reason];
}
