/** An entry's successors are the later entries that may have changed what it says. It is not shown without them. */
import { fieldCache, memoised } from "../core/memoised.ts";
import type { Action, Fact } from "../protocol/items.ts";
import { printOf } from "./fingerprints.ts";
import { isAction, WEIGHTS } from "./weights.ts";

/** Version 0.5 stored no `action`. Its `subject` was the tool and the arguments' fingerprints, parted by tabs. */
function olderAction(fact: Fact): Action | undefined {
  const { subject = "" } = fact;
  if (!isAction(fact) && !subject.includes("\t")) return undefined;
  const args = subject.split("\t").slice(1);
  const [, tool = "", firstWord = ""] = /^(\S+) (?:\w+="?(\S*))?/.exec(fact.text) ?? [];
  return {
    tool,
    firstWord: printOf(firstWord),
    operation: printOf(tool),
    args: args.map((print) => Number.parseInt(print, 36)),
  };
}

interface Links {
  readonly action: Action | undefined;
  /** Entries that share any of these may be about one thing. */
  readonly topics: readonly string[];
}

/**
 * Which arguments name an action's target is not known. So two actions share a topic if one argument is changed or
 * added, as a retry or a new setting does, or if they have the same first one.
 */
function topicsOf({ tool, args }: Action): string[] {
  const subsets = [args, args.slice(0, 1), ...args.map((_, at) => args.toSpliced(at, 1))];
  return subsets.map((some) => `${tool}\n${some.toSorted().join()}`);
}

const links = fieldCache<Fact, Links>();

const linksOf = (fact: Fact): Links =>
  memoised(links, fact, () => {
    const action = fact.action ?? olderAction(fact);
    if (action?.args.length) return { action, topics: topicsOf(action) };
    return { action, topics: fact.subject === undefined ? [] : [fact.subject] };
  });

/**
 * For each entry, the places of its direct successors: the newest on each of its topics, and the newest action of each
 * operation that has one of its names, as a merge has a pull request's number. A failed action also has that tool's next
 * action, and the next with the same first word, either of which may be a retry however much it has changed.
 */
export function successorsIn(facts: readonly Fact[]): number[][] {
  const newestOn = new Map<string, number>();
  const nextAction = new Map<string, number>();
  const newestByName = new Map<number, Map<number, number>>();
  const successors: number[][] = facts.map(() => []);
  for (const [fromEnd, fact] of facts.toReversed().entries()) {
    const at = facts.length - 1 - fromEnd;
    // Most entries are of reads, edits and remarks, which have at most one topic.
    if (!fact.action && !fact.names && !olderAction(fact)) {
      const newest = fact.subject === undefined ? at : memoised(newestOn, fact.subject, () => at);
      if (newest !== at) successors[at] = [newest];
      continue;
    }
    const { action, topics } = linksOf(fact);
    const later = new Set(topics.map((topic) => memoised(newestOn, topic, () => at)));
    for (const name of fact.names ?? []) {
      const byOperation = memoised(newestByName, name, () => new Map<number, number>());
      if (action) memoised(byOperation, action.operation, () => at);
      for (const other of byOperation.values()) later.add(other);
    }
    for (const start of action ? [action.tool, `${action.tool} ${action.firstWord}`] : []) {
      if (fact.weight === WEIGHTS.failedAction) later.add(nextAction.get(start) ?? at);
      if (isAction(fact) || action?.args.length) nextAction.set(start, at);
    }
    later.delete(at);
    successors[at] = [...later].sort((a, b) => a - b);
  }
  return withDiscards(facts, successors);
}

/** A change also has the next command that may have discarded it, and that has the next, which may have brought it back. */
function withDiscards(facts: readonly Fact[], successors: number[][]): number[][] {
  let next: number | undefined;
  for (let at = facts.length - 1; at >= 0; at--) {
    const { change, mayDiscard } = facts[at] as Fact;
    if (next !== undefined && (change || mayDiscard)) successors[at]?.push(next);
    if (mayDiscard) next = at;
  }
  return successors;
}

/** The place `from`, its successors and theirs in turn. The walk does not enter a place that `isSettled`. */
export function* withSuccessors(
  successors: readonly (readonly number[])[],
  from: number,
  isSettled: (at: number) => boolean = () => false,
): Iterable<number> {
  const found = new Set([from]);
  for (const at of found) {
    yield at;
    for (const next of successors[at] ?? []) if (!isSettled(next)) found.add(next);
  }
}
