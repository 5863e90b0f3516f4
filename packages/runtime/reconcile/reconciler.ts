import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import * as Scope from "effect/Scope";
import { klona } from "klona/json";
import { serves } from "../../core/scene.ts";
import type { State } from "../../core/state.ts";
import { InvalidInput } from "../../protocol/errors.ts";
import { merged } from "../../protocol/given.ts";
import type { Address } from "../../store/store.ts";
import { formats } from "../../wire/formats.ts";
import { hashOf } from "../hash.ts";
import { ModelFailure, type Reply } from "../model/model.ts";
import { type ConversationOptions, settingsOf } from "../options.ts";
import { type Build, type Keep, type ManagedError, type ManagedReply, managedCall } from "../step/managed-call.ts";
import type { BuiltRequest } from "../step/request.ts";
import { systemItems } from "../step/setup.ts";
import { addressOf, openHandle, type Workspace } from "../workspace.ts";
import type { Home } from "./branch.ts";
import { includeInBasis, prefillOf, viewRequest, wholeRequest } from "./build.ts";
import { keepExcerpt } from "./excerpt.ts";
import { isReadable, type Known, learn, recognise, type Sent, splitHistory } from "./history.ts";
import type { HostForm, Items } from "./host-form.ts";
import { allowanceFor, locate } from "./locate.ts";
import { dropReasoning, recordReply, recordRequest } from "./record.ts";
import { boundPrompt, type Session, WarmSessions } from "./warm.ts";

/** One request of a host that resends all that it has. Everything in it is plain JSON. */
export interface HostRequest extends Omit<ConversationOptions, "format"> {
  readonly form: HostForm;
  /** The host's name for the conversation. Without one, it is known by its history alone. */
  readonly id?: string;
  /** System messages that open it join the prompt. Later ones stay in place. */
  readonly history: readonly object[];
  /** A prompt that the host keeps apart from its history: its text, or its messages. */
  readonly system?: string | readonly object[];
  readonly hostTools?: readonly object[];
  /** `contextLimit` is a guess, so only the provider may refuse a request as too long. */
  readonly isLimitAssumed?: boolean;
}

/** One round's request. A call has several if the model uses the engine's tools, or after an overflow. */
export interface Outgoing extends BuiltRequest {
  /** Nothing need be changed, so the host's own request should be sent in place of `body`. */
  readonly untouched: boolean;
  readonly conversation: Address;
  /** Whether a call by this name is the engine's, which a stream must keep from the host. */
  serves(name: string): boolean;
}

export interface HostReply extends ManagedReply {
  /** What to give the host: the prose of every round, and only the calls that are its own. */
  readonly delivered: Items;
  /** Differs from the one in `Outgoing` if the call lost a race. */
  readonly conversation: Address;
}

export interface Reconciler {
  /**
   * Finds the conversation, appends what is new or branches, and runs the managed call. `send` fails for a reply that
   * must not be stored, such as one that was cut off; the host may still be given it, and send it back as history.
   * A `ModelFailure` with the code `overflow` gets one smaller retry. Calls may run at the same time.
   */
  call<E>(
    request: HostRequest,
    send: (request: Outgoing) => Effect.Effect<Reply, E>,
  ): Effect.Effect<HostReply, E | ManagedError>;
}

/** A branch in memory is stored once its history has grown by this factor, which pays for the copy. */
const SETTLED_GROWTH = 1.25;

/** A warm session is found by its newest reply, so that nothing else need be hashed. */
const warmKey = (root: string, at: number, reply: Known | undefined): string => `${root}:${at}:${reply?.digest}`;

function keyOfRequest(form: HostForm, root: string, messages: readonly Sent[]): string {
  const at = messages.findLastIndex(
    ({ items }) => isReadable(items) && formats[form.format].read(items).role === "assistant",
  );
  const reply = messages[at];
  return warmKey(root, at, reply && Result.getOrUndefined(learn(form, reply, root)));
}

function keyOfSession(root: string, { history }: Session): string {
  const at = history.findLastIndex((message) => message.isReply);
  return warmKey(root, at, history[at]);
}

function continues(history: readonly Known[], prompt: string, session: Session): boolean {
  const held = session.history;
  return history[held.length - 1]?.prefix === held.at(-1)?.prefix && (boundPrompt(session, held) ?? prompt) === prompt;
}

const promptOf = ({ form, system = [] }: HostRequest, opening: Items): readonly object[] => [
  ...systemItems(formats[form.format], system),
  ...opening,
];

/**
 * Whether a request was refused for reasoning that the engine is to blame for. A managed view holds what the host may
 * have dropped, as on a change of model. An untouched one may hold what was signed under a managed view.
 */
const refusesReasoning = (failure: unknown, { managed }: State): boolean =>
  failure instanceof ModelFailure &&
  failure.status === 400 &&
  (managed ? /signature|encrypted.content|bound to a different/i : /bound to a different conversation/).test(
    failure.message,
  );

/** Lives as long as the workspace. Make one and keep it: it holds the warm conversations. */
export const makeReconciler = Effect.fnUntraced(function* (workspace: Workspace): Effect.fn.Return<Reconciler> {
  const warm = new WarmSessions();
  yield* Scope.addFinalizer(workspace.scope, warm.close);

  /** The session that holds the longest start of the history: the warm one if that is still good, or else the store's. */
  const resume = Effect.fnUntraced(function* (
    request: HostRequest,
    home: Home,
    root: string,
    messages: Sent[],
    prompt: string,
  ) {
    const key = keyOfRequest(request.form, root, messages);
    const found = warm.take(key);
    const putBack = Effect.sync(() => found && warm.put(key, found));
    const history = yield* Effect.onError(recognise(request.form, messages, root, found?.history ?? []), () => putBack);
    if (!found || !continues(history, prompt, found)) yield* putBack;
    else if (yield* Effect.orElseSucceed(found.branch.follow(), () => false)) return { session: found, history };
    else yield* found.branch.close;

    const { branch, held, isPrivate } = yield* locate(home, history, prompt);
    const handle = yield* openHandle({ ...workspace, store: branch.store }, branch.log, request);
    const session: Session = {
      branch,
      handle,
      history: history.slice(0, held),
      openedWith: history.length,
      prompt,
      isPrivate,
    };
    return { session, history };
  });

  const call = Effect.fnUntraced(function* <E>(
    request: HostRequest,
    send: (request: Outgoing) => Effect.Effect<Reply, E>,
  ): Effect.fn.Return<HostReply, E | ManagedError> {
    const { form, id } = request;
    const { namespace } = yield* addressOf(id ?? "unnamed", request);
    const tuning = merged(workspace.options, request);
    // What is hidden from a model with no read tool is lost to it, which only the limit or a stated budget justifies.
    const showsAll = tuning.tools === "none" && tuning.budget === undefined;
    const asked = yield* Effect.fromResult(settingsOf(showsAll ? { ...tuning, budget: tuning.contextLimit } : tuning));
    const { system, messages } = yield* Effect.fromResult(splitHistory(form, request.history));
    if (messages.length === 0) {
      return yield* new InvalidInput({ place: "messages", problem: "Expected a message besides the system prompt" });
    }
    const home = { store: workspace.store, namespace, id, format: form.format };
    const root = hashOf(JSON.stringify([namespace, id, form.format]));
    const setup = { system: promptOf(request, system), tools: request.hostTools ?? [] };
    const prompt = id === undefined ? hashOf(JSON.stringify(setup.system)) : "";
    const { session, history } = yield* resume(request, home, root, messages, prompt);
    session.prompt = prompt;
    const { branch, handle, learned = asked } = session;
    const settings = {
      ...asked,
      contextLimit: Math.min(asked.contextLimit, learned.contextLimit),
      budget: Math.min(asked.budget, learned.budget),
    };
    handle.settings = settings;
    // A closure made here would keep the whole request alive for as long as the session.
    branch.allowance = allowanceFor.bind(undefined, home, history);
    branch.isInUse = true;
    const conversation = (): Address => ({ namespace, id: branch.log.id });

    let prefill = prefillOf(handle, history, session.history.length);
    const stored = prefill?.isNew ? history.slice(0, -1) : history;
    const ceiling = request.isLimitAssumed ? (session.learned?.contextLimit ?? Infinity) : settings.contextLimit;
    let mayGoWhole = showsAll;
    let whole: BuiltRequest | undefined;

    const build: Build = (_handle, options, isRetry) =>
      Effect.gen(function* () {
        const view = viewRequest(handle, options, prefill);
        const built = yield* request.isLimitAssumed && !isRetry
          ? Effect.catchTag(view, "ContextOverflow", ({ tokens }) => viewRequest(handle, options, prefill, tokens))
          : view;
        // The log may have been folded for a request with tools, or under a limit that is only assumed.
        whole = mayGoWhole && handle.journal.state.managed ? wholeRequest(handle, history, ceiling) : undefined;
        mayGoWhole = false;
        return whole ?? built;
      });

    const keep: Keep = Effect.fnUntraced(function* (round, earlier) {
      if (prefill?.isNew) {
        yield* recordRequest(session, history, messages, setup);
        includeInBasis(handle);
      }
      prefill = undefined;
      return yield* recordReply(session, form, round, earlier);
    });

    const exchange = Effect.gen(function* () {
      if (!branch.isStored && history.length >= session.openedWith * SETTLED_GROWTH) yield* branch.save();
      yield* recordRequest(session, stored, messages, setup);
      yield* keepExcerpt(workspace, session);
      const attempt = managedCall(
        handle,
        {},
        (built) => {
          const scene = { state: handle.basis?.state ?? handle.journal.state, settings };
          const untouched = built === whole || !scene.state.managed;
          return send({ ...built, untouched, conversation: conversation(), serves: (name) => serves(scene, name) });
        },
        keep,
        build,
      );
      const reply = yield* Effect.catch(attempt, (failure) =>
        refusesReasoning(failure, handle.journal.state)
          ? Effect.andThen(dropReasoning(session), attempt)
          : Effect.fail(failure),
      );
      yield* keepExcerpt(workspace, session);
      return { ...reply, delivered: klona(session.history.at(-1)?.items ?? []), conversation: conversation() };
    });

    /** A session whose log has rounds that the host never got no longer matches its history. */
    const release = Effect.suspend(() => {
      branch.isInUse = false;
      if (handle.settings !== settings) session.learned = handle.settings;
      const isStranded = session.hasUndelivered || session.history.length < stored.length;
      return isStranded ? branch.close : Effect.sync(() => warm.put(keyOfSession(root, session), session));
    });
    return yield* Effect.ensuring(exchange, release);
  });

  return { call };
});
