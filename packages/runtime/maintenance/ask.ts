import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import { type NarrativeFault, type NarrativeTerms, narrativeFault } from "../../core/narrative.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { formats } from "../../wire/formats.ts";
import type { Handle } from "../handle.ts";
import type { Ledger } from "../runs/ledger.ts";
import { keepFailure } from "../runs/records.ts";
import type { Maintainer } from "./options.ts";

/** The model replied, but not with a narrative that may be stored. */
export class BadNarrative extends Data.TaggedError("BadNarrative")<{
  readonly code: NarrativeFault["code"] | "narrative_calls_tools";
  readonly message: string;
}> {}

/** What one sub-run works with. */
export interface SubRun {
  readonly handle: Handle;
  readonly maintainer: Maintainer;
  readonly ledger: Ledger;
}

/** Output for each token of narrative, the rest being for reasoning; and how much more a second try gets. */
const OUTPUT_PER_NARRATIVE = 2.5;
const MORE_ROOM = 4;
/** Asked in words, models run over; and a word of identifiers is several tokens. */
const WORDS_PER_TOKEN = 0.35;

export const wordsFor = (tokens: number): number => Math.round(tokens * WORDS_PER_TOKEN);

export const outputRoom = ({ model, narrativeTokens }: Maintainer): number =>
  model.maxOutputTokens ?? Math.ceil(narrativeTokens * OUTPUT_PER_NARRATIVE);

/** Sends a request of `input` tokens, and gives the narrative in the reply if it may be stored. */
export const askForNarrative = Effect.fnUntraced(function* (
  { handle, maintainer, ledger }: SubRun,
  request: { readonly body: JsonObject; readonly input: number },
  terms: Omit<NarrativeTerms, "maxTokens">,
) {
  const { model, narrativeTokens } = maintainer;
  const call = (maxOutputTokens: number) =>
    model.call(request.body, {
      maxOutputTokens,
      deadline: ledger.deadline,
      onDelta: () => ledger.update({}),
      onWait: ({ on }) => ledger.update({ waitingFor: `model: ${on}` }),
    });
  const send = (output: number) =>
    ledger
      .step({ input: request.input, output }, call, (outcome) => outcome.usage)
      .pipe(Effect.tapErrorTag("ModelFailure", (failure) => keepFailure(handle, failure, ledger)));

  const room = outputRoom(maintainer);
  const reply = yield* Effect.catchIf(
    send(room),
    (failure) => failure.code === "reasoning_used_output",
    () => send(room * MORE_ROOM),
  );
  const { text, calls } = formats[model.format].read(reply.items);
  if (calls.length > 0) return yield* new BadNarrative({ code: "narrative_calls_tools", message: "It called a tool" });
  const fault = narrativeFault(text.trim(), { ...terms, maxTokens: narrativeTokens });
  return fault ? yield* new BadNarrative(fault) : text.trim();
});
