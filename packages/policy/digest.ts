import type { DigestRequest } from "../core/policy.ts";
import { sum } from "../core/tokens.ts";
import type { Fact } from "../protocol/items.ts";
import { excerptsFor } from "./excerpts.ts";
import type { PolicyParameters } from "./parameters.ts";
import { recordOf, WEIGHTS } from "./record.ts";
import { briefOf, costOf, select } from "./select.ts";

const sizeOf = (facts: readonly Fact[]): number => sum(facts.map(({ text }) => costOf(text)));
const callsIn = (facts: readonly Fact[]): number => facts.filter(({ kind }) => kind === "call").length;

/** A record of what happened, with excerpts under the calls that they came from. The record has first claim. */
export function digest(request: DigestRequest, parameters: PolicyParameters): Fact[] {
  const { hidden, kept, tokens, texts } = request;
  const all = recordOf(hidden, kept, texts);
  const isCheckpoint = hidden.some(({ kind }) => kind === "stub");
  // At a checkpoint, routine entries make room for excerpts. What cannot be read again from the world does not.
  const lasting = sizeOf(all.filter(({ weight = WEIGHTS.summary }) => weight >= WEIGHTS.action));
  const setAside = isCheckpoint ? Math.max(0, tokens - lasting) * parameters.checkpointExcerpts : 0;
  const record = select(all, tokens - setAside, isCheckpoint ? parameters.leastMerit : 0);

  const room = tokens - sizeOf(record);
  const share = isCheckpoint ? room : sum(hidden.map((part) => part.tokens)) * parameters.excerptShare;
  const spare = [...(isCheckpoint ? recordOf(request.earlier, kept, texts) : []), ...all]
    .filter(({ kind }) => kind === "call")
    .map((fact) => ({ ...fact, text: briefOf(fact) }));
  const excerpts = excerptsFor(request, record, spare, Math.min(room, share), parameters);
  const facts = [...record, ...excerpts].sort((a, b) => a.id - b.id || (a.call ?? -1) - (b.call ?? -1));

  const leftOut = callsIn(all) - callsIn(facts);
  const last = all.at(-1);
  if (leftOut <= 0 || !last) return facts;
  return [...facts, { id: last.id, call: last.call, kind: "names", text: texts.callsLeftOut(leftOut) }].sort(
    (a, b) => a.id - b.id,
  ) as Fact[];
}
