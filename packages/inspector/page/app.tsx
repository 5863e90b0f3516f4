import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Chart } from "./chart.tsx";
import { type Inspector, InspectorContext } from "./context.ts";
import { MemoryPanel, RefusalsPanel, RewritesPanel, refusalsIn } from "./log-panels.tsx";
import { type Model, tokensIn } from "./model.ts";
import { urlOf, usePlace } from "./place.ts";
import { RunsPanel } from "./runs-panel.tsx";
import { queryOf } from "./search.ts";
import { SearchPanel } from "./search-panel.tsx";
import { StepPanel } from "./step-panel.tsx";
import { compact, count, number, share } from "./words.ts";

const PANELS = {
  Search: { Panel: SearchPanel, size: () => 0 },
  Rewrites: { Panel: RewritesPanel, size: ({ rewrites }: Model) => rewrites.length },
  Memory: { Panel: MemoryPanel, size: ({ memory }: Model) => memory.length },
  Refused: { Panel: RefusalsPanel, size: (model: Model) => refusalsIn(model).length },
  Runs: { Panel: RunsPanel, size: ({ runs }: Model) => runs.length },
};
type PanelName = keyof typeof PANELS;

interface AppProps {
  readonly model: Model;
  /** The page's conversations, and which of them `model` is. */
  readonly ids: readonly string[];
  readonly index: number;
}

export function App({ model, ids, index }: AppProps): VNode {
  const [wanted, move] = usePlace();
  const [text, setText] = useState("");
  const [panel, setPanel] = useState<PanelName>(model.rewrites.length > 0 ? "Rewrites" : "Search");
  const box = useRef<HTMLInputElement>(null);
  const within = (step: number): number => Math.min(Math.max(1, step), model.steps.length);
  const place = { ...wanted, step: within(wanted.step || Infinity) };
  const inspector: Inspector = {
    model,
    ids,
    place,
    query: useMemo(() => queryOf(text), [text]),
    jump: (step, focus = 0) => move({ ...place, step, focus }, "jump"),
    scrub: (step) => move({ ...place, step: within(step), focus: 0 }, "scrub"),
    searchFor(words) {
      setText(words);
      setPanel("Search");
    },
  };
  useShortcuts(inspector, () => box.current?.select());
  const { Panel } = PANELS[panel];

  return (
    <InspectorContext.Provider value={inspector}>
      <div class="app">
        <header class="top">
          <span class="brand">Casement</span>
          <h1>{ids.length > 1 ? <Chooser ids={ids} index={index} /> : <bdi>{model.id}</bdi>}</h1>
          <Totals model={model} />
          <input
            type="search"
            ref={box}
            aria-label="Search the history"
            placeholder="Search the history, or #id"
            value={text}
            onInput={(event) => inspector.searchFor(event.currentTarget.value)}
          />
        </header>
        {model.steps.length > 0 && <Chart />}
        <aside class="card side">
          <nav aria-label="Panels">
            {(Object.keys(PANELS) as PanelName[]).map((name) => (
              <button key={name} type="button" aria-pressed={name === panel} onClick={() => setPanel(name)}>
                {name} {PANELS[name].size(model) > 0 && <small>{number(PANELS[name].size(model))}</small>}
              </button>
            ))}
          </nav>
          <div class="scroller" key={panel}>
            <Panel />
          </div>
          <footer class="muted">
            <kbd>/</kbd> search <kbd>←</kbd>
            <kbd>→</kbd> step <kbd>[</kbd>
            <kbd>]</kbd> rewrite
          </footer>
        </aside>
        <StepPanel />
      </div>
    </InspectorContext.Provider>
  );
}

function useShortcuts({ model, place: { step }, scrub }: Inspector, startSearch: () => void): void {
  useLayoutEffect(() => {
    const rewritten = model.rewrites.flatMap((rewrite) => rewrite.step ?? []).sort((a, b) => a - b);
    const actions: Record<string, () => void> = {
      "/": startSearch,
      ArrowLeft: () => scrub(step - 1),
      ArrowRight: () => scrub(step + 1),
      "[": () => scrub(rewritten.findLast((other) => other < step) ?? step),
      "]": () => scrub(rewritten.find((other) => other > step) ?? step),
    };
    document.onkeydown = (event) => {
      const action = actions[event.key];
      const isTyping = (event.target as Element).matches("[type=search], select");
      // Some layouts need Alt for a bracket, while Alt with an arrow is the browser's Back or Forward.
      const isBrowsers = event.metaKey || (event.altKey && event.key.length > 1);
      if (!action || isTyping || isBrowsers) return;
      event.preventDefault();
      action();
    };
  });
}

function Chooser({ ids, index }: Omit<AppProps, "model">): VNode {
  return (
    <select
      aria-label="Conversation"
      value={index}
      onChange={(event) => location.assign(urlOf({ conversation: Number(event.currentTarget.value) }))}
    >
      {ids.map((id, at) => (
        <option key={at} value={at}>
          {id}
        </option>
      ))}
    </select>
  );
}

function Totals({ model }: { model: Model }): VNode {
  const steps = model.steps.filter(({ hasBasis }) => hasBasis);
  const sent = tokensIn(steps);
  const total = (field: "full" | "cached"): number => steps.reduce((sum, step) => sum + step[field], 0);
  return (
    <p class="totals muted">
      <span>{count(model.steps.length, "step")}</span>
      <span>
        <b>{compact(sent)}</b> tokens sent, <b>{share(sent, total("full"))}</b> of full history
      </span>
      <span>
        <b>{share(total("cached"), sent)}</b> cached
      </span>
    </p>
  );
}
