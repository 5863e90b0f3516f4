import * as Data from "effect/Data";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import { type NarrativeFault, type NarrativeTerms, narrativeFault, withoutSlips } from "../../core/folds/narrative.ts";
import { budgetOf } from "../../core/pressure.ts";
import { countTokens } from "../../core/tokens.ts";
import type { Usage } from "../../protocol/content.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { formatNamed } from "../../providers/formats.ts";
import { withoutInlineReasoning } from "../../providers/stream/reply.ts";
import { sumUsage } from "../../providers/usage.ts";
import type { Handle } from "../handle.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { keepFailure } from "../ledger/records.ts";
import type { Delta, ModelFailure, Reply } from "../model/model.ts";
import { traced } from "../telemetry.ts";
import type { Maintainer } from "./options.ts";
import type { NarrativeSource } from "./source.ts";

/** The model gave no narrative that may be stored. */
export class BadNarrative extends Data.TaggedError("BadNarrative")<{
  readonly code: NarrativeFault["code"] | "narrative_calls_tools" | "narrative_no_room";
  readonly message: string;
}> {}

/** One attempt to have a narrative written. It is a run of its own, with its own limits and record. */
export interface SubRun {
  readonly handle: Handle;
  readonly maintainer: Maintainer;
  readonly ledger: Ledger;
  readonly source: NarrativeSource;
}

/** How much more output a second try gets, when reasoning has used up the first. */
const MORE_ROOM = 4;
/** Low, because models write more words than they are asked for, and an identifier takes several tokens. */
const WORDS_PER_TOKEN = 0.35;
/**
 * A checkpoint must save tokens, so its narrative is kept small beside the budget and beside the history it replaces.
 */
const SHARE_OF_BUDGET = 1 / 6;
const SHARE_OF_HISTORY = { asked: 1 / 6, allowed: 1 / 2 };
const LEAST_CAP = 150;
/** A streamed reply is counted again after this many characters. */
const COUNT_EVERY = 200;
/** The limit assumed, as a share of the request, when a model refuses it as too long and does not say what it takes. */
const UNDER_REFUSED = 0.75;

function capOf({ handle, maintainer, source }: SubRun, share: number): number {
  const budget = budgetOf(handle.settings, source.window);
  const fits = Math.min(budget * SHARE_OF_BUDGET, source.historyTokens * share);
  return Math.floor(Math.min(maintainer.narrativeTokens, Math.max(LEAST_CAP, fits)));
}

/** The length to ask for, in words, given that at most `tokens` would be welcome. */
export const wordsFor = (subRun: SubRun, tokens = Number.POSITIVE_INFINITY): number =>
  Math.round(Math.min(tokens, capOf(subRun, SHARE_OF_HISTORY.asked)) * WORDS_PER_TOKEN);

const gotNoAnswer = ({ code, retryable }: ModelFailure): boolean =>
  code === "total_timeout" || (retryable && code !== "empty_reply");

const answerIn = (text: string): string => withoutInlineReasoning(text).trim();

/** Calls the model, and hangs up once its text is past the cap: one that loops would run on to the output limit. */
const callWithin = Effect.fnUntraced(function* (subRun: SubRun, body: JsonObject, maxOutputTokens: number) {
  const { maintainer, ledger } = subRun;
  const cap = capOf(subRun, SHARE_OF_HISTORY.allowed);
  const overrun = yield* Deferred.make<never, BadNarrative>();
  let text = "";
  let countAt = cap;
  const onDelta = (delta: Delta): void => {
    ledger.update({});
    if (delta.type === "text") text += delta.text;
    if (text.length < countAt) return;
    countAt = text.length + COUNT_EVERY;
    if (countTokens(answerIn(text)) <= cap) return;
    const message = `It ran past its cap of ${cap} tokens`;
    Deferred.doneUnsafe(overrun, Effect.fail(new BadNarrative({ code: "narrative_too_long", message })));
  };
  const call = maintainer.model.call(body, {
    maxOutputTokens,
    deadline: ledger.deadline,
    leavesNoCopy: !maintainer.wantsCopies,
    onDelta,
    onWait: ({ on }) => ledger.update({ waitingFor: `model: ${on}` }),
  });
  const named = traced(call, (otel) => otel.forConversation(subRun.handle.journal.log.id, "narrative"));
  return yield* Effect.raceFirst(named, Deferred.await(overrun));
});

/** One step of the sub-run. A failed request is kept in the log. */
function send(subRun: SubRun, body: JsonObject, size: { readonly input: number; readonly output: number }) {
  const { handle, maintainer, ledger } = subRun;
  // A stream that we stopped reports no usage, so it is estimated.
  const usageOf = (outcome: Reply | ModelFailure | BadNarrative): Usage | undefined => {
    const usage =
      outcome instanceof BadNarrative
        ? { input: size.input, cached: 0, output: capOf(subRun, SHARE_OF_HISTORY.allowed), reasoning: 0 }
        : outcome.usage;
    if (!usage) return undefined;
    ledger.update({ usage: sumUsage([ledger.record.usage ?? [], usage].flat()) });
    maintainer.onUsage?.(usage);
    return usage;
  };
  return ledger
    .step(size, (output) => callWithin(subRun, body, output), usageOf)
    .pipe(
      Effect.tap(() =>
        Effect.sync(() => {
          maintainer.isDown = false;
        }),
      ),
      Effect.tapErrorTag("ModelFailure", (failure) => {
        maintainer.isDown = gotNoAnswer(failure);
        if (failure.code === "overflow") {
          const { contextLimit = size.input * UNDER_REFUSED } = failure;
          maintainer.contextLimit = Math.min(contextLimit, maintainer.contextLimit ?? contextLimit);
        }
        return keepFailure(handle, failure, ledger);
      }),
    );
}

/** Sends a request of `input` tokens, and gives the narrative in the reply if it may be stored. */
export const askForNarrative = Effect.fnUntraced(function* (
  subRun: SubRun,
  { body, input }: { readonly body: JsonObject; readonly input: number },
  terms: Omit<NarrativeTerms, "maxTokens">,
) {
  const output = subRun.maintainer.outputTokens;
  const reply = yield* Effect.catchIf(
    send(subRun, body, { input, output }),
    (failure) => failure.code === "reasoning_used_output",
    () => send(subRun, body, { input, output: output * MORE_ROOM }),
  );
  const { text, calls } = formatNamed(subRun.maintainer.model.format).read(reply.items);
  if (calls.length > 0) return yield* new BadNarrative({ code: "narrative_calls_tools", message: "It called a tool" });
  const narrative = withoutSlips(answerIn(text), terms.source);
  const fault = narrativeFault(narrative, { ...terms, maxTokens: capOf(subRun, SHARE_OF_HISTORY.allowed) });
  return fault ? yield* new BadNarrative(fault) : narrative;
});
