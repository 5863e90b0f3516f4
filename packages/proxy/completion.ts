import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import type * as Scope from "effect/Scope";
import { discardResponse } from "../engine/model/discard.ts";
import { ModelFailure, type Reply } from "../engine/model/model.ts";
import { pricesFor } from "../engine/model/prices.ts";
import { asksForStructure, HeldRounds } from "../engine/model/structured.ts";
import type { KeptIds } from "../engine/reconcile/kept.ts";
import type { HostModel, Outgoing, Reconciler } from "../engine/reconcile/reconciler.ts";
import type { StepReplies } from "../engine/reconcile/step-replies.ts";
import { traced } from "../engine/telemetry.ts";
import type { ToolMode } from "../protocol/commands.ts";
import type { Usage } from "../protocol/content.ts";
import { printExact } from "../protocol/exact-json.ts";
import { isObject, type JsonObject, objectsIn, stringIn } from "../protocol/json.ts";
import { billFor, type Prices } from "../protocol/prices.ts";
import { dialectNameFor, toolModeFor } from "../providers/backends.ts";
import { listIn } from "../providers/endpoint.ts";
import { outputCapIn } from "../providers/requests.ts";
import type { Fault } from "../providers/stream/fault.ts";
import { judgeReply, readReply } from "../providers/stream/reply.ts";
import { sumUsage } from "../providers/usage.ts";
import type { Address } from "../store/store.ts";
import { decompress } from "./body.ts";
import { CONVERSATION_HEADER, callerOf, NAMESPACE_HEADER } from "./caller.ts";
import { resume } from "./chain.ts";
import { credentialsIn } from "./credentials.ts";
import { asJson, Delivery } from "./delivery.ts";
import type { LimitFinder } from "./limits.ts";
import { clientModel } from "./own-model.ts";
import { pinsIn } from "./pins.ts";
import type { RecentBodies } from "./recent-bodies.ts";
import { type Rejection, rejectionOf } from "./rejection.ts";
import { changeFor, withCostScaled, withUsageChanged } from "./reported-usage.ts";
import { noteUsage } from "./request-log.ts";
import { retriedForClient } from "./retries.ts";
import { type RoundResult, runRound, type UpstreamRequest } from "./round.ts";
import type { RoutedCall } from "./routes.ts";
import type { RequestsUnderWay } from "./under-way.ts";
import { endToEnd, headersToSend, type Inbound, passThrough, passUnmanaged, upstreamFailed } from "./upstream.ts";
import type { UsageRequests } from "./usage-requests.ts";

const USAGE_HEADER = "x-casement-usage";
const NARRATIVE_HEADER = "x-casement-narrative-usage";
const LONGEST_MODEL_NAME = 200;

/** What all requests share. */
export interface Services {
  readonly reconciler: Reconciler;
  readonly limits: LimitFinder;
  readonly bodies: RecentBodies;
  readonly usageRequests: UsageRequests;
  readonly underWay: RequestsUnderWay;
  readonly tools: ToolMode;
  readonly dialect: string | undefined;
}

/** One client request, over all its rounds. */
class Completion {
  readonly delivery: Delivery;
  /** The newest round's. Undefined until one has ended. */
  last: RoundResult | undefined;
  readonly #inbound: Inbound;
  readonly #call: RoutedCall;
  readonly #body: JsonObject;
  #replies: StepReplies | undefined;
  readonly #held = new HeldRounds<void>();
  readonly #narratives: Usage[] = [];
  readonly #rounds: (Usage | undefined)[] = [];
  readonly #ids = new Set<string>();
  /** Whether the upstream has been sent anything but the client's own request. */
  #isChanged: boolean;
  /** Whether the client has been sent a response or the start of one, and so has an id to delete its rounds by. */
  #hasShownId = false;

  /** `body` is the client's own. `isResumed` if the upstream is sent a history in place of the id in it. */
  constructor(inbound: Inbound, call: RoutedCall, body: JsonObject, isResumed: boolean) {
    this.#isChanged = isResumed;
    this.#inbound = inbound;
    this.#call = call;
    this.#body = body;
    this.delivery = new Delivery(inbound.response, call.endpoint.splicer(body));
  }

  /** Sends a round. Whatever is not a reply to store fails here, and stays in `last` for the client. */
  send(outgoing: Outgoing, body: Buffer | string): Effect.Effect<Reply, ModelFailure | Rejection> {
    const passOrHold = this.#held.begin(!outgoing.untouched && asksForStructure(this.#body));
    const pass = (write: () => void) =>
      passOrHold(() => {
        this.#hasShownId = true;
        write();
      });
    if (!this.#inbound.response.headersSent) return this.#sendOnce(outgoing, body, pass);
    let hasStreamed = false;
    const attempt = Effect.suspend(() =>
      this.#sendOnce(outgoing, body, (write) => {
        hasStreamed = true;
        pass(write);
      }),
    );
    return retriedForClient(attempt, () => !hasStreamed);
  }

  #sendOnce(outgoing: Outgoing, body: Buffer | string, pass: UpstreamRequest["pass"]) {
    const { provider, endpoint, stream } = this.#call;
    const inbound = this.#inbound;
    this.name(outgoing.conversation);
    this.#replies = outgoing.replies;
    this.#isChanged ||= !outgoing.untouched;
    Object.assign(inbound.notes, { rounds: (inbound.notes.rounds ?? 0) + 1, view: outgoing.tokens });
    const named = (id: string) => id && this.#ids.add(id);
    const request = { provider, endpoint, body, serves: outgoing.serves, pass, named, renumber: outgoing.renumber };
    const round = Effect.tryPromise({
      try: (signal) => runRound(inbound, this.delivery, request, signal),
      catch: (error) => upstreamFailed(inbound.target, error),
    });
    const answered = Effect.flatMap(round, (outcome) => {
      this.last = outcome;
      const reply = this.#read(outcome, outgoing);
      return Effect.fromResult(Result.mapError(reply, (why) => new ModelFailure({ ...why, request: outgoing })));
    });
    const call = { api: provider.format.name, model: inbound.notes.model ?? "", url: inbound.target };
    return traced(answered, (otel) => otel.inferenceSpan({ ...call, streams: stream === true }));
  }

  /** The response in which an API that keeps its responses has told of the newest round's failure. */
  get #failed(): JsonObject | undefined {
    const { last } = this;
    const response = last?.kind === "broken" ? last.event.response : last?.kind === "refused" && last.response;
    return this.#call.endpoint.chaining && isObject(response) && response.output ? response : undefined;
  }

  #read(round: RoundResult, { unusable, failedWith }: Outgoing): Result.Result<Reply, Fault> {
    if (this.#failed) failedWith(this.#call.provider.read(this.#failed)?.items ?? []);
    if (round.kind === "refused" || round.kind === "broken") return Result.fail(round.fault);
    const { response } = round;
    return Result.flatMap(readReply(this.#call.provider, response), (reading) => {
      noteUsage(this.#inbound.notes, reading.usage);
      this.#rounds.push(reading.usage);
      const flaw = (round.kind === "streamed" && round.fault) || judgeReply(reading, true);
      if (flaw) unusable(reading);
      // A reply that ran out of room is still the client's, and is not retried.
      if (flaw) return Result.fail({ ...flaw, code: flaw.code === "overflow" ? "reply_cut_off" : flaw.code });
      return Result.succeed({ ...reading, body: response });
    });
  }

  narrated(usage: Usage): void {
    const { notes } = this.#inbound;
    noteUsage(notes, usage);
    notes.narratives = this.#narratives.push(usage);
    this.#tell(NARRATIVE_HEADER, this.#narratives);
  }

  /** Gives exact counts in a header, unless a stream has begun. */
  #tell(header: string, calls: readonly Usage[]): void {
    const { response } = this.#inbound;
    const { input, cached, output } = sumUsage(calls);
    if (!response.headersSent) response.setHeader(header, `input=${input}, cached=${cached}, output=${output}`);
  }

  /** Gives a function that adds the cost of the earlier rounds and the narratives to the last round's usage. */
  #billing(prices: Prices): (json: JsonObject) => JsonObject {
    const { usageFields } = this.#call.endpoint;
    const last = this.#rounds.at(-1);
    const others = [...this.#narratives, ...this.#rounds.slice(0, -1).flatMap((usage) => usage ?? [])];
    if (!last || others.length === 0) return (json) => json;
    this.#tell(USAGE_HEADER, [...others, last]);
    const change = changeFor(last, others, prices);
    const factor = billFor(sumUsage([...others, last]), prices) / billFor(sumUsage([last]), prices);
    return (json) => withCostScaled(usageFields ? withUsageChanged(json, usageFields, change) : json, factor);
  }

  name({ namespace, id }: Address): void {
    const { response, notes } = this.#inbound;
    Object.assign(notes, { namespace, conversation: id });
    if (!response.headersSent) response.setHeader(NAMESPACE_HEADER, namespace).setHeader(CONVERSATION_HEADER, id);
  }

  /** The responses that the upstream keeps, unless it has had only the client's own request. */
  get #keptRounds(): string[] {
    return this.#isChanged && this.#call.endpoint.chaining?.isKept(this.#body) ? [...this.#ids] : [];
  }

  get #endsInResponse(): boolean {
    return this.last?.kind === "whole" || this.#failed !== undefined;
  }

  /**
   * The ids that the client may get, unless the upstream can go on from them itself. A stream has that of its first
   * round, or that of its last if it was held back.
   */
  keptAs(): KeptIds {
    const rounds = this.#keptRounds;
    const isStream = this.#inbound.response.headersSent;
    const hasId = isStream || this.#endsInResponse;
    return { rounds, ids: rounds.filter((_, at) => (at === rounds.length - 1 && hasId) || (at === 0 && isStream)) };
  }

  /** Deletes the rounds of a request that ended with no id for the client. A retry of it makes rounds of its own. */
  discardUnshown(): Effect.Effect<void> {
    const { chaining } = this.#call.endpoint;
    if (!chaining || this.#hasShownId) return Effect.void;
    const { request, target } = this.#inbound;
    const creator = { url: target, headers: headersToSend(request.headers, false) };
    const discard = (id: string) => discardResponse(chaining, creator, id);
    return Effect.forEach(this.#keptRounds, discard, { concurrency: "unbounded", discard: true });
  }

  /** Gives the client the newest round's end. */
  finish(prices: Prices): void {
    const billed = this.#billing(prices);
    const { last, delivery } = this;
    this.#hasShownId ||= this.#endsInResponse;
    for (const write of this.#held.release(this.#replies?.isLastAlone ?? false)) write();
    const failed = this.#isChanged && this.#failed && this.#shown(this.#failed, this.#replies?.partial());
    if (last?.kind === "refused") delivery.whole(failed ? { ...last.whole, bytes: printExact(failed) } : last.whole);
    if (last?.kind === "broken") {
      delivery.end([delivery.splicer.error(failed ? { ...last.event, response: failed } : last.event)]);
    }
    if (last?.kind === "streamed") {
      delivery.end(delivery.splicer.end(last.held.map(billed), billed(this.#shown(last.response))), last.hasDone);
    }
    if (last?.kind === "whole") {
      const shown = billed(this.#shown(last.response));
      delivery.whole(shown === last.response ? last.whole : { ...last.whole, bytes: printExact(shown) });
    }
  }

  #shown(response: JsonObject, joined = this.#replies?.joined()): JsonObject {
    const { withReply, echoing } = this.#call.endpoint;
    const own = echoing?.(response, this.#body) ?? response;
    return joined ? withReply(own, joined) : own;
  }
}

/** Answers a request for a completion: through the engine if it can be managed, and otherwise as the upstream does. */
export const complete = Effect.fnUntraced(function* (
  services: Services,
  route: RoutedCall,
  inbound: Inbound,
  received: Buffer,
): Effect.fn.Return<void, Rejection, Scope.Scope> {
  const { request, target, notes } = inbound;
  const { provider, endpoint } = route;
  const caller = yield* Effect.mapError(
    Effect.fromResult(callerOf(request.headers, target.searchParams, inbound.identity)),
    rejectionOf,
  );
  const { realm = caller.namespace } = caller;
  const ownPins = yield* Effect.mapError(Effect.fromResult(pinsIn(request.headers)), rejectionOf);
  const bytes = yield* decompress(received, request.headers["content-encoding"]);
  const asked = yield* Effect.fromResult(services.bodies.parse(realm, bytes));
  const resumed = yield* resume(services.reconciler, route, caller.namespace, asked);
  const body = resumed?.body ?? asked;
  const pins = ownPins && new Set([...ownPins].map((at) => at + (resumed?.added ?? 0)));
  const modelName = stringIn(body.model) || (route.model ?? "");
  const call = { ...route, stream: route.stream ?? body.stream === true };
  Object.assign(notes, {
    model: modelName.slice(0, LONGEST_MODEL_NAME) || undefined,
    client: caller.client,
  });
  const whole = () => (resumed ? printExact(body) : received);
  if (route.isQuery) return yield* passThrough(inbound, whole());
  const unmanaged = (reason: string) => passUnmanaged(inbound, whole(), reason);
  const obstacle = route.obstacle?.(body) ?? endpoint.obstacle(body);
  const given = endpoint.history(body);
  const hostTools = listIn(body.tools ?? []);
  if (obstacle || !given || !hostTools) return yield* unmanaged(obstacle ?? (given ? "tools" : "messages"));

  const limits = yield* services.limits.find({
    namespace: realm,
    model: modelName,
    credentials: credentialsIn(endToEnd(request.headers), "anthropic-version", "anthropic-beta"),
    outputTokens: outputCapIn(provider, body) ?? 0,
  });
  const backend = { name: modelName, baseUrl: target.origin, fields: body };
  const dialect = provider.format.dialects.find((name) => name === services.dialect);
  const sentIn = dialect ?? dialectNameFor(provider.format, backend);
  const tools =
    hostTools.length > 0 || objectsIn(given.history).some((item) => provider.format.toolsIn?.(item).length)
      ? toolModeFor(provider.format, backend.name, services.tools, hostTools)
      : "none";
  const prices = yield* pricesFor(modelName, [...given.history, body], limits.prices);
  const completion = new Completion(inbound, call, asked, resumed !== undefined);
  yield* services.underWay.track(() => completion.keptAs().ids);
  yield* Effect.addFinalizer(() => completion.discardUnshown());
  const model: HostModel = {
    ...backend,
    own: clientModel(inbound, call, body, sentIn),
    onUsage: (usage) => completion.narrated(usage),
  };
  const terms = {
    id: caller.id ?? inbound.session,
    format: provider.format,
    isStructured: asksForStructure(body),
    hostTools,
    tools,
    dialect,
    model,
    pins,
    toolChoice: provider.settings(body).toolChoice,
    keptAs: () => completion.keptAs(),
    previousId: resumed && endpoint.chaining?.previousId(asked),
    servedBy: resumed?.log,
  };
  const backendKey = JSON.stringify([realm, target.origin, target.pathname, notes.model]);
  const result = yield* Effect.result(
    services.reconciler.call({ ...caller, ...given, ...limits, ...terms }, (outgoing) =>
      outgoing.untouched
        ? completion.send(outgoing, resumed ? printExact(body) : bytes)
        : services.usageRequests.send(backendKey, body, endpoint.withView(body, outgoing.body, sentIn), (managed) =>
            completion.send(outgoing, printExact(managed)),
          ),
    ),
  );
  if (Result.isSuccess(result)) {
    completion.name(result.success.conversation);
    return completion.finish(prices);
  }

  const { failure } = result;
  notes.error = failure.code;
  const isDown = completion.last?.kind === "refused" && completion.last.whole.status >= 500;
  if (isDown || failure._tag === "Rejection") services.limits.forget();
  if (failure._tag === "ModelFailure") return completion.finish(prices);
  // The upstream may take a history that the engine cannot read, and otherwise knows best how to refuse it.
  if (failure._tag === "InvalidInput" && !completion.last) return yield* unmanaged(failure.place);
  const rejection = failure._tag === "Rejection" ? failure : rejectionOf(failure);
  notes.detail = rejection.detail ?? rejection.message;
  completion.delivery.whole(asJson(rejection.status, rejection.body));
}, Effect.scoped);
