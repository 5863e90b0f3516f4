import type { VNode } from "preact";
import type { MemoryKey, Message, Rewrite, WindowSummary } from "../inspection.ts";
import { useInspector } from "./context.ts";
import type { Model } from "./model.ts";
import { CheckpointOriginals, MessageRow, Originals } from "./rows.tsx";
import { valueText } from "./text.ts";
import { Block, Disclosure, Empty, Marked, Paged, StepLink, WindowTag } from "./widgets.tsx";
import { count, number, reasonOf } from "./words.ts";

export function RewritesPanel(): VNode {
  const { rewrites } = useInspector().model;
  if (rewrites.length === 0) return <Empty>No view was rewritten: each request extended the one before.</Empty>;
  return <Paged items={rewrites}>{(rewrite) => <RewriteEntry key={rewrite.id} rewrite={rewrite} />}</Paged>;
}

function RewriteEntry({ rewrite }: { rewrite: Rewrite }): VNode {
  const { model, place } = useInspector();
  const { step, window, before, after, folds } = rewrite;
  const checkpoint = model.checkpoint.get(rewrite.checkpoint ?? 0);
  const uncovered = folds.filter((id) => id > (checkpoint?.id ?? 0)).map((id) => model.fold.get(id));
  return (
    <article class={`entry${step === place.step ? " current" : ""}`}>
      <div class="line">
        <b>{step ? <StepLink step={step}>Step {number(step)}</StepLink> : "Not yet sent"}</b>
        <WindowTag id={window} />
        {checkpoint && <span class="badge accent">checkpoint</span>}
        {uncovered.some((fold) => fold?.narrated) && <span class="badge">narrative</span>}
        <span class="tokens">
          {number(before)} → {number(after)}
        </span>
      </div>
      <p>{reasonOf(model, rewrite)}</p>
      {checkpoint && (
        <Disclosure
          class="group"
          summary={`All through #${checkpoint.coveredThrough}, ${checkpoint.narrated ? "with a" : "with no"} model's narrative`}
        >
          {() => <CheckpointOriginals id={checkpoint.id} />}
        </Disclosure>
      )}
      {uncovered.map((fold) => (
        <Originals key={fold?.id} fold={fold} />
      ))}
    </article>
  );
}

export function MemoryPanel(): VNode {
  const { windows, memory } = useInspector().model;
  return (
    <>
      <article class="entry">
        <b>Shared memory</b>
        <Keys keys={memory.filter(({ owner }) => owner === null)} />
      </article>
      <Paged items={windows}>{(window) => <WindowEntry key={window.id} window={window} />}</Paged>
    </>
  );
}

function WindowEntry({ window: { id, goal, parent, result } }: { window: WindowSummary }): VNode {
  const { steps, memory } = useInspector().model;
  const first = steps.findIndex(({ window }) => window === id) + 1;
  return (
    <article class="entry">
      <div class="line">
        <b>
          <WindowTag id={id} />
        </b>
        <span class={`badge ${result === undefined ? "accent" : "good"}`}>
          {result === undefined ? "open" : "complete"}
        </span>
        {parent && <bdi class="muted">from {parent}</bdi>}
        <span class="tokens">{first > 0 && <StepLink step={first} />}</span>
      </div>
      {goal && <Block label="Goal" text={goal} />}
      {result && <Block label="Result" text={result} />}
      <Keys keys={memory.filter(({ owner }) => owner === id)} />
    </article>
  );
}

function Keys({ keys }: { keys: readonly MemoryKey[] }): VNode {
  if (keys.length === 0) return <p class="muted">No memory was written.</p>;
  return <Paged items={keys}>{(memory) => <Key key={memory.key} memory={memory} />}</Paged>;
}

const versionText = (value: unknown): string => (value === null ? "(deleted)" : valueText(value));

function Key({ memory: { key, locked, versions } }: { memory: MemoryKey }): VNode {
  const { place } = useInspector();
  const inForce = versions.findLast(({ step }) => step < place.step);
  const summary = (
    <>
      <bdi class="name">{key}</bdi>
      <span class="gist">
        <Marked text={versionText(versions.at(-1)?.value)} />
      </span>
      {locked && <span class="badge warn">locked</span>}
      <span class="tokens">{count(versions.length, "version")}</span>
    </>
  );
  return (
    <Disclosure class="row key-row" summary={summary}>
      {() => (
        <Paged items={[...versions.entries()].reverse()}>
          {([at, version]) => (
            <div key={at}>
              <p class="muted">
                Version {at + 1}, by the {version.by} {version.step === 0 && "before the first step"}
                {version.step > 0 && (version.by === "model" ? "at " : "after ")}
                {version.step > 0 && <StepLink step={version.step} />}{" "}
                {version === inForce && <span class="badge good">in force at step {number(place.step)}</span>}
              </p>
              <Block text={versionText(version.value)} />
            </div>
          )}
        </Paged>
      )}
    </Disclosure>
  );
}

/** An interrupted call was closed, not refused. */
export const refusalsIn = ({ messages }: Model): Message[] =>
  messages.filter(({ refusal }) => refusal && refusal !== "interrupted");

export function RefusalsPanel(): VNode {
  const refusals = refusalsIn(useInspector().model);
  if (refusals.length === 0) return <Empty>The engine refused no call.</Empty>;
  return (
    <Paged items={refusals}>
      {({ id, step, window, refusal, round, results }) => (
        <article key={id} class="entry">
          <div class="line">
            <b>
              <StepLink step={step} focus={round}>
                Step {number(step)}
              </StepLink>
            </b>
            <WindowTag id={window} />
            <span class="badge bad">{refusal}</span>
          </div>
          <MessageRow id={round ?? 0} />
          <Block label="The engine's answer" text={results[0]?.text ?? ""} />
        </article>
      )}
    </Paged>
  );
}
