/** What an entry is about, so that it is not shown without a later one that may have changed what it says. */
import { callKey } from "../core/folds/repeats.ts";
import { type Call, fullName } from "../protocol/content.ts";
import type { Fact } from "../protocol/items.ts";
import { infoOf, leavesOf } from "./calls.ts";
import { fingerprint } from "./fingerprints.ts";

const MOST_ARGUMENTS = 8;

/** The fields of a call's entry that say what it is about. */
export function subjectOf(call: Call): Pick<Fact, "subject" | "action"> {
  const { kind, args, files, changesFiles, path, actsOutside } = infoOf(call);
  if (kind === "plan") return { subject: call.name };
  const isOnFile = kind === "read" || changesFiles || (kind === "action" && path !== undefined);
  const file = isOnFile ? files[0] : undefined;
  const isKnownByArguments = kind === "action" && file === undefined;
  const subject = isKnownByArguments ? `${call.name} ${fingerprint(JSON.stringify(args))}` : (file ?? callKey(call));
  if (kind !== "action" && !actsOutside) return subject ? { subject } : {};

  const given = isKnownByArguments ? Object.entries(args).slice(0, MOST_ARGUMENTS) : [];
  const action = {
    tool: fullName(call),
    firstWord: fingerprint(leavesOf(args)[0]?.split(" ", 1)[0] ?? ""),
    args: given.map((argument) => fingerprint(JSON.stringify(argument))),
  };
  return { ...(subject && { subject }), action };
}
