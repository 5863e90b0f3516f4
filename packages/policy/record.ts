import type { Exchange, Part } from "../core/policy.ts";
import type { Texts } from "../core/texts.ts";
import { fullName } from "../protocol/content.ts";
import { messageId } from "../protocol/ids.ts";
import type { Fact } from "../protocol/items.ts";
import type { Json } from "../protocol/json.ts";
import { infoOf } from "./calls.ts";
import { callEntry, messageEntry, saidEntries } from "./entries.ts";
import { serverExchanges } from "./server-calls.ts";
import { replacesPlan } from "./standing.ts";

/** Tells whether a plan that a tool set in a round has been replaced in these parts. */
function replacedPlans(parts: readonly Part[]): (tool: string, round: number) => boolean {
  const newest = new Map<string, number>();
  for (const { id, exchanges } of parts.filter((part) => part.kind === "round")) {
    for (const { call } of exchanges.filter(replacesPlan))
      newest.set(call.name, Math.max(id, newest.get(call.name) ?? 0));
  }
  return (tool, round) => round < (newest.get(tool) ?? 0);
}

const hasSameResult = (a: Exchange, b: Exchange): boolean =>
  a.result.text === b.result.text &&
  a.result.failed === b.result.failed &&
  a.result.failure === b.result.failure &&
  !a.hasMedia &&
  !b.hasMedia;

/** A call that gave the same result as the last time stands once: at the newest, which counts the others. */
function withoutRepeats(facts: readonly Fact[], exchanges: ReadonlyMap<Fact, Exchange>, texts: Texts): Fact[] {
  const latest = new Map<string, { readonly exchange: Exchange; readonly run: Fact[] }>();
  const runOf = new Map<Fact, readonly Fact[]>();
  for (const [fact, exchange] of exchanges) {
    const key = `${fullName(exchange.call)} ${exchange.call.arguments}`;
    const before = latest.get(key);
    const run = before && hasSameResult(before.exchange, exchange) ? before.run : [];
    run.push(fact);
    runOf.set(fact, run);
    latest.set(key, { exchange, run });
  }
  return facts.flatMap((fact) => {
    const run = runOf.get(fact) ?? [fact];
    const [first = fact] = run;
    if (fact !== run.at(-1)) return [];
    if (fact === first) return fact;
    return { ...fact, text: fact.text.replace(/$/m, ` ${texts.sameBefore(run.length - 1, messageId(first.id))}`) };
  });
}

/** An entry for all that happened in the hidden parts, in order. `kept` tells which plans have been replaced. */
export function recordOf(hidden: readonly Part[], kept: readonly Part[], texts: Texts): Fact[] {
  const isReplaced = replacedPlans([...hidden, ...kept]);
  const ranOnServer = serverExchanges(hidden, kept, texts);
  const exchanges = new Map<Fact, Exchange>();
  const settings = new Map<string, Json>();
  const facts = hidden.flatMap((part): readonly Fact[] => {
    if (part.kind === "note") return [];
    if (part.kind === "message") return [messageEntry(part, texts)];
    if (part.kind === "stub") {
      const entries = part.facts.filter(({ kind }) => kind !== "passage" && kind !== "names");
      return entries.filter(({ id, subject = "" }) => !isReplaced(subject, id));
    }
    const { id } = part;
    const ran = ranOnServer(part);
    const leftOut = (part.serverCalls?.length ?? 0) - ran.length;
    const calls = [...ran, ...part.exchanges].map((exchange, at): Fact => {
      const call = leftOut + at;
      const fact = callEntry({ id, call }, exchange, settings, isReplaced(exchange.call.name, id), texts);
      for (const [name, value] of Object.entries(infoOf(exchange.call).args)) settings.set(name, value);
      exchanges.set(fact, exchange);
      return fact;
    });
    const said = saidEntries(part, texts);
    // An answer comes after the provider's work.
    if (ran.length === 0 || part.exchanges.length > 0) return [...said, ...calls];
    return [...calls, ...said.map((fact) => ({ ...fact, call: leftOut + calls.length }))];
  });
  return withoutRepeats(facts, exchanges, texts);
}
