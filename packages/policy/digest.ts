import { groupBy } from "../core/group-by.ts";
import type { DigestRequest, Part } from "../core/policy.ts";
import { sum, sumTokens } from "../core/tokens.ts";
import type { Fact } from "../protocol/items.ts";
import { indented } from "./call-line.ts";
import { newerValues } from "./changes.ts";
import { excerptsFor, factsIn, placeOf } from "./excerpts.ts";
import type { PolicyParameters } from "./parameters.ts";
import { recordOf } from "./record.ts";
import { costOfFact, inBrief, roomForEssentials, select } from "./select.ts";

const sizeOf = (facts: readonly Fact[]): number => sum(facts.map(costOfFact));
const isCall = ({ kind }: Fact): boolean => kind === "call";
const inOrder = (facts: readonly Fact[]): Fact[] =>
  facts.toSorted((a, b) => a.id - b.id || (a.call ?? -1) - (b.call ?? -1));

/** A checkpoint chooses its excerpts anew. Of the old ones it must keep those that correct a value in the record. */
function oldCorrections(hidden: readonly Part[], record: readonly Fact[], spare: readonly Fact[]): Fact[] {
  const bySubject = groupBy(record, ({ subject }) => [subject]);
  const corrections = factsIn(hidden).flatMap((fact) => {
    if (fact.kind !== "passage" || fact.subject === undefined) return [];
    const older = (bySubject.get(fact.subject) ?? []).filter(({ id }) => id < fact.id);
    const lines = older.length > 0 ? newerValues({ text: fact.text, removed: "" }, older) : [];
    return lines.length > 0 ? { ...fact, text: indented(lines.map(([, line]) => line.trim())).join("\n") } : [];
  });
  const lacking = new Set(corrections.map(placeOf));
  for (const fact of record) lacking.delete(placeOf(fact));
  const entries = spare.filter((fact) => lacking.delete(placeOf(fact)));
  return [...entries, ...corrections];
}

/** A record of what happened, with excerpts under the calls that they came from. The record has first claim. */
export function digest(request: DigestRequest, parameters: PolicyParameters): Fact[] {
  const { hidden, kept, earlier, tokens, texts } = request;
  const all = recordOf(hidden, kept, texts);
  const isCheckpoint = hidden.some(({ kind }) => kind === "stub");
  // At a checkpoint, routine entries make room for excerpts. What the agent has done does not.
  const lasting = roomForEssentials(all);
  const setAside = isCheckpoint ? Math.max(0, tokens - lasting) * Math.min(1, parameters.checkpointExcerpts) : 0;
  const selected = select(all, tokens - setAside, isCheckpoint ? parameters.leastMerit : 0);
  // A stub that stays has its own rounds to tell of, in its own place.
  const mergesAll = isCheckpoint && !kept.some(({ kind }) => kind === "stub");
  const spare = [...(mergesAll ? recordOf(earlier, kept, texts) : []), ...all].filter(isCall).map(inBrief);
  const record = [...selected, ...oldCorrections(hidden, selected, spare)];

  const room = tokens - sizeOf(record);
  const share = isCheckpoint ? room : sumTokens(hidden) * parameters.excerptShare;
  const facts = inOrder([...record, ...excerptsFor(request, record, spare, Math.min(room, share), parameters)]);

  const listed = new Set(facts.filter(isCall).map(placeOf));
  const hasGaps =
    all.some((fact) => isCall(fact) && !listed.has(placeOf(fact))) ||
    factsIn(hidden).some(({ kind }) => kind === "names");
  const last = facts.at(-1) ?? all.at(-1);
  return hasGaps && last ? [...facts, { id: last.id, kind: "names", text: texts.callsLeftOut }] : facts;
}
