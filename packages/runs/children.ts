import { randomUUID } from "node:crypto";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Graph from "effect/Graph";
import * as Option from "effect/Option";
import * as Result from "effect/Result";
import { defaultBudget } from "../core/decision-context.ts";
import { fenced, neutralise } from "../core/fence.ts";
import { transact } from "../engine/handle.ts";
import type { Ledger } from "../engine/ledger/ledger.ts";
import { reportTo } from "../engine/ledger/records.ts";
import { makeModel } from "../engine/model/make-model.ts";
import { openHandle } from "../engine/workspace.ts";
import { checkOptions } from "../protocol/check.ts";
import { InvalidInput } from "../protocol/errors.ts";
import { merged } from "../protocol/given.ts";
import type { RunRecord } from "../protocol/runs.ts";
import { childLog } from "./child-logs.ts";
import { Halted } from "./endings.ts";
import { Child } from "./options.ts";
import { answeredAmong } from "./repeats.ts";
import type { RunContext, RunError, Start } from "./run.ts";
import { aheadOf, type Run } from "./run.ts";

const MOST_CHILDREN = 100;

const childRunId = (parent: Run, id: string): string => `${parent.ledger.record.runId}/${id}`;

/** Why these children could never all start, if there is a reason. */
function problemWith(children: readonly Child[]): string | undefined {
  const ids = children.flatMap(({ id }) => id ?? []);
  const twice = ids.find((id, at) => ids.indexOf(id) < at);
  if (twice) return `Two children have the id "${twice}"`;
  const unknown = children.flatMap(({ dependsOn = [] }) => dependsOn).find((id) => !ids.includes(id));
  if (unknown) return `dependsOn names "${unknown}", which is not among them. The ids are: ${ids.join(", ")}`;

  const graph = Graph.directed<string, void>((draft) => {
    for (const id of ids) Graph.addNode(draft, id);
    for (const { id, dependsOn = [] } of children) {
      if (id) for (const other of dependsOn) Graph.addEdge(draft, ids.indexOf(id), ids.indexOf(other), undefined);
    }
  });
  const cycle = Option.getOrUndefined(Graph.findCycle(graph));
  if (cycle)
    return `These depend on one another in a cycle: ${ids.filter((_, at) => cycle.path.includes(at)).join(", ")}`;
}

const checkChildren = (children: readonly Child[]): Result.Result<void, InvalidInput> =>
  Result.gen(function* () {
    const refuse = (problem: string) => Result.fail(new InvalidInput({ place: "children", problem }));
    if (!Array.isArray(children) || children.length > MOST_CHILDREN) {
      return yield* refuse(`Expected a list of at most ${MOST_CHILDREN}`);
    }
    for (const [at, child] of children.entries()) yield* checkOptions(Child, child, `children[${at}]`);
    const problem = problemWith(children);
    if (problem) yield* refuse(problem);
  });

/** Fills in a child's options from its parent's, and opens its conversation. */
const prepare = Effect.fnUntraced(function* (context: RunContext, parent: Run, child: Child, place: string) {
  const defaults = parent.options.children ?? {};
  const { id = randomUUID(), dependsOn = [], budget, ...own } = merged(defaults, child);
  const model = own.model ?? { ...parent.options.model, api: parent.model.provider };
  const limits = merged(defaults.limits, child.limits);
  const runId = childRunId(parent, id);

  const { settings, format: parentFormat } = context.handle;
  const { format, contextLimit = settings.contextLimit } = yield* makeModel(model, `${place}.model`);
  const inherited = contextLimit < settings.contextLimit ? defaultBudget(contextLimit) : contextLimit;
  const dialect = format === parentFormat.name ? context.tuning.dialect : undefined;
  const tuning = { ...context.tuning, dialect, contextLimit, budget: budget ?? Math.min(settings.budget, inherited) };
  const handle = yield* openHandle(context.workspace, yield* childLog(context.handle, runId, format), tuning);
  reportTo(context.handle, handle);
  const end = Deferred.makeUnsafe<RunRecord>();
  return { id, dependsOn, end, context: { ...context, handle, tuning }, options: { ...own, model, limits, runId } };
});

/** Runs children side by side, each after its prerequisites. If the list is at fault, none starts. */
export const runChildren = Effect.fnUntraced(function* (
  start: Start,
  context: RunContext,
  parent: Run,
  given: readonly Child[],
): Effect.fn.Return<RunRecord[], RunError> {
  yield* Effect.fromResult(checkChildren(given));
  const named = given.flatMap(({ id }) => (id === undefined ? [] : childRunId(parent, id)));
  const answered = yield* transact(context.handle, (tx) => answeredAmong(tx, named));
  const children = yield* Effect.forEach(given, (child, at) => prepare(context, parent, child, `children[${at}]`));
  const deadline = aheadOf(parent.workUntil, parent.ledger.now());

  const resultsOf = Effect.fnUntraced(function* (ids: readonly string[], ledger: Ledger) {
    const lines: string[] = [];
    for (const { id, end } of children.filter((child) => ids.includes(child.id))) {
      ledger.update({ waitingFor: `run: ${childRunId(parent, id)}` });
      const { status, reason, text = "" } = yield* Deferred.await(end);
      if (status !== "completed") {
        const message = `Its prerequisite "${id}" did not complete (${reason})`;
        return yield* new Halted({ code: "prerequisite_failed", message });
      }
      lines.push(context.handle.settings.texts.prerequisite(id), fenced(neutralise(text)));
    }
    return lines;
  });

  return yield* Effect.forEach(
    children,
    (child) => {
      const { dependsOn } = child;
      const prerequisites = dependsOn.length > 0 ? (ledger: Ledger) => resultsOf(dependsOn, ledger) : undefined;
      const askedAnew = answered.includes(child.options.runId);
      const inherited = { parent: parent.ledger, deadline, askedAnew, prerequisites };
      const running = start(child.context, child.options, inherited);
      return Effect.tap(running, (record) => Deferred.succeed(child.end, record));
    },
    { concurrency: "unbounded" },
  );
});
