import { type Call, fullName } from "../../protocol/content.ts";
import type { EventOf } from "../../protocol/events.ts";
import type { Item } from "../../protocol/items.ts";
import type { DecisionContext } from "../decision-context.ts";
import { isRound } from "../items.ts";
import { fieldCache, memoised } from "../memoised.ts";
import { type Answered, answeredIn } from "../pairing.ts";
import type { Window } from "../state.ts";

const BRIEF_LENGTH = 400;
const LONGEST_KEY = 300;
/** A model words these anew each time, and they do not change what the call does. */
const COMMENTARY = /,?\s*"(?:description|explanation|justification|reason)"\s*:\s*"(?:[^"\\]|\\.)*"/g;

export const isBrief = (text: string): boolean => text.length <= BRIEF_LENGTH;

const keys = fieldCache<Call, string>();

/** What two calls have in common if they are the same call. Undefined for one too long to be a mere look-up. */
export const callKey = (call: Call): string | undefined => memoised(keys, call, () => keyOf(call)) || undefined;

function keyOf(call: Call): string {
  const { arguments: json } = call;
  if (json.length > LONGEST_KEY * 2) return "";
  const key = `${fullName(call)} ${json
    .replace(COMMENTARY, "")
    .replace(/\s*([{},:])\s*/g, "$1")
    .replace("{,", "{")}`;
  return key.length <= LONGEST_KEY ? key : "";
}

/** The long results in these items, by their calls. */
export const longResultsIn = (
  ctx: DecisionContext,
  items: readonly Item[],
): NonNullable<EventOf<"folded">["results"]> =>
  items.filter(isRound).flatMap((round) => {
    const answered = answeredIn(ctx, round);
    return round.results.flatMap(({ id }, message) =>
      ctx.content(id).results.flatMap(({ text }, at) => {
        const call = answered[message]?.[at];
        const key = call && !isBrief(text) ? callKey(call) : undefined;
        return key === undefined ? [] : [{ call: key, id }];
      }),
    );
  });

const indexes = fieldCache<Window["hiddenResults"], Map<string | undefined, number>>();

/** The results in a message whose calls were made before, with the id of the earlier result, which is hidden. */
export function repeatsIn({ hiddenResults }: Window, calls: Answered) {
  if (hiddenResults.length === 0) return [];
  const newest = memoised(indexes, hiddenResults, () => new Map(hiddenResults.map(({ call, id }) => [call, id])));
  return calls.flatMap((call, result) => {
    const of = newest.get(call && callKey(call));
    return of === undefined ? [] : [{ result, of }];
  });
}
