/** What an entry is about, so that it is not shown without a later one that may have changed what it says. */
import { callKey } from "../core/folds/repeats.ts";
import type { Exchange } from "../core/policy.ts";
import { type Call, fullName } from "../protocol/content.ts";
import type { Action, Fact } from "../protocol/items.ts";
import { infoOf, leavesOf } from "./calls.ts";
import { printOf } from "./fingerprints.ts";

const MOST_ARGUMENTS = 8;
/** Of a call, and again of its result. */
const MOST_NAMES = 10;
/** In UTF-16 units: the longest argument that may be a name, and how much of a result is searched for ids. */
const LONGEST_NAME = 200;
const SEARCHED = 6000;

const WORD = /\w[\w@.-]{0,80}(?<!\.)/g;
/** In JSON, even where that is quoted inside JSON. */
const ID_FIELD = /(?:id|number|key|name)\\?": ?\\?"?([^\s"\\,}]{1,200})/gi;
/** A command's opening words that hold no value, as in `gh pr merge` or `curl -X POST`. */
const OPERATION = /^\S*(?: [A-Za-z-]{1,20}(?= |$)){0,2}/;
const OPENS_AS_JSON = /^\s*[{[]\s*["{]/;

const wordsIn = (text: string): string[] => text.match(WORD) ?? [];
const firstNames = (words: readonly string[]): string[] => [...new Set(words)].slice(0, MOST_NAMES);

/** The ids that a result gives: the fields that are called so, or in plain text the words with a digit. */
function idsIn(result: string): string[] {
  const start = result.slice(0, SEARCHED);
  if (!OPENS_AS_JSON.test(start)) return wordsIn(start).filter((word) => /\d/.test(word));
  return Array.from(start.matchAll(ID_FIELD), ([, id = ""]) => wordsIn(id).at(-1) ?? []).flat();
}

/** Which words name the target is not known, so all that could are taken. One too many only keeps an entry more. */
function namesIn({ call, result }: Exchange): number[] {
  const { args, act } = infoOf(call);
  const values = leavesOf(args).filter((value) => value.length <= LONGEST_NAME && !/\s/.test(value));
  const given = act === undefined ? values.flatMap(wordsIn) : wordsIn(act).slice(1);
  return [...new Set([...firstNames(given), ...firstNames(idsIn(result.text))])].map(printOf);
}

function actionOf(call: Call, isOnFile: boolean): Action {
  const { args, act } = infoOf(call);
  const tool = fullName(call);
  const operation = act?.match(OPERATION)?.[0] ?? [tool, ...Object.keys(args).toSorted()].join(" ");
  const given = act !== undefined || isOnFile ? [] : Object.entries(args).slice(0, MOST_ARGUMENTS);
  return {
    tool,
    firstWord: printOf(leavesOf(args)[0]?.split(" ", 1)[0] ?? ""),
    operation: printOf(operation),
    args: given.map(printOf),
  };
}

/** The fields of a call's entry that say what it is about. `showsResult` tells whether the entry has the whole result. */
export function subjectOf(
  exchange: Exchange,
  showsResult: boolean,
): Pick<Fact, "subject" | "action" | "names" | "mayDiscard"> {
  const { call, result } = exchange;
  const { kind, files, changesFiles, mayUndo, mayDiscard, path, actsOutside } = infoOf(call);
  if (kind === "plan") return { subject: call.name };
  const isOnFile = kind === "read" || changesFiles || mayUndo || (kind === "action" && path !== undefined);
  const file = isOnFile ? files[0] : undefined;
  const subject = file ?? callKey(call);
  const acts = kind === "action" || actsOutside;
  const action = acts ? actionOf(call, file !== undefined) : undefined;
  const showsRecord = kind === "search" && showsResult && OPENS_AS_JSON.test(result.text);
  return {
    ...(subject && !action?.args.length && { subject }),
    ...(action && { action }),
    ...(mayDiscard && { mayDiscard }),
    ...((acts || showsRecord) && { names: namesIn(exchange) }),
  };
}
