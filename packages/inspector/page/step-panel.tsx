import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Part, StepChange } from "../inspection.ts";
import { useInspector } from "./context.ts";
import { type StepView, tokensIn, viewAt } from "./model.ts";
import { holds, MessageRow, PartRow } from "./rows.tsx";
import { Block, Disclosure, Empty, Paged, StepLink, StepSize, WindowTag } from "./widgets.tsx";
import { count, number, reasonOf } from "./words.ts";

/** A longer unchanged start is shown closed, so that what is new is on the screen. */
const SHORT_START = 12;

const sizeOf = (parts: readonly Part[]): string => `${count(parts.length, "part")}, ${count(tokensIn(parts), "token")}`;

/** What the model was sent at the current step, and what it replied. */
export function StepPanel(): VNode {
  const { model, place, scrub } = useInspector();
  const step = model.steps[place.step - 1];
  const view = useMemo(() => viewAt(model, place.step), [model, place.step]);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const focused = scroller.current?.querySelector(".focused");
    focused?.querySelector(".inside mark")?.scrollIntoView({ block: "center" });
    focused?.scrollIntoView({ block: "nearest" });
  }, [place.step, place.focus]);
  if (!step) {
    return (
      <main class="card step">
        <Empty>This conversation has no replies yet.</Empty>
      </main>
    );
  }

  return (
    <main class="card step">
      <header>
        <button type="button" aria-label="Previous step" onClick={() => scrub(place.step - 1)}>
          ←
        </button>
        <button type="button" aria-label="Next step" onClick={() => scrub(place.step + 1)}>
          →
        </button>
        <h2 aria-live="polite">Step {number(place.step)}</h2>
        <WindowTag id={step.window} />
        <StepSize step={step} />
      </header>
      <div class="scroller" ref={scroller} key={`${place.step} ${place.focus}`}>
        <Changes step={step} view={view} />
        <ViewRows view={view} />
        <h3>The reply</h3>
        <MessageRow id={step.reply} open focused={step.reply === place.focus} />
      </div>
    </main>
  );
}

function Changes({ step, view }: { step: StepChange; view: StepView }): VNode {
  const { model, place } = useInspector();
  const { since, gone, fresh, added } = view;
  const rewrites = model.rewritesAt.get(place.step) ?? [];
  const from = model.steps[place.step - 2]?.window;
  const hasNewSetup = since && added.some((part) => fresh.has(part) && ["system", "tools"].includes(part.kind));
  return (
    <section class={`changes${rewrites.length > 0 ? " rewritten" : ""}`} aria-label="What changed">
      {!step.hasBasis && (
        <p class="warn">
          This view was never sent: the reply came with a history, or answered the host's own whole request.
        </p>
      )}
      {from !== undefined && from !== step.window && (
        <p>
          The work moved from <WindowTag id={from} /> {since ? "back to" : "to the new window"}{" "}
          <WindowTag id={step.window} />. A window sees none of another's rounds.
        </p>
      )}
      {step.handoff && <Block label="Handoff" text={step.handoff} />}
      {rewrites.map((rewrite) => (
        <p key={rewrite.id}>
          <b>{reasonOf(model, rewrite)}</b> The request went from {number(rewrite.before)} to{" "}
          {count(rewrite.after, "token")}.
        </p>
      ))}
      {hasNewSetup && !rewrites.some(({ reason }) => reason === "setup") && (
        <p>The tools or the system prompt changed.</p>
      )}
      <p>
        {since ? (
          <>
            Since <StepLink step={since} />:{" "}
          </>
        ) : (
          "This window's first view: "
        )}
        {sizeOf([...fresh])} added{since && gone.length === 0 ? ", and nothing removed." : "."}
      </p>
      {gone.length > 0 && (
        <Disclosure class="group" summary={`Left the view: ${sizeOf(gone)}`}>
          {() => <Paged items={gone}>{(part) => <PartRow key={gone.indexOf(part)} part={part} />}</Paged>}
        </Disclosure>
      )}
    </section>
  );
}

function ViewRows({ view: { kept, added, fresh, since } }: { view: StepView }): VNode {
  const { focus } = useInspector().place;
  const row = (part: Part, at: number): VNode => (
    <PartRow
      key={`${at} ${part.kind}${part.id}`}
      part={part}
      focused={holds(part, focus)}
      badges={since && fresh.has(part) && <span class="badge good">new</span>}
    />
  );
  return (
    <section aria-label="The view">
      <h3>What the model was sent</h3>
      <Makeup parts={[...kept, ...added]} />
      {kept.length > SHORT_START ? (
        <Disclosure
          class="group start"
          summary={`The same start as step ${number(since ?? 0)}: ${sizeOf(kept)}`}
          open={kept.some((part) => holds(part, focus))}
        >
          {() => kept.map(row)}
        </Disclosure>
      ) : (
        kept.map(row)
      )}
      {added.map(row)}
    </section>
  );
}

const GROUPS: Readonly<Record<string, readonly string[]>> = {
  "prompt and tools": ["system", "tools"],
  user: ["user", "quotes"],
  "folds and checkpoint": ["fold", "checkpoint"],
  replies: ["assistant"],
  results: ["tool"],
  "engine's notes": ["header", "record", "context", "late"],
};

/** Where the view's tokens go. */
function Makeup({ parts }: { parts: readonly Part[] }): VNode {
  const { model } = useInspector();
  const kindOf = (part: Part): string => (part.kind === "message" && model.message.get(part.id)?.role) || part.kind;
  const groups = Object.entries(GROUPS)
    .map(([name, kinds]) => ({
      name,
      kind: kinds[0],
      tokens: tokensIn(parts.filter((p) => kinds.includes(kindOf(p)))),
    }))
    .filter(({ tokens }) => tokens > 0);
  return (
    <div class="makeup">
      <div class="bar">
        {groups.map(({ name, kind, tokens }) => (
          <span key={name} class={`k-${kind}`} style={{ flexGrow: tokens }} />
        ))}
      </div>
      <div class="legend">
        {groups.map(({ name, kind, tokens }) => (
          <span key={name} class={`key k-${kind}`}>
            {name} {number(tokens)}
          </span>
        ))}
      </div>
    </div>
  );
}
