import { AsyncResource } from "node:async_hooks";
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import type { ModelFailure, Reply } from "../engine/model/model.ts";
import { settingsOf } from "../engine/options.ts";
import { type HostRequest, makeReconciler, type Outgoing, type Reconciler } from "../engine/reconcile/reconciler.ts";
import { StepReplies } from "../engine/reconcile/step-replies.ts";
import type { Workspace } from "../engine/workspace.ts";
import { type Engine, runUntil, workspaceOf } from "../library/promises.ts";
import { checkOptions } from "../protocol/check.ts";
import type { Call } from "../protocol/content.ts";
import { InvalidInput } from "../protocol/errors.ts";
import { merged } from "../protocol/given.ts";
import { type JsonObject, objectIn } from "../protocol/json.ts";
import { isPause } from "../providers/anthropic/stream.ts";
import { toolModeFor } from "../providers/backends.ts";
import type { Renumber } from "../providers/citations.ts";
import type { Format, Items } from "../providers/format.ts";
import { isCutOff } from "./cut-off.ts";
import { AdapterOptions, Target } from "./options.ts";
import { type Answer, failureOf, type NarrativeCall, ownModelOf, type StepModel } from "./own-model.ts";

/** One model call of the framework's, in JSON. */
export interface Step<Response> extends Pick<HostRequest, "history" | "system" | "hostTools" | "toolChoice"> {
  /**
   * The framework asks again after an empty reply. It cannot once that is joined to what the model said beside a
   * look-up, so the adapter does, once.
   */
  readonly retriesEmpty?: boolean;
  readonly model: StepModel<Response>;
  /** The `Target` that came with the call, unchecked. */
  readonly target: unknown;
  readonly signal: AbortSignal | undefined;
  /** Whether the framework will parse all of the answer's text. */
  readonly isStructured?: boolean;
  /** Calls the model once. */
  send(round: RoundRequest): Promise<Answer<Response>>;
}

export interface RoundRequest {
  /** The fields that carry the view. Undefined while the framework's own request can go as it is. */
  readonly view: JsonObject | undefined;
  /** Whether a stream must wait for the step's end, since this round may not be shown. */
  readonly holds?: boolean;
  /** Whether a call by this name is the engine's. */
  serves(name: string): boolean;
  /** Whether the engine may answer a call by this name, so that a stream must not show it yet. */
  mayServe(name: string): boolean;
  readonly renumber: Renumber;
}

export interface StepResult<Response> {
  /** The rounds that the framework is shown. */
  readonly responses: readonly Response[];
  /** Whether earlier rounds were left out, as their text would spoil a structured answer. */
  readonly isLastAlone: boolean;
  readonly last: Response;
  /** All that the step cost: the replies that held narratives, and then every round. */
  readonly billed: readonly Response[];
  /** The one reply that the framework gets. Undefined when that is `last` as it stands. */
  readonly joined: Items | undefined;
  /** Whether the engine kept a call for itself. */
  hides(call: Pick<Call, "id" | "name">): boolean;
}

export type Manage = <Response>(step: Step<Response>) => Promise<StepResult<Response>>;

/** A reply that is not stored. The framework still gets it, and deals with it as it would without the engine. */
class Unusable extends Data.TaggedError("Unusable") {}

/** All of an engine's adapters share its warm conversations. */
const reconcilers = new WeakMap<Workspace, Reconciler>();

function reconcilerOf(workspace: Workspace): Reconciler {
  const reconciler = reconcilers.get(workspace) ?? Effect.runSync(makeReconciler(workspace));
  reconcilers.set(workspace, reconciler);
  return reconciler;
}

/** Gives the function that runs a framework's model calls through an engine. It rejects with what the model threw. */
export function manager(engine: Engine, format: Format, options: AdapterOptions): Manage {
  const workspace = workspaceOf(engine);
  if (!workspace) throw new InvalidInput({ place: "engine", problem: "Expected the result of `await open(…)`" });
  Result.getOrThrow(checkOptions(AdapterOptions, options));
  const { tools = "recall", guardedTools = [], ...settings } = merged(workspace.options, options);
  Result.getOrThrow(settingsOf({ ...settings, tools, guardedTools }));
  const reconciler = reconcilerOf(workspace);

  return async <Response>(step: Step<Response>): Promise<StepResult<Response>> => {
    const { target, signal, send, model, isStructured = false, retriesEmpty = false, ...given } = step;
    const own = Result.getOrThrow(checkOptions(Target, target ?? {}, "casement"));
    const { conversation: id, namespace } = merged(options, own);
    // Frameworks keep their traces and callbacks in async-local storage, which a fiber need not be resumed in.
    const sendInContext = AsyncResource.bind(send);
    const rounds: Response[] = [];
    let replies = new StepReplies(format);
    const narratives: Response[] = [];
    const narrate = AsyncResource.bind(async (call: NarrativeCall) => {
      const answer = await model.narrate(call);
      narratives.push(answer.response);
      return answer;
    });
    const { pin } = options;
    const pins = pin && new Set(given.history.flatMap((message, at) => (pin(objectIn(message), at) ? at : [])));
    const terms = {
      format,
      tools: toolModeFor(format, model.name, tools, given.hostTools ?? []),
      id,
      namespace,
      pins,
      hasHandoffs: true,
      isStructured,
      model: { ...model, own: ownModelOf(format, { ...model, narrate }) },
    };

    const round: (outgoing: Outgoing, mayRetry?: boolean) => Effect.Effect<Reply, ModelFailure | Unusable> =
      Effect.fnUntraced(function* (outgoing, mayRetry = retriesEmpty) {
        const answer = yield* Effect.tryPromise({
          try: () =>
            sendInContext({
              view: outgoing.untouched ? undefined : outgoing.body,
              holds: isStructured && !outgoing.untouched,
              serves: outgoing.serves,
              renumber: outgoing.renumber,
              mayServe: (name) => outgoing.serves(name) || guardedTools.includes(name),
            }),
          catch: (cause) => failureOf(cause, outgoing.body),
        });
        rounds.push(answer.response);
        replies = outgoing.replies;
        const { text, calls } = format.read(answer.items);
        const isEmpty = text.trim() === "" && calls.length === 0 && !answer.reasons.some(isPause);
        const usage = format.usage(answer.usage);
        const wasCutOff = answer.reasons.some(isCutOff);
        if (isEmpty && !wasCutOff && mayRetry && replies.hidesAny) return yield* round(outgoing, false);
        if (wasCutOff || isEmpty) {
          outgoing.unusable({ items: answer.items, usage });
          return yield* new Unusable();
        }
        return { items: answer.items, usage, rawUsage: answer.usage, body: {} };
      });

    await runUntil(
      reconciler.call({ ...options, ...given, ...terms }, round).pipe(
        Effect.catchTag("Unusable", () => Effect.undefined),
        Effect.catchTag("ModelFailure", ({ cause }) => Effect.fail(cause)),
      ),
      signal,
    );
    const { isLastAlone, hides } = replies;
    return {
      responses: isLastAlone ? rounds.slice(-1) : rounds,
      isLastAlone,
      last: rounds.at(-1) as Response,
      billed: [...narratives, ...rounds],
      joined: replies.joined(),
      hides,
    };
  };
}

/** For a request whose history is on the provider's server, where the engine can neither see nor shorten it. */
export const heldByServer = (place: string): InvalidInput =>
  new InvalidInput({ place, problem: "Casement needs the whole history with each call. Leave this option out" });

/** Throws if fields that a framework passes on to the Responses API name such a history. */
export function refuseHeldIn(place: string, fields: unknown): void {
  const held = ["previous_response_id", "conversation"].find((name) => objectIn(fields)[name]);
  if (held) throw heldByServer(`${place}.${held}`);
}
