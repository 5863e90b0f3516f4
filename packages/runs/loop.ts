import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Schedule from "effect/Schedule";
import { remember } from "../engine/handle.ts";
import { copyUpward, keepFresh } from "../engine/ledger/records.ts";
import { endSubRuns } from "../engine/maintenance/schedule.ts";
import { backoff } from "../engine/model/backoff.ts";
import { ModelFailure } from "../engine/model/model.ts";
import { callModel } from "../engine/step/call-model.ts";
import { closeRound } from "../engine/step/calls.ts";
import type { Call } from "../protocol/content.ts";
import { cancelled, endingOf, Halted, mayHandOver } from "./endings.ts";
import { engineHandover, modelHandover } from "./handover.ts";
import { aheadOf, type Run } from "./run.ts";
import { outputWanted, workStep } from "./step.ts";
import { runTools } from "./tools.ts";

/** How a run starts: with an instruction for the model, or with the answer that an earlier attempt already gave. */
export interface Opening {
  readonly instruction?: string;
  readonly answer?: string;
}

/** Calls the model and runs its tools until it answers. `opening` is an instruction for the first call only. */
const work = Effect.fnUntraced(function* (run: Run, opening: string | undefined, unstarted: Call[]) {
  const { handle, ledger, options } = run;
  const tools = (options.tools ?? []).map(handle.format.tool);
  // Every call of a run has a cap, or its cost could not be known beforehand.
  const model = {
    ...options.model,
    api: run.model.provider,
    maxOutputTokens: outputWanted(run, handle.settings.budget),
  };
  let { retries = 0 } = options;
  const schedule = backoff().pipe(
    Schedule.while(({ input: failure }) => failure instanceof ModelFailure && failure.retryable && retries-- > 0),
    Schedule.tap(() => Effect.sync(() => ledger.update({ attempt: ledger.record.attempt + 1, waitingFor: "retry" }))),
  );
  let instruction = opening;
  const step = Effect.suspend(() => {
    const request = { system: options.system, tools, instruction, deadline: run.workUntil };
    instruction = undefined;
    return Effect.andThen(run.stillHeld, callModel(handle, model, request, workStep(run)));
  });
  for (;;) {
    const reply = yield* Effect.retry(step, schedule);
    if (reply.done) return handle.format.read(reply.items).text;
    yield* runTools(run, unstarted);
  }
});

function until<A, E>(time: number | undefined, effect: Effect.Effect<A, E>): Effect.Effect<A, E | Halted> {
  const late = Effect.fail(new Halted({ code: "deadline", message: "The run's time was up" }));
  if (time === undefined) return effect;
  return Effect.flatMap(Clock.currentTimeMillis, (now) =>
    time <= now ? late : Effect.timeoutOrElse(effect, { duration: time - now, orElse: () => late }),
  );
}

const whenAborted = (signal: AbortSignal | undefined): Effect.Effect<never, Halted> =>
  Effect.callback((resume, over) => {
    const cancel = (): void => resume(Effect.fail(cancelled()));
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel, { signal: over });
  });

/**
 * Takes a claimed run to its end, and leaves the outcome in its ledger and in the log, even when interrupted.
 * It fails only if that outcome cannot be stored.
 */
export const supervise = Effect.fnUntraced(function* (run: Run, opening: Effect.Effect<Opening, unknown>) {
  const { handle, ledger } = run;
  const { signal, timeoutMs } = run.options;
  const unstarted: Call[] = [];
  const watched = <A, E>(effect: Effect.Effect<A, E>) =>
    Effect.raceAllFirst([whenAborted(signal), keepFresh(ledger, run.save()), effect]).pipe(
      Effect.interruptible,
      Effect.exit,
    );

  // Time spent waiting for prerequisites is not the run's own.
  const steps = Effect.flatMap(opening, ({ instruction, answer }) => {
    if (answer !== undefined) return Effect.succeed(answer);
    ledger.endBy(timeoutMs && ledger.now() + timeoutMs);
    run.workUntil = aheadOf(ledger.deadline, ledger.now());
    return until(run.workUntil, work(run, instruction, unstarted));
  });
  remember(handle, { run: ledger });
  const exit = yield* watched(Effect.andThen(copyUpward(handle, ledger), steps));

  const outcome = yield* Effect.exit(
    Effect.gen(function* () {
      if (Exit.isSuccess(exit)) return { status: "completed", text: exit.value } as const;
      const ending = endingOf(exit.cause);
      if (ending.status === "skipped") return ending;
      yield* run.save((tx) => closeRound(tx, unstarted.length));
      const mayAsk = ledger.record.steps > 0 && mayHandOver(exit.cause);
      const asked = mayAsk ? yield* watched(until(ledger.deadline, modelHandover(run, ending.reason))) : undefined;
      const written = asked && Exit.isSuccess(asked) ? asked.value : undefined;
      return { ...ending, handover: written ?? (yield* engineHandover(handle, ending.reason)) };
    }),
  );

  // Nothing may be sent or spent in the run's name once its record is final.
  yield* endSubRuns(handle, ledger);
  if (handle.run === ledger) remember(handle, { run: undefined });
  ledger.keep(0);
  ledger.update({ ...(yield* outcome), waitingFor: undefined });
  yield* run.save();
}, Effect.uninterruptible);
