/** What an entry is about, so that it is not shown without a later one that may have changed what it says. */
import { callKey } from "../core/folds/repeats.ts";
import { fieldCache, memoised } from "../core/memoised.ts";
import type { Call } from "../protocol/content.ts";
import type { Fact } from "../protocol/items.ts";
import { infoOf } from "./calls.ts";
import { fingerprint } from "./fingerprints.ts";
import { isAction, WEIGHTS } from "./weights.ts";

const MOST_ARGUMENTS = 8;
/** Parts an action's subject: its tool, and then a fingerprint of each argument. */
const SEPARATOR = "\t";

function actionSubject(call: Call): string {
  const given = Object.entries(infoOf(call).args).slice(0, MOST_ARGUMENTS);
  return [call.name, ...given.map((argument) => fingerprint(JSON.stringify(argument)).toString(36))].join(SEPARATOR);
}

/** A plan, a file, an action with its arguments, or the result of this same call. */
export function subjectOf(call: Call): string | undefined {
  const { kind, files, changesFiles, path } = infoOf(call);
  if (kind === "plan") return call.name;
  const isOnFile = kind === "read" || changesFiles || (kind === "action" && path !== undefined);
  return (isOnFile ? files[0] : undefined) ?? (kind === "action" ? actionSubject(call) : callKey(call));
}

const topics = fieldCache<Fact, string[]>();

/**
 * Entries that share any of these may be about one thing. Which arguments name an action's target is not known. So two
 * actions count if one argument is changed or added, as a retry or a new setting does, or have the same first one.
 */
const topicsOf = (fact: Fact): string[] =>
  memoised(topics, fact, () => {
    if (fact.subject === undefined) return [];
    const [tool, ...given] = fact.subject.split(SEPARATOR);
    const subsets = [given, given.slice(0, 1), ...given.map((_, at) => given.toSpliced(at, 1))];
    return subsets.map((some) => [tool, ...some.toSorted()].join(SEPARATOR));
  });

/**
 * For each entry, the places of those that must be shown with it: the newest on each of its topics, and theirs in turn.
 * A failed action also has that tool's next action, which may be a retry however much it has changed.
 */
export function successorsIn(facts: readonly Fact[]): number[][] {
  const newestOn = new Map<string, number>();
  const nextAction = new Map<string, number>();
  const successors: number[][] = facts.map(() => []);
  for (const [at, fact] of [...facts.entries()].reverse()) {
    const later = new Set(topicsOf(fact).map((topic) => memoised(newestOn, topic, () => at)));
    // The tool, and the tool with a command's first word.
    for (const start of [1, 2].map((words) => fact.text.split(" ", words).join(" "))) {
      if (fact.weight === WEIGHTS.failedAction) later.add(nextAction.get(start) ?? at);
      if (isAction(fact) || fact.subject?.includes(SEPARATOR)) nextAction.set(start, at);
    }
    later.delete(at);
    successors[at] = [...new Set([...later].flatMap((other) => [other, ...(successors[other] ?? [])]))];
  }
  return successors;
}
