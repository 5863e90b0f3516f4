import * as Clock from "effect/Clock";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import * as Schedule from "effect/Schedule";
import type { InvalidInput } from "../../protocol/errors.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { useProvider } from "../../providers/formats.ts";
import type { Provider } from "../../providers/provider.ts";
import { type Fault, type FaultCode, fault } from "../../providers/stream/fault.ts";
import { deltasOf, judgeReply, readReply } from "../../providers/stream/reply.ts";
import { traced } from "../telemetry.ts";
import { backoff } from "./backoff.ts";
import { hostTransport } from "./host-transport.ts";
import { httpTransport } from "./http-transport.ts";
import { type CallTerms, type Model, ModelFailure, type ModelOptions, type Reply } from "./model.ts";
import { checkModelOptions } from "./options.ts";
import { type Slots, slotsOf } from "./slots.ts";
import type { Transport } from "./transport.ts";
import { watched } from "./watch.ts";

const MINUTE = 60_000;
const DEFAULTS = { retries: 2, firstTokenTimeoutMs: 30 * MINUTE, idleTimeoutMs: 10 * MINUTE };
/** A longer `Retry-After` means that a quota has run out, which the caller should hear of at once. */
const LONGEST_RETRY_AFTER = 5 * MINUTE;
/** Repeating these would spend the same time or tokens again, so the choice is the caller's. */
const NEVER_REPEATED = new Set<FaultCode>(["first_token_timeout", "idle_timeout", "empty_reply"]);

/** Checks the options, and sends nothing. `place` names them in an error, such as `maintenance`. */
export const makeModel = Effect.fnUntraced(function* (
  input: ModelOptions,
  place = "model options",
): Effect.fn.Return<Model, InvalidInput> {
  const options = yield* Effect.fromResult(checkModelOptions(input, place));
  const { contextLimit, maxOutputTokens, concurrency } = options;
  const provider = useProvider(options.api);
  const transport = "call" in options ? hostTransport(provider, options) : httpTransport(provider, options);
  const slots = slotsOf(options);
  if (concurrency !== undefined) yield* slots.limitTo(concurrency);
  const client = { options, provider, transport, slots };
  return {
    format: provider.format.name,
    provider,
    contextLimit,
    maxOutputTokens,
    call(request, call = {}) {
      const reply = retried(client, request, call);
      // A host that makes the call itself has its own spans, and would count the tokens twice.
      if ("call" in options) return reply;
      return traced(reply, (otel) => {
        const sent = transport(request, undefined).request;
        const url = new URL(sent.url ?? options.baseUrl);
        // Gemini and Bedrock ask for a stream in the path.
        const streams = sent.body.stream === true || /stream[^/]*$/.test(url.pathname);
        return otel.inferenceSpan({ api: provider.format.name, model: options.model, url, streams });
      });
    },
  };
});

interface Client {
  readonly options: ModelOptions;
  readonly provider: Provider;
  readonly transport: Transport;
  readonly slots: Slots;
}

/** When the call must be over, and what to report then. */
interface Cutoff {
  readonly at: number;
  readonly fault: Fault;
}

function cutoffOf(now: number, totalMs = Infinity, deadline = Infinity): Cutoff {
  return deadline <= now + totalMs
    ? { at: deadline, fault: fault("deadline", "The deadline passed before the model replied") }
    : { at: now + totalMs, fault: fault("total_timeout", `The call took over ${totalMs} ms (totalTimeoutMs)`) };
}

const retried = Effect.fnUntraced(function* (
  client: Client,
  request: JsonObject,
  call: CallTerms,
): Effect.fn.Return<Reply, ModelFailure> {
  const { retries = DEFAULTS.retries, totalTimeoutMs } = client.options;
  const cutoff = cutoffOf(yield* Clock.currentTimeMillis, totalTimeoutMs, call.deadline);
  const state = { attempt: 1, cutoff, streamed: false };
  const schedule = backoff<ModelFailure>().pipe(
    Schedule.while(({ input: failure, attempt, duration, now }) => {
      const wait = Duration.toMillis(duration);
      const isRepeatable = failure.retryable && !state.streamed && !NEVER_REPEATED.has(failure.code);
      return isRepeatable && attempt <= retries && wait <= LONGEST_RETRY_AFTER && now + wait < cutoff.at;
    }),
    Schedule.tap(({ input: failure, attempt, duration, now }) =>
      Effect.sync(() => {
        call.onWait?.({ on: "retry", attempt, until: now + Duration.toMillis(duration), failure });
        state.attempt++;
      }),
    ),
  );
  return yield* Effect.retry(
    Effect.suspend(() => attemptOnce(client, request, call, state)),
    schedule,
  );
});

/** Queues, sends and judges one request. Sets `state.streamed` once a delta has gone to the caller. */
function attemptOnce(
  { options, provider, transport, slots }: Client,
  request: JsonObject,
  { maxOutputTokens, maxReasoningTokens, mayPause, leavesNoCopy, onDelta, onWait }: CallTerms,
  state: { readonly attempt: number; readonly cutoff: Cutoff; streamed: boolean },
): Effect.Effect<Reply, ModelFailure> {
  const { attempt, cutoff } = state;
  const chaining = leavesNoCopy ? provider.endpoint?.chaining : undefined;
  const exchange = transport(chaining?.unkept(request) ?? request, maxOutputTokens);
  const discard = Effect.suspend(
    () => (chaining?.isKept(exchange.request.body) && exchange.discard?.(chaining)) || Effect.void,
  );

  const send = Effect.flatMap(Clock.currentTimeMillis, (now) => {
    // A slot may come free between the cutoff and the timer that reports it.
    if (now >= cutoff.at) return Effect.fail(cutoff.fault);
    onWait?.({ on: "first_token", attempt });
    return watched(exchange, {
      firstTokenTimeoutMs: options.firstTokenTimeoutMs ?? DEFAULTS.firstTokenTimeoutMs,
      idleTimeoutMs: options.idleTimeoutMs ?? DEFAULTS.idleTimeoutMs,
      maxReasoningTokens,
      onFirstToken: () => onWait?.({ on: "stream", attempt }),
      onDelta(delta) {
        state.streamed = true;
        onDelta?.(delta);
      },
    });
  });

  const failureOf = (cause: Fault, response = exchange.received()): ModelFailure =>
    new ModelFailure({ ...cause, request: exchange.request, response, usage: provider.format.usage(response) });

  function accept(body: JsonObject): Effect.Effect<Reply, ModelFailure> {
    const reading = readReply(provider, body);
    if (Result.isFailure(reading)) return Effect.fail(failureOf(reading.failure, body));
    const flaw = judgeReply(reading.success, mayPause);
    if (flaw) return Effect.fail(failureOf(flaw, body));
    const { items, usage, rawUsage, content, stop } = reading.success;
    if (!state.streamed) for (const delta of deltasOf(content)) onDelta?.(delta);
    return Effect.succeed({ items, usage, rawUsage, body, paused: stop === "paused" });
  }

  return Effect.flatMap(Clock.currentTimeMillis, (now) =>
    slots
      .use(send, () => onWait?.({ on: "queue", attempt }))
      .pipe(
        Effect.timeoutOrElse({ duration: cutoff.at - now, orElse: () => Effect.fail(cutoff.fault) }),
        Effect.mapError((cause) => failureOf(cause)),
        Effect.flatMap(accept),
        Effect.ensuring(discard),
      ),
  );
}
