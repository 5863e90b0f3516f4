import { randomUUID } from "node:crypto";
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import { fenced } from "../core/fence.ts";
import type { Texts } from "../core/texts.ts";
import { type Handle, transact } from "../engine/handle.ts";
import { Ledger } from "../engine/ledger/ledger.ts";
import type { Transaction } from "../engine/log/transaction.ts";
import { validate } from "../engine/options.ts";
import { modelFor } from "../engine/step/call-model.ts";
import { closeRound } from "../engine/step/calls.ts";
import { InvalidInput } from "../protocol/errors.ts";
import { merged } from "../protocol/given.ts";
import type { RunRecord } from "../protocol/runs.ts";
import { runChildren } from "./children.ts";
import { claim, earlierRuns } from "./claim.ts";
import { type Opening, supervise } from "./loop.ts";
import { DEFAULT_LIMITS, RunOptions } from "./options.ts";
import type { Inherited, Run, RunContext, Start } from "./run.ts";
import { addTask, awaitsAnswer, isLastTask, newestRequest, requestToResume } from "./tasks.ts";

/** Appends the task, unless it is the last that this run was given and is not `askedAnew`. Says whether it did. */
const addIfNew = Effect.fnUntraced(function* (tx: Transaction, runId: string, task: string, askedAnew = false) {
  const isNew = askedAnew || !(yield* isLastTask(tx, runId, task));
  if (isNew) yield* addTask(tx, runId, task);
  return isNew;
});

function resumption(texts: Texts, last: RunRecord | undefined, task?: string): Opening {
  if (!last || last.status === "completed") return {};
  const handover = last.handover?.by === "model" ? [texts.earlierHandover, fenced(last.handover.text)] : [];
  const order = task === undefined ? [texts.resume] : [texts.resumeEarlier, fenced(task)];
  return { instruction: [...order, ...handover].join("\n") };
}

/** Adds the task with its prerequisites' answers in front. If those answers have changed, it counts as a new task. */
const afterPrerequisites = Effect.fnUntraced(function* (
  run: Run,
  answers: readonly string[],
  { askedAnew }: Inherited,
  earlier?: RunRecord,
) {
  const { handle, ledger, options } = run;
  const task = [...answers, options.task].join("\n");
  if (yield* transact(handle, (tx) => addIfNew(tx, ledger.record.runId, task, askedAnew))) return {};
  return earlier?.status === "completed" ? { answer: earlier.text ?? "" } : resumption(handle.settings.texts, earlier);
});

/** Stores the task and claims the conversation, both or neither. Gives the record instead if the run is complete. */
const begin = Effect.fnUntraced(function* (
  handle: Handle,
  tx: Transaction,
  options: RunOptions,
  inherited?: Inherited,
) {
  const { runId = randomUUID(), task } = options;
  const runs = yield* earlierRuns(tx);
  const earlier = runs.find((run) => run.runId === runId);
  // A call left open by a crash may have taken effect, so it is never run again. The model is told, and can check.
  closeRound(tx);
  // A copy of a conversation has the tasks of its original's runs, but not the runs.
  const askedAnew = inherited?.askedAnew || (!earlier && !awaitsAnswer(tx));
  const isNewTask =
    inherited?.prerequisites !== undefined || (task !== undefined && (yield* addIfNew(tx, runId, task, askedAnew)));
  const isOpen = awaitsAnswer(tx);
  if (earlier?.status === "completed" && !isNewTask && (task !== undefined || !isOpen)) return earlier;
  if (!isOpen && !isNewTask && !earlier) {
    return yield* new InvalidInput({ place: "task", problem: "Give a task: no user message awaits an answer" });
  }

  const attempt = (earlier?.attempt ?? 0) + 1;
  const ledger = new Ledger(
    { runId, role: inherited ? "child" : "agent", conversationId: handle.journal.log.id, attempt },
    merged(DEFAULT_LIMITS, options.limits),
    yield* Clock.Clock,
    inherited?.parent,
  );
  ledger.endBy(inherited?.deadline);
  const resumes = earlier && earlier.status !== "completed" && !isNewTask;
  const request = resumes ? yield* requestToResume(tx, runId) : { id: newestRequest(tx) };
  const opening = isNewTask ? {} : resumption(tx.settings.texts, earlier ?? runs.at(-1), request.quote);
  return { held: claim(handle, tx, ledger, request.id), opening, earlier };
});

/** Runs an agent to its end, whatever that is, and gives its record. Closing the workspace cancels it. */
export const startRun: Start = Effect.fnUntraced(function* (
  context: RunContext,
  given: RunOptions,
  inherited?: Inherited,
) {
  const { handle, workspace } = context;
  yield* validate(RunOptions, given);
  const { firstTokenTimeoutMs, idleTimeoutMs } = given;
  const options = {
    ...given,
    model: merged(given.model, { firstTokenTimeoutMs, idleTimeoutMs }) as RunOptions["model"],
  };
  const model = yield* modelFor(handle, options.model);

  return yield* Effect.uninterruptibleMask((restore) =>
    Effect.gen(function* () {
      const begun = yield* transact(handle, (tx) => begin(handle, tx, options, inherited));
      if (!("held" in begun)) return begun;
      const { ledger } = begun.held;
      const run: Run = {
        ...begun.held,
        handle,
        options,
        model,
        runChildren: (children) => runChildren(startRun, context, run, children),
      };
      const opening = inherited?.prerequisites
        ? Effect.flatMap(inherited.prerequisites(ledger), (answers) =>
            afterPrerequisites(run, answers, inherited, begun.earlier),
          )
        : Effect.succeed(begun.opening);
      const fiber = yield* Effect.forkIn(supervise(run, opening), workspace.scope, { startImmediately: true });
      const exit = yield* Effect.onInterrupt(restore(Fiber.await(fiber)), () => Fiber.interrupt(fiber));
      if (!Exit.hasInterrupts(exit)) yield* exit;
      return ledger.record;
    }),
  );
});
