import type { MessagePart, Part, RoundPart, StubPart } from "../core/policy.ts";
import { groupBy } from "./group-by.ts";

const SCREENSHOTS_KEPT = 2;
/** In UTF-16 units: the most text that a mere screenshot comes with, or that a user would type twice. */
const CAPTION_LENGTH = 300;
/** A user may send a few pictures as the work goes on. More than this many, all alike, come from a harness. */
const MOST_PICTURES = 4;
/** A harness's note may hold a clock or a counter. A user's "refund order 7" does not replace "refund order 6". */
const HARNESS_TAG = /^<[\w-]{0,20}(?:system|environment|reminder)[\w-]{0,20}>/;

const withoutNumbers = ({ text }: MessagePart): string => text.replace(/\d+/g, "");

const groupsBy = (parts: readonly MessagePart[], keyOf: (part: MessagePart) => string): MessagePart[][] => [
  ...groupBy(parts, (part) => [keyOf(part)]).values(),
];

const endsTurn = (part: RoundPart | StubPart): boolean =>
  part.kind === "round"
    ? part.exchanges.length === 0
    : part.facts.findLast(({ kind }) => kind !== "names" && kind !== "summary")?.kind === "conclusion";

/** The messages that came while the agent was at work, in runs: those of one run have no step between them. */
function midTurnRuns(parts: readonly Part[]): MessagePart[][] {
  const runs: MessagePart[][] = [];
  let run: MessagePart[] | undefined;
  for (const part of parts) {
    if (part.kind === "message") run?.push(part);
    else if (part.kind !== "note") {
      run = endsTurn(part) ? undefined : [];
      if (run) runs.push(run);
    }
  }
  return runs;
}

/** A harness sends one screenshot after a step. Several pictures in a row are the user's. */
function oldScreenshots(runs: readonly MessagePart[][]): MessagePart[] {
  const alone = runs.map((run) => run.filter(({ hasMedia }) => hasMedia)).filter((run) => run.length === 1);
  const screenshots = alone.flat().filter(({ text }) => text.length <= CAPTION_LENGTH);
  return groupsBy(screenshots, withoutNumbers).flatMap((group) =>
    group.length > MOST_PICTURES ? group.slice(0, -SCREENSHOTS_KEPT) : [],
  );
}

/** The ids of messages that a harness sent by itself and has sent anew since: old reminders and old screenshots. */
export function spentMessages(parts: readonly Part[]): Set<number> {
  const runs = midTurnRuns(parts);
  const midTurn = new Set(runs.flat());
  const texts = parts.filter((part) => part.kind === "message").filter(({ hasMedia }) => !hasMedia);
  const copies = groupsBy(texts, ({ text }) => text)
    .flatMap((group) => group.slice(0, -1))
    .filter((part) => midTurn.has(part) || part.text.length > CAPTION_LENGTH);
  const notes = texts.filter((part) => midTurn.has(part) && HARNESS_TAG.test(part.text));
  const oldNotes = groupsBy(notes, withoutNumbers).flatMap((group) => group.slice(0, -1));
  return new Set([...oldScreenshots(runs), ...copies, ...oldNotes].map(({ id }) => id));
}
