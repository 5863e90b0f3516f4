/**
 * The call loop, which the library, runs, the proxy and the adapters all use. Each round builds a request, sends it and
 * stores the reply. The loop goes on for as long as the model calls only the engine's own tools.
 */

import { isDeepStrictEqual } from "node:util";
import * as Effect from "effect/Effect";
import type * as Exit from "effect/Exit";
import * as Result from "effect/Result";
import { fullBudget, serves } from "../../core/decision-context.ts";
import type { Message } from "../../core/ingest.ts";
import { isStub } from "../../core/items.ts";
import { scaled } from "../../core/pressure.ts";
import { windowOf } from "../../core/state.ts";
import { messageTokens } from "../../core/tokens.ts";
import type { Usage } from "../../protocol/content.ts";
import {
  type ContextOverflow,
  EngineRoundsExceeded,
  type InvalidInput,
  type StoreFailure,
} from "../../protocol/errors.ts";
import type { JsonObject } from "../../protocol/json.ts";
import type { View } from "../../protocol/view.ts";
import { ROUND_BREAK } from "../../providers/rounds.ts";
import { sumUsage } from "../../providers/usage.ts";
import { bodyOf, type Handle, type LastRequest, type Learnt, lastRequestAt, remember } from "../handle.ts";
import { type OwnModel, withOwnModel } from "../maintenance/own-model.ts";
import { afterAppend } from "../maintenance/schedule.ts";
import { type ChosenModel, learnDialect, termsFor, underLimit } from "../model/choice.ts";
import { ModelFailure, type Reply } from "../model/model.ts";
import { traced } from "../telemetry.ts";
import { type Appended, type Stored, storeMessages } from "./append.ts";
import { dropReasoningAfter, filesIn, REPAIRS } from "./repairs.ts";
import { type BuiltRequest, buildView, type RequestOptions } from "./request.ts";
import { hostRequestSize, unhidden, wholeHistory, withoutPreviews } from "./unhidden.ts";

/** After this many rounds in a row with only the engine's tools the model is told to move on, and soon stopped. */
const ENGINE_ROUNDS = 12;
const ENGINE_ROUNDS_AFTER_TELLING = 4;
/** At this many pauses the turn goes to the host unfinished, and its next call carries on. */
const PAUSES = 8;

/** All that one call needs. The loop changes none of it. */
export interface ManagedCall<E> {
  readonly model: ChosenModel;
  /** `context` and `instruction` go with the first round only. */
  readonly options?: RequestOptions;
  /** Sends one request to the model. It fails for a reply that must not be stored. */
  send(request: RoundRequest): Effect.Effect<Reply, E>;
  /** Stores a reply and serves the engine's calls in it. Default: as `append` does. */
  store?(handle: Handle, reply: Reply): Effect.Effect<Stored, InvalidInput | StoreFailure>;

  /** The model cannot call `fold_read`, so hidden text would be lost to it. It is sent as much as fits its context. */
  readonly cannotReadBack?: boolean;
  /** The items of each message in the host's own request. A model that cannot read back is sent that, if it fits. */
  readonly hostMessages?: readonly (readonly JsonObject[])[];
  /** The context limit is a guess, so only the provider may refuse a request as too long. */
  readonly isLimitAssumed?: boolean;
  readonly prefill?: Prefill | undefined;
  /** Changes each view just before it takes the provider's form, in every round and in a narrative's request. */
  readonly editView?: Handle["editView"];

  /** Writes the narratives that the call comes to need, unless the handle has a maintenance model or wants none. */
  readonly ownModel?: OwnModel | undefined;
  /** Hears what each of those narratives spent. */
  readonly onNarrativeUsage?: ((usage: Usage) => void) | undefined;
  /** With `false`, no model is asked for a narrative during the call. */
  readonly narrate?: boolean;
}

/** The start of a reply, which the host has written for the model to carry on. Every request ends with it. */
export interface Prefill extends Message {
  /**
   * Stores the prefill, if the log lacks it. It runs just before the reply is stored: any sooner, and the user's
   * message would count as answered.
   */
  readonly store?: Effect.Effect<void, InvalidInput | StoreFailure> | undefined;
}

export interface RoundRequest extends BuiltRequest {
  /** The engine has changed nothing, so a host that has a request of its own should send that in place of `body`. */
  readonly untouched: boolean;
  /** Whether a call by this name is the engine's, which a stream must keep from the host. */
  serves(name: string): boolean;
}

interface Round {
  readonly reply: Reply;
  readonly appended: Appended;
}

/** The reply that is for the host, after any rounds that only the engine served. */
export interface ManagedReply<Pending = JsonObject> extends Omit<Appended<Pending>, "ids"> {
  /** The prose of every round. */
  readonly text: string;
  /** The last round's reply, as the provider wrote it. It is in the log already. */
  readonly items: readonly JsonObject[];
  /** Over all rounds, and any narrative that the same model wrote on the way. */
  readonly usage: Usage;
}

export type ManagedError = InvalidInput | ContextOverflow | StoreFailure | EngineRoundsExceeded;

/** Whether a round ends the call. */
export const isForHost = ({ pending, done }: Appended): boolean => pending.length > 0 || done;

/** Runs the loop, and has the handle remember what it learnt. */
export const managedCall = <E>(handle: Handle, call: ManagedCall<E>): Effect.Effect<ManagedReply, E | ManagedError> =>
  Effect.uninterruptible(
    Effect.flatMap(callLoop(handle, call), ({ exit, learnt }) => {
      remember(handle, learnt);
      return exit;
    }),
  );

/** Gives how the call ended and what it learnt, whether it succeeded, failed or was interrupted. */
const callLoop = Effect.fnUntraced(function* <E>(given: Handle, call: ManagedCall<E>) {
  const start = { ...given, ...termsFor(given, call.model), editView: call.editView };
  let handle: Handle =
    call.narrate === false
      ? { ...start, maintainer: undefined }
      : yield* withOwnModel(start, call.ownModel, call.onNarrativeUsage);
  let { prefill } = call;
  /** The log's length when this call first sent more than the view, as it does for a model that cannot read back. */
  let leftViewAt: number | undefined;

  /** Sends a round's request. If the provider refuses it, each repair is tried once, where it changes the request. */
  const send = Effect.fnUntraced(function* (options: RequestOptions, isFirstRound: boolean) {
    let attempt: ManagedCall<E> = { ...call, options, prefill };
    let built = yield* buildRequest(handle, attempt, isFirstRound);
    for (let untried = REPAIRS; ; ) {
      handle = { ...handle, lastRequest: built.lastRequest };
      if (!built.isView && !call.hostMessages) leftViewAt ??= handle.journal.state.seq;
      const { log, state } = handle.journal;
      const sent = yield* Effect.result(
        traced(call.send(built.request), (otel) =>
          otel.forConversation(log.id, "agent", built.isView && windowOf(state).items.some(isStub)),
        ),
      );
      if (Result.isSuccess(sent)) return sent.success;

      const { failure } = sent;
      const refusal = failure instanceof ModelFailure && {
        failure,
        handle,
        tokens: built.request.tokens,
        files: filesIn(handle, built.view),
      };
      const repair = refusal && untried.find(({ fits }) => fits(refusal));
      if (!repair) return yield* Effect.fail(failure);
      untried = untried.filter((other) => other !== repair);

      const { dialect: change, ...learnt } = yield* repair.apply(refusal);
      const repaired = { ...handle, ...learnt, dialect: { ...handle.dialect, ...change } };
      if (failure.code === "overflow") attempt = { ...attempt, isLimitAssumed: false };
      const again = yield* Effect.catchTag(buildRequest(repaired, attempt), "ContextOverflow", () =>
        Effect.fail(failure),
      );
      if (isSameRequest(again.request, built.request)) return yield* Effect.fail(failure);
      if (change) learnDialect(handle, call.model, change);
      [handle, built] = [repaired, again];
    }
  });

  const store = Effect.fnUntraced(function* (reply: Reply) {
    // A prefill is kept until a reply continues it. Rounds that call only the engine's tools do not.
    if (prefill && !callsOnlyTheEngine(handle, reply)) {
      if (prefill.store) {
        yield* prefill.store;
        handle = { ...handle, lastRequest: handle.lastRequest && lastRequestAt(handle.journal.state) };
      }
      prefill = undefined;
    }
    const { appended, lastRequest } = yield* call.store?.(handle, reply) ??
      storeMessages(handle, reply.items, { usage: reply.rawUsage });
    handle = { ...handle, lastRequest };
    yield* afterAppend(handle);
    return appended;
  });

  const loop = Effect.gen(function* () {
    const rounds: Round[] = [];
    let pauses = 0;
    let { options = {} } = call;
    while (rounds.length - pauses < ENGINE_ROUNDS + ENGINE_ROUNDS_AFTER_TELLING) {
      const reply = yield* send(options, rounds.length === 0);
      const appended = yield* store(reply);
      rounds.push({ reply, appended });

      const goesOn = !isForHost(appended) || (reply.paused && appended.done && ++pauses < PAUSES);
      if (!goesOn) {
        // Providers tie reasoning to the request before it, and later requests will differ from these, so drop it.
        if (leftViewAt !== undefined) yield* dropReasoningAfter(handle, leftViewAt);
        return joinRounds(handle, rounds, { reply, appended });
      }
      if (rounds.length - pauses !== ENGINE_ROUNDS) continue;
      const orders = [options.instruction, handle.settings.texts.enoughEngineCalls];
      options = { ...options, instruction: orders.filter(Boolean).join("\n") };
    }
    const message = `The model called only context tools ${rounds.length - pauses} times in a row`;
    return yield* new EngineRoundsExceeded({ message });
  });

  const exit: Exit.Exit<ManagedReply, E | ManagedError> = yield* Effect.exit(Effect.interruptible(loop));
  const { settings, dialect, learntLimit, usesOwnModel, lastRequest } = handle;
  return { exit, learnt: { settings, dialect, learntLimit, usesOwnModel, lastRequest } satisfies Learnt };
}, Effect.scoped);

function callsOnlyTheEngine({ format, journal, settings }: Handle, reply: Reply): boolean {
  const { calls } = format.read(reply.items);
  return calls.length > 0 && calls.every(({ name }) => serves({ state: journal.state, settings }, name));
}

function joinRounds({ format }: Handle, rounds: readonly Round[], last: Round): ManagedReply {
  const { pending, done, windowId } = last.appended;
  const texts = rounds.map(({ reply }) => format.read(reply.items).text).filter((text) => text !== "");
  return {
    pending,
    done: done && !last.reply.paused,
    windowId,
    results: rounds.flatMap(({ appended }) => appended.results),
    text: texts.join(ROUND_BREAK),
    items: last.reply.items,
    usage: sumUsage(rounds.flatMap(({ reply }) => reply.usage ?? [])),
  };
}

interface Built {
  readonly request: RoundRequest;
  /** Undefined if the host's own request is sent in place of a view. */
  readonly lastRequest: LastRequest | undefined;
  /** Whether it shows just the log's own view, which the next request will extend. */
  readonly isView: boolean;
  /** Absent if the host's own request is sent. */
  readonly view?: View;
}

/** Builds one request. It is the log's view, unless the model cannot read back and more fits. */
const buildRequest = Effect.fnUntraced(function* <E>(
  handle: Handle,
  { options = {}, prefill, isLimitAssumed, cannotReadBack, hostMessages }: ManagedCall<E>,
  isFirstTry = false,
): Effect.fn.Return<Built, InvalidInput | ContextOverflow | StoreFailure> {
  const { journal, settings, learntLimit } = handle;
  const { budget } = cannotReadBack
    ? underLimit({ ...settings, budget: fullBudget(settings.contextLimit) }, learntLimit)
    : settings;
  const reserved = prefill?.store ? scaled(windowOf(journal.state), messageTokens(prefill.content)) : 0;
  const room = Math.max(1, settings.contextLimit - reserved);
  const within = (contextLimit: number) =>
    buildView({ ...handle, settings: { ...settings, contextLimit, budget: Math.min(budget, contextLimit) } }, options);
  const own = yield* isLimitAssumed
    ? Effect.catchTag(within(room), "ContextOverflow", ({ tokens }) => within(room + tokens))
    : within(room);

  const { state } = own.lastRequest;
  const isServed = (name: string): boolean => serves({ state, settings }, name);
  const mayGoWhole = cannotReadBack && hostMessages && isFirstTry && state.managed;
  const hostTokens = mayGoWhole ? hostRequestSize(handle, hostMessages, budget) : undefined;
  if (hostTokens !== undefined) {
    const request = { body: {}, tokens: hostTokens, untouched: true, serves: isServed };
    return { request, lastRequest: undefined, isView: false };
  }

  const ways = hostMessages ? [withoutPreviews] : [wholeHistory, withoutPreviews];
  const shown = cannotReadBack && !prefill ? yield* unhidden(handle, own, ways) : own;
  const body = bodyOf(handle, prefill ? endingInPrefill(shown.view, prefill, state.seq + 1) : shown.view);
  const request = { body, tokens: shown.tokens + reserved, untouched: !state.managed, serves: isServed };
  return { request, lastRequest: shown.lastRequest, isView: shown === own, view: shown.view };
});

/** Adds a prefill that the log lacks. One that it holds is made the last part, by leaving out the state record. */
function endingInPrefill(view: View, { raw, content, store }: Prefill, id: number): View {
  const parts: View["parts"] = store
    ? [...view.parts, { kind: "message", id, raw, content, voided: view.engaged }]
    : view.parts.slice(0, view.parts.findLastIndex(({ kind }) => kind !== "record") + 1);
  return { ...view, parts };
}

const isSameRequest = (a: RoundRequest, b: RoundRequest): boolean =>
  a.untouched === b.untouched && isDeepStrictEqual(a.body, b.body);
