import * as Effect from "effect/Effect";
import { sum } from "../packages/core/tokens.ts";
import type { JsonObject } from "../packages/protocol/json.ts";
import { DEFAULT_NAMESPACE } from "../packages/runtime/options.ts";
import { append } from "../packages/runtime/step/append.ts";
import { request } from "../packages/runtime/step/request.ts";
import { findOrCreate, openHandle } from "../packages/runtime/workspace.ts";
import type { Transcript } from "../packages/wire/transcripts/transcript.ts";
import { type RunSettings, runsOf, scratchWorkspace, spendOf } from "./casement.ts";
import { dealt, taskOf, type Visit, visitsTo } from "./interleave.ts";
import { calling, toolCall } from "./messages.ts";
import { Meter } from "./meter.ts";
import { Pieces } from "./pieces.ts";
import { isStarved } from "./recording.ts";

const TASKS_AT_ONCE = 4;
const SYSTEM = { role: "system", content: "You are an agent with several tasks in hand." };

/** With `windows`, the user's words reach every window. With `scoped windows`, the host keeps them to their task's. */
export const ARMS = ["one window", "windows", "scoped windows"] as const;
export type Arm = (typeof ARMS)[number];

export interface ArmScore {
  readonly arm: Arm;
  /** The switching calls are in it, with their output. */
  readonly bill: number;
  readonly switches: number;
  readonly needySteps: number;
  readonly starvedSteps: number;
}

/** The reply with which an agent leaves one visit for the next. */
function switchingReply(from: Visit | undefined, { task, isFirst }: Visit, count: number): JsonObject {
  const call = (name: string, args: JsonObject): JsonObject => toolCall(`${name}_${count}`, name, args);
  const completing = from?.isLast ? [call("window_complete", { expectedWindowId: from.task.id, result: "Done." })] : [];
  const entering = call("window_enter", { windowId: task.id, ...(isFirst && { goal: `Carry out ${task.id}.` }) });
  return calling([...completing, entering]);
}

/** Every arm gets the same recorded messages in the same order, and the same tools. */
const play = Effect.fnUntraced(function* (arm: Arm, visits: readonly Visit[], pieces: Pieces, settings: RunSettings) {
  const workspace = yield* scratchWorkspace({ ...settings, tools: "all" });
  const log = yield* findOrCreate(workspace.store, { namespace: DEFAULT_NAMESPACE, id: "tasks" });
  const handle = yield* openHandle(workspace, log, {});
  const meter = new Meter(settings.prices);
  const scope = arm === "scoped windows" ? "window" : "conversation";
  const ask = Effect.map(request(handle), ({ body }) => {
    const view = pieces.view(body);
    meter.add(view);
    return view;
  });
  let [switches, starvedSteps] = [0, 0];

  yield* append(handle, [SYSTEM]);
  for (const [at, visit] of visits.entries()) {
    // The user's words come first and prompt the switch, unless they are to be scoped to the window that it makes.
    const opening = visit.isFirst ? visit.task.opening : [];
    if (scope === "conversation") yield* append(handle, opening);
    if (arm !== "one window" && visit.task !== visits[at - 1]?.task) {
      yield* ask;
      const reply = switchingReply(visits[at - 1], visit, ++switches);
      meter.addSpend({ input: 0, cached: 0, output: pieces.of(reply).tokens });
      const refusal = (yield* append(handle, [reply])).results.find(({ ok }) => !ok);
      if (refusal) return yield* Effect.die(new Error(`The switch to ${visit.task.id} failed: ${refusal.text}`));
    }
    if (scope === "window") yield* append(handle, opening, { scope });
    for (const step of visit.steps) {
      if (isStarved(step, yield* ask)) starvedSteps++;
      yield* append(handle, step.messages, { scope });
      settings.onStep?.();
    }
  }
  for (const run of yield* runsOf(handle)) meter.addSpend(spendOf(run));
  const needySteps = sum(visits.map(({ steps }) => steps.filter(({ needs }) => needs.length > 0).length));
  return { arm, bill: meter.totals.bill, switches, needySteps, starvedSteps } satisfies ArmScore;
}, Effect.scoped);

export interface Interleaving {
  readonly tasks: readonly string[];
  readonly arms: readonly ArmScore[];
}

/** Deals transcripts into conversations as their tasks, and plays each conversation with and without windows. */
export const interleavings = (transcripts: readonly Transcript[], visitSteps: number, settings: RunSettings) =>
  Effect.forEach(dealt(transcripts, TASKS_AT_ONCE), (group) => {
    const pieces = new Pieces();
    const tasks = group.map((transcript, at) => taskOf(`task-${at + 1}`, transcript, pieces));
    const visits = [...visitsTo(tasks, visitSteps)];
    return Effect.map(
      Effect.forEach(ARMS, (arm) => play(arm, visits, pieces, settings)),
      (arms): Interleaving => ({ tasks: group.map(({ name }) => name), arms }),
    );
  });
