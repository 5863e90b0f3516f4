import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import { fullBudget } from "../../core/decision-context.ts";
import type { Usage } from "../../protocol/content.ts";
import { InvalidInput, type StoreFailure } from "../../protocol/errors.ts";
import { merged } from "../../protocol/given.ts";
import type { View } from "../../protocol/view.ts";
import type { Renumber } from "../../providers/citations.ts";
import type { Format, Items } from "../../providers/format.ts";
import { allowsAnyTool } from "../../providers/tool-choice.ts";
import type { Address, Log } from "../../store/store.ts";
import { type Handle, remember } from "../handle.ts";
import { type OwnModel, wantsOwnModel } from "../maintenance/own-model.ts";
import { afterAppend } from "../maintenance/schedule.ts";
import { termsFor } from "../model/choice.ts";
import type { Reply } from "../model/model.ts";
import { pricesFor } from "../model/prices.ts";
import { type ConversationOptions, type EngineOptions, settingsOf } from "../options.ts";
import {
  type ManagedError,
  type ManagedReply,
  managedCall,
  type Prefill,
  type RoundRequest,
} from "../step/call-loop.ts";
import { systemItems } from "../step/setup.ts";
import { addressOf, type Workspace } from "../workspace.ts";
import { renumbererFor } from "./citations.ts";
import { type HostMessage, hostMessages, isReply, itemsIn, splitHistory } from "./host-message.ts";
import { findKept, type Kept, type KeptIds } from "./kept.ts";
import { type Owner, ownerOf } from "./keys.ts";
import { locate } from "./locate.ts";
import { withHostsVersions } from "./overlay.ts";
import { recordFailed, recordHistory, recordReply, recordUnusable, releasePins, type UnusableReply } from "./record.ts";
import { shedsOld } from "./removals.ts";
import { StepReplies } from "./step-replies.ts";
import { RecentHistories, WarmSessions } from "./warm.ts";

/** One request of a host that resends all that it has. Everything in it is plain JSON. */
export interface HostRequest extends Omit<ConversationOptions, "format"> {
  /** The context limit is a guess, so only the provider may refuse a request as too long. */
  readonly isLimitAssumed?: boolean;
  readonly format: Format;
  /** The host's name for the conversation. Without one, it is known by its history alone. */
  readonly id?: string;
  /**
   * For a caller whose namespace changes with a cookie or a token. That namespace is `realm`, or ends in `@` and `realm`.
   * A history that holds a reply which was served in another such namespace goes on there.
   */
  readonly realm?: string | undefined;
  /** Where an earlier version stored this caller's conversations. One that is found only there goes on there. */
  readonly formerNamespace?: string | undefined;
  /** System messages that open it join the prompt. Later ones stay in place. */
  readonly history: readonly object[];
  /** A prompt that the host keeps apart from its history: its text, or its messages. */
  readonly system?: string | readonly object[];
  readonly hostTools?: readonly object[];
  /** As the API or the framework writes it. */
  readonly toolChoice?: unknown;
  /** The places in `history` to keep in view, each from when it is first sent. Left out, the pins stay as they were. */
  readonly pins?: ReadonlySet<number> | undefined;
  readonly model?: HostModel;
  /** A request that only answers the newest calls goes on with their conversation, even under a new setup. */
  readonly hasHandoffs?: boolean;
  /** The host parses its answer, so it gets no text from the engine's rounds before that. */
  readonly isStructured?: boolean | undefined;
  /** The program that sent it, such as `claude-cli/2.1.0`. */
  readonly client?: string;
  /** The ids that the reply so far may reach the host under, if a later request is to find its history by them. */
  readonly keptAs?: () => KeptIds;
  /** The id that the host gave in place of the start of `history`. */
  readonly previousId?: string | undefined;
  /** The log that `findKept` gave the start of `history` from. The request goes on there, even under a new setup. */
  readonly servedBy?: Log | undefined;
}

/** The model that a request is for. */
export interface HostModel {
  readonly name: string;
  readonly baseUrl?: string | undefined;
  /** Any of the request's own fields that can hold a cache marker. */
  readonly fields?: object | undefined;
  /** How to have it write a narrative. It is let go when the call ends. */
  readonly own: OwnModel;
  /** Hears what each call for a narrative spent. */
  readonly onUsage?: (usage: Usage) => void;
}

/** One round's request. A call has several if the model uses the engine's tools, or after an overflow. */
export interface Outgoing extends RoundRequest {
  readonly conversation: Address;
  /** The call's replies so far, the same for every round. The host takes its reply from them, even if the call fails. */
  readonly replies: StepReplies;
  /** The reply must pass through this before it is shown or returned, so that it cites the host's history. */
  readonly renumber: Renumber;
  /** Tells of a reply that the host gets but that must not be stored, such as one that was cut off. */
  unusable(reply: UnusableReply): void;
  /** Tells of the output that came with a failure. It joins `replies` unless the round is tried again. */
  failedWith(items: Items): void;
}

export interface HostReply extends ManagedReply {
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
  /** Finds the reply that has this id among its `keptAs`, whoever was given it. */
  findKept(format: Format, namespace: string, id: string): Effect.Effect<Kept | undefined, StoreFailure>;
}

const NO_LIMIT = 2 ** 31;

/** A reply without calls that ends a history, for the model to carry on. */
function prefillOf(format: Format, history: readonly HostMessage[]): Prefill | undefined {
  const last = history.at(-1);
  if (!last || !isReply(last) || history.length === 1) return undefined;
  const content = format.read(last.items);
  return content.calls.length > 0 ? undefined : { raw: last.items, content };
}

/** The settings for a request, before its model's prices are known. */
function settingsFor(tuning: EngineOptions & ConversationOptions, { toolChoice, isLimitAssumed }: HostRequest) {
  // What is hidden from a model that cannot call the read tools is lost to it, so it is shown all that fits its limit.
  // The exception is a user who has turned the tools off and still set a budget.
  const showsAll = !allowsAnyTool(toolChoice) || (tuning.tools === "none" && tuning.budget === undefined);
  const most = isLimitAssumed ? NO_LIMIT : tuning.contextLimit;
  const settings = settingsOf(
    showsAll ? { ...tuning, tools: "none", contextLimit: most, budget: fullBudget(most) } : tuning,
  );
  return Effect.map(Effect.fromResult(settings), (asked) => ({ asked, showsAll }));
}

/** Lives as long as the workspace. Make one and keep it: it holds the warm conversations. */
export const makeReconciler = Effect.fnUntraced(function* (workspace: Workspace): Effect.fn.Return<Reconciler> {
  const warm = new WarmSessions();
  const recent = new RecentHistories();
  yield* Scope.addFinalizer(
    workspace.scope,
    Effect.sync(() => [warm.clear(), recent.clear()]),
  );

  const call = Effect.fnUntraced(function* <E>(
    request: HostRequest,
    send: (request: Outgoing) => Effect.Effect<Reply, E>,
  ): Effect.fn.Return<HostReply, E | ManagedError> {
    const { format, ...options } = request;
    const { id: name, model, pins } = options;
    const { namespace } = yield* addressOf(name ?? "unnamed", request);
    const tuning = merged(workspace.options, options);
    const { asked, showsAll } = yield* settingsFor(tuning, request);
    const { system, sent } = yield* Effect.fromResult(splitHistory(format, request.history, pins));
    if (sent.length === 0) {
      return yield* new InvalidInput({ place: "messages", problem: "Expected a message besides the system prompt" });
    }
    const setup = { system: [...systemItems(format, request.system ?? []), ...system], tools: request.hostTools ?? [] };
    const marked = [...setup.tools, ...setup.system, ...request.history, model?.fields];
    const prices = yield* pricesFor(model?.name ?? "", marked, tuning.prices);
    const settings = { ...asked, prices, client: request.client };
    const chosen = { name: model?.name ?? "", baseUrl: model?.baseUrl, fields: model?.fields, settings };

    const { realm, formerNamespace, hasHandoffs, servedBy, keptAs = () => ({ ids: [], rounds: [] }) } = request;
    const ownerIn = (place: Pick<Owner, "namespace" | "realm" | "guestIn">) =>
      ownerOf({ ...place, name, format: format.name }, setup, hasHandoffs);
    const caller = ownerIn({ namespace, realm });
    const others: Owner[] = [
      ...(realm ? [{ ...caller, guestIn: "realm" as const }] : []),
      ...(formerNamespace ? [ownerIn({ namespace: formerNamespace, guestIn: "namespace" })] : []),
    ];
    const history = yield* hostMessages(format, sent, recent.take(caller, format, sent));
    const canReadBack = asked.tools !== "none";
    const lookup = { workspace, warm, owner: caller, format, setup, history, options, canReadBack, servedBy };
    const { owner, start } = yield* locate(lookup, others);
    const { session, removal } = start;
    const { branch, handle } = session;
    branch.isInUse = true;
    // The history is recorded before the loop starts, and under the same terms.
    remember(handle, termsFor(handle, chosen));
    if (model && wantsOwnModel(handle)) remember(handle, { usesOwnModel: true });

    const held = (removal?.kept ?? session.held).length;
    const prefill = prefillOf(format, history);
    const holdsBackPrefill = prefill !== undefined && held < history.length;
    // A narrative pays over many steps. A host that sheds old messages, or edits far back, will not keep it that long.
    const narrate =
      !(removal && shedsOld(removal)) &&
      (branch.ownLog !== undefined || history.slice(held).filter(isReply).length < 2);
    const conversation = (): Address => ({ namespace: branch.log.namespace, id: branch.log.id });
    const editView = (view: View) => withHostsVersions(format, session.held, history, view);
    const replies = new StepReplies(format, request.isStructured);
    const keeping = { keptAs, previousId: request.previousId, namespace, opening: system.length };
    const answered = { owner, history, replies, hasNewSetup: start.hasNewSetup, keeping };
    let unusable: UnusableReply | undefined;
    let failed: { readonly items: Items; readonly round: RoundRequest } | undefined;
    let delivered: HostMessage | undefined;

    const sendRound = Effect.fnUntraced(function* (round: RoundRequest) {
      function noteUnusable(reply: UnusableReply): void {
        replies.add(reply.items, round.serves);
        unusable = reply;
      }
      function failedWith(items: Items): void {
        failed = { items, round };
      }
      failed = undefined;
      const earlier = replies.all;
      const renumber = renumbererFor(format, round, () => [...itemsIn(history), ...earlier]);
      const told = { unusable: noteUnusable, failedWith };
      const reply = yield* send({ ...round, conversation: conversation(), replies, renumber, ...told });
      failed = undefined;
      replies.add(reply.items, round.serves);
      return reply;
    });

    const storeRound = Effect.fnUntraced(function* (current: Handle, reply: Reply) {
      // The engine's own rounds refer to the history before them, and an id stands for it, so they need all of it.
      const needsAll = replies.hidesAny || current.guardedTools.length > 0 || keptAs().ids.length > 0;
      const passing = needsAll ? undefined : start.passing;
      if (passing) {
        remember(passing.session.handle, termsFor(current, chosen));
        yield* recordHistory(passing, { history: history.slice(passing.from), sent: sent.slice(passing.from), setup });
      }
      const stored = yield* recordReply(
        passing?.session ?? session,
        answered,
        passing?.session.handle ?? current,
        reply,
      );
      delivered = stored.delivered;
      return stored;
    });

    const exchange = Effect.gen(function* () {
      yield* recordHistory(start, { history: holdsBackPrefill ? history.slice(0, -1) : history, sent, setup });
      if (pins) yield* releasePins(session, sent);
      if (narrate) yield* afterAppend({ ...handle, editView });
      const reply = yield* managedCall(handle, {
        model: chosen,
        send: sendRound,
        store: storeRound,
        editView,
        cannotReadBack: showsAll,
        hostMessages: showsAll ? history.map(({ items }) => items) : undefined,
        isLimitAssumed: request.isLimitAssumed,
        prefill: holdsBackPrefill
          ? { ...prefill, store: recordHistory({ session }, { history, sent, setup }) }
          : prefill,
        ownModel: model?.own,
        onNarrativeUsage: model?.onUsage,
        narrate,
      });
      return { ...reply, conversation: conversation() };
    });

    const release = Effect.sync(() => {
      warm.put(session);
      recent.put(caller, delivered ? [...history, delivered] : history);
    });
    const storeUnfinished = Effect.suspend(() => {
      if (failed) replies.add(failed.items, failed.round.serves);
      if (unusable && !failed) return recordUnusable(session, answered, unusable);
      return delivered || keptAs().ids.length === 0 ? Effect.void : recordFailed(session, answered);
    });
    return yield* exchange.pipe(
      Effect.onError(() => Effect.ignore(storeUnfinished)),
      Effect.ensuring(release),
    );
  });

  return {
    call,
    findKept: (format, namespace, id) => findKept(workspace.store, format, namespace, id),
  };
});
