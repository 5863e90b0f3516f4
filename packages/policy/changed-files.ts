/** The shortest line for a call that changed files, so that even a small checkpoint can name them. */

import type { Exchange } from "../core/policy.ts";
import { oneLine } from "../core/slice.ts";
import type { Texts } from "../core/texts.ts";
import { fullName } from "../protocol/content.ts";
import { messageId } from "../protocol/ids.ts";
import type { Fact } from "../protocol/items.ts";
import { ARROW, clipped, TERSE_OUTCOME, withoutArrow } from "./call-line.ts";
import { infoOf, leavesOf } from "./calls.ts";
import { printOf } from "./fingerprints.ts";
import { isPlainSuccess, outcomeOf, wroteNothing } from "./outcome.ts";
import { endsOf } from "./output.ts";
import { pathsDeleted, pathsPatched } from "./patches.ts";
import { CAUSE } from "./trouble.ts";
import { WEIGHTS } from "./weights.ts";

/** In UTF-16 units. A longer path is given by its last parts. */
const WHOLE_PATH = 50;
const PARTS_SHOWN = 3;
const LONGEST_NAME = 100;
const LONGEST_COMMAND = 160;
const MOST_FILES = 40;

function shortPath(path: string): string {
  const parts = path.split(/[/\\]/);
  const isCut = path.length > WHOLE_PATH && parts.length > PARTS_SHOWN;
  return oneLine(isCut ? `…/${parts.slice(-PARTS_SHOWN).join("/")}` : path, LONGEST_NAME);
}

/** The line has no room for a reservation, so only a call that gave no cause for one gets it. */
function wentThrough(exchange: Exchange): boolean {
  if (infoOf(exchange.call).kind !== "command") return isPlainSuccess(exchange);
  return !wroteNothing(exchange) && !CAUSE.test(endsOf(exchange.result.text));
}

/** The files that a call changed, and the words for that. Of what a shell changes, only its patches can be told. */
function writtenBy({ call }: Exchange): { files: readonly string[]; words: readonly string[] } {
  const { kind, args, path, changesFiles, patch: held } = infoOf(call);
  const patch = held ?? (kind === "edit" ? leavesOf(args).join("\n") : "");
  const files = changesFiles ? [...new Set(path ? [path] : pathsPatched(patch))].slice(0, MOST_FILES) : [];
  const deleted = pathsDeleted(patch);
  const named = files.map((file) => `${deleted.has(file) ? "delete:" : ""}${shortPath(file)}`);
  if (kind === "command") return { files, words: ["apply_patch", ...named, "…"] };
  return { files, words: files.length === MOST_FILES ? [...named, "…"] : named };
}

/**
 * Such as `Edit src/rates.go → ok`. `call` and `outcome` are the two sides of the arrow in the call's entry. A command's
 * output is left out, since it may give a value that has changed since.
 */
export function changeBy(exchange: Exchange, call: string, outcome: string, texts: Texts): Fact["change"] {
  const { kind, mayDiscard } = infoOf(exchange.call);
  const { failed, isDoubtful } = outcomeOf(exchange);
  const result = messageId(exchange.resultId);
  const [heading = ""] = outcome.split("\n", 1);
  const ending = kind === "command" && !isDoubtful ? result : clipped(heading, TERSE_OUTCOME);
  if (mayDiscard) {
    const line = oneLine(call, LONGEST_COMMAND) + ARROW + (failed ? `${result}, ${texts.callFailed}` : ending);
    return { files: [], line };
  }
  const { files, words } = writtenBy(exchange);
  if (files.length === 0 || !wentThrough(exchange)) return undefined;
  const named = withoutArrow([oneLine(fullName(exchange.call), LONGEST_NAME), ...words].join(" "));
  return { files: files.map(printOf), line: named + ARROW + ending };
}

/**
 * The places of the entries that are the newest change of some file, and of the commands that may have discarded changes.
 * A change whose file a later call has touched in some other way is left out.
 */
export function newestChanges(facts: readonly Fact[]): Set<number> {
  const newest = new Map<number, number>();
  const discards: number[] = [];
  const touchedAt = new Map<string | undefined, number>();
  for (const [at, { change, subject, weight, mayDiscard }] of facts.entries()) {
    if (mayDiscard && newest.size > 0) discards.push(at);
    for (const file of change?.files ?? []) newest.set(file, at);
    if (!change && (weight === WEIGHTS.change || weight === WEIGHTS.command)) touchedAt.set(subject, at);
  }
  const standing = [...newest.values()].filter((at) => (touchedAt.get(facts[at]?.subject) ?? -1) < at);
  return new Set([...standing, ...discards]);
}
