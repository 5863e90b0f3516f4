/** The shortest line for a call that changed files, so that even a small checkpoint can name them all. */
import type { Exchange } from "../core/policy.ts";
import { oneLine } from "../core/slice.ts";
import { fullName } from "../protocol/content.ts";
import type { Fact } from "../protocol/items.ts";
import { ARROW, clipped, TERSE_OUTCOME } from "./call-line.ts";
import { infoOf, leavesOf } from "./calls.ts";
import { printOf } from "./fingerprints.ts";
import { outcomeOf, wroteNothing } from "./outcome.ts";
import { pathsPatched } from "./patches.ts";

/** In UTF-16 units. A longer path is given by its file and that file's folder. */
const WHOLE_PATH = 50;
const LONGEST_NAME = 100;
const MOST_FILES = 40;

function shortPath(path: string): string {
  const parts = path.split(/[/\\]/);
  return oneLine(path.length > WHOLE_PATH && parts.length > 2 ? `…/${parts.slice(-2).join("/")}` : path, LONGEST_NAME);
}

/** The files that a call changed, and for a command the words that say how. */
function writtenBy(exchange: Exchange): { paths: readonly string[]; how?: string } {
  const { kind, args, path, patch, shellWrite } = infoOf(exchange.call);
  if (wroteNothing(exchange)) return { paths: [] };
  if (kind === "write" || kind === "edit")
    return { paths: path ? [path] : pathsPatched(patch ?? leavesOf(args).join("\n")) };
  if (patch !== undefined) return { paths: pathsPatched(patch), how: "apply_patch" };
  return shellWrite && !outcomeOf(exchange).isDoubtful ? shellWrite : { paths: [] };
}

/** Such as `Edit src/rates.go → ok`. `outcome` is what follows the arrow in the call's entry. */
export function changeBy(exchange: Exchange, outcome: string): Fact["change"] {
  const { paths: all, how } = writtenBy(exchange);
  const paths = [...new Set(all)].slice(0, MOST_FILES);
  if (paths.length === 0) return undefined;
  const more = how || paths.length === MOST_FILES ? "…" : "";
  const words = [oneLine(fullName(exchange.call), LONGEST_NAME), how, ...paths.map(shortPath), more];
  const call = words.filter(Boolean).join(" ").replaceAll(ARROW, " \\u2192 ");
  const [heading = ""] = outcome.split("\n", 1);
  return { files: paths.map(printOf), line: call + ARROW + clipped(heading, TERSE_OUTCOME) };
}

/** The places of the entries that are the newest change of some file. */
export function newestChanges(facts: readonly Fact[]): Set<number> {
  const newest = new Map<number, number>();
  for (const [at, { change }] of facts.entries()) for (const file of change?.files ?? []) newest.set(file, at);
  return new Set(newest.values());
}
