import type { Fold, Part, Rewrite } from "../inspection.ts";
import type { Model } from "./model.ts";
import { matches, type Query } from "./search.ts";
import { shownText } from "./text.ts";

export type Sight = "whole" | "partial" | "absent";

/** Consecutive steps that saw something alike. */
export interface Span {
  readonly first: number;
  readonly last: number;
  readonly sight: Sight;
}

/** A step that saw less of a message than its window's step before. */
export interface Loss {
  readonly step: number;
  readonly sight: Sight;
  readonly rewrite?: Rewrite;
  readonly fold?: Fold;
}

export interface Trace {
  readonly spans: readonly Span[];
  readonly losses: readonly Loss[];
  /** Later steps that ran in windows which had never held it. */
  readonly elsewhere: readonly Span[];
}

/** The best sight that each step had. Work follows the changes, not the views. */
function sightsOf({ steps, parts }: Model, judge: (part: Part) => Sight): Sight[] {
  const judged = parts.map(judge);
  const held = new Map<string, { at: number; sight: Sight }[]>();
  return steps.map(({ window, keep, add }) => {
    const added = add.map((index, at) => ({ at: keep + at, sight: judged[index] ?? "absent" }));
    const kept = held.get(window)?.filter(({ at }) => at < keep) ?? [];
    const now = [...kept, ...added.filter(({ sight }) => sight !== "absent")];
    held.set(window, now);
    return now.some(({ sight }) => sight === "whole") ? "whole" : (now[0]?.sight ?? "absent");
  });
}

function spansOf(sights: readonly Sight[]): Span[] {
  const spans: Span[] = [];
  for (const [at, sight] of sights.entries()) {
    const first = spans.at(-1)?.sight === sight ? spans.pop()?.first : undefined;
    spans.push({ first: first ?? at + 1, last: at + 1, sight });
  }
  return spans.filter(({ sight }) => sight !== "absent");
}

export function sightOf(part: Part, id: number): Sight {
  if (part.kind === "message") return part.id !== id ? "absent" : part.cut ? "partial" : "whole";
  const quote = part.quotes?.find((quote) => quote.id === id);
  return !quote ? "absent" : quote.clipped ? "partial" : "whole";
}

/** Where a message was in view, and what took it away. */
export function traceMessage(model: Model, id: number): Trace {
  const message = model.message.get(id);
  if (!message || message.logOnly) return { spans: [], losses: [], elsewhere: [] };
  const sights = sightsOf(model, (part) => sightOf(part, id));
  // A message is due in its own window's next view, and a rewrite may hide it before that is built.
  const last = new Map<string, Sight | "due">([[message.window, "due"]]);
  const losses: Loss[] = [];
  const elsewhere: Sight[] = sights.map(() => "absent");
  for (const [at, { window, reply }] of model.steps.entries()) {
    const [step, sight = "absent", before] = [at + 1, sights[at], last.get(window)];
    if (reply <= id || (sight === "absent" && before === "due" && !model.rewritesAt.has(step))) continue;
    if (sight === "absent" && !before) {
      elsewhere[at] = "whole";
      continue;
    }
    const isLoss = sight === "absent" ? before !== "absent" : sight === "partial" && before === "whole";
    if (isLoss) losses.push({ step, sight, ...causeOf(model, id, step) });
    last.set(window, sight);
  }
  return { spans: spansOf(sights), losses, elsewhere: spansOf(elsewhere) };
}

function causeOf(model: Model, id: number, step: number): Pick<Loss, "rewrite" | "fold"> {
  const rewrites = model.rewritesAt.get(step) ?? [];
  for (const rewrite of rewrites) {
    const fold = rewrite.folds.map((fold) => model.fold.get(fold)).find((fold) => fold?.messages.includes(id));
    if (fold) return { rewrite, fold };
  }
  return { rewrite: rewrites.at(-1) };
}

/** Where the words were in view in any form: a stub, the memory or a later message may carry them. */
export const traceWords = (model: Model, query: Query): Span[] =>
  spansOf(sightsOf(model, (part) => (matches(query, shownText(model, part)) ? "whole" : "absent")));
