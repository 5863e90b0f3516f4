import type { MessagePart, Part } from "../core/policy.ts";

const SCREENSHOTS_KEPT = 2;
/** In UTF-16 units: the most text that a mere screenshot comes with, or that a user would type twice. */
const CAPTION_LENGTH = 300;
/** A user may send a few messages that differ only in a number. More than this many come from a harness. */
const MOST_ALIKE = 5;

const withoutNumbers = ({ text }: MessagePart): string => text.replace(/\d+/g, "");

function groupsBy(parts: readonly MessagePart[], keyOf: (part: MessagePart) => string): MessagePart[][] {
  const groups = new Map<string, MessagePart[]>();
  for (const part of parts) {
    const key = keyOf(part);
    groups.set(key, [...(groups.get(key) ?? []), part]);
  }
  return [...groups.values()];
}

/** The messages that came while the agent was at work, in runs: those of one run have no step between them. */
function midTurnRuns(parts: readonly Part[]): MessagePart[][] {
  const runs: MessagePart[][] = [];
  let run: MessagePart[] | undefined;
  for (const part of parts) {
    if (part.kind === "message") run?.push(part);
    else if (part.kind !== "note") {
      run = part.kind === "stub" || part.exchanges.length > 0 ? [] : undefined;
      if (run) runs.push(run);
    }
  }
  return runs;
}

/** A user may well send several pictures in the middle of a turn, but does not send one after every step. */
function oldScreenshots(runs: readonly MessagePart[][]): MessagePart[] {
  const alone = runs.map((run) => run.filter(({ hasMedia }) => hasMedia)).filter((run) => run.length === 1);
  const screenshots = alone.flat().filter(({ text }) => text.length <= CAPTION_LENGTH);
  return groupsBy(screenshots, withoutNumbers).flatMap((group) => group.slice(0, -SCREENSHOTS_KEPT));
}

/** The ids of messages that a harness sent by itself and has sent anew since: old reminders and old screenshots. */
export function spentMessages(parts: readonly Part[]): Set<number> {
  const runs = midTurnRuns(parts);
  const midTurn = new Set(runs.flat());
  const texts = parts.filter((part) => part.kind === "message").filter(({ hasMedia }) => !hasMedia);
  const copies = groupsBy(texts, ({ text }) => text)
    .flatMap((group) => group.slice(0, -1))
    .filter((part) => midTurn.has(part) || part.text.length > CAPTION_LENGTH);
  const counters = groupsBy(
    texts.filter((part) => midTurn.has(part)),
    withoutNumbers,
  )
    .filter((group) => group.length > MOST_ALIKE || group[0]?.text.startsWith("<system-reminder>"))
    .flatMap((group) => group.slice(0, -1));
  return new Set([...oldScreenshots(runs), ...copies, ...counters].map(({ id }) => id));
}
