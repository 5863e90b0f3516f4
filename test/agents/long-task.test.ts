import { expect, it } from "vitest";
import { sum } from "../../packages/core/tokens.ts";
import { inOrder } from "../mock-provider/index.ts";
import { mockFor } from "../mocks.ts";
import { logsIn, serve } from "../proxy.ts";
import { scratchDb } from "../scratch.ts";
import { codex, pi, runProgram } from "./programs.ts";

const CONTEXT = 48_000;
const BUDGET = 24_000;
const SECRET = "the vault opens with heron-4821";
const PATHS = Array.from({ length: 170 }, (_, n) => `src/f${n}.ts`);
const source = (file) =>
  Array.from({ length: 60 }, (_, line) => {
    const number = file * 60 + line;
    return `export const limit_${number} = scale(limit_${number >> 1}, ${(number * 7919) % 10_007});`;
  });
const project = Object.fromEntries(
  PATHS.map((path, file) => [
    path,
    source(file)
      .toSpliced(30, 0, file === 1 ? `// ${SECRET}` : "")
      .join("\n"),
  ]),
);

const lastResult = ({ turns }) => turns.findLast(({ results }) => results.length > 0).results[0];

/** Reads every file, finds a line of an early one with the engine's tools, and answers with what they gave. */
function script({ read }) {
  const reading = inOrder(
    ...PATHS.map((path) => ({ reasoning: `Next is ${path}.`, text: `Reading ${path}.`, calls: [read(path)] })),
  );
  let page = "";
  return (request) => {
    if (request.index < PATHS.length) return reading(request);
    const { name, text } = lastResult(request);
    const use = (tool, args) => ({ reasoning: `Use ${tool}.`, calls: [{ name: tool, arguments: args }] });
    if (request.index === PATHS.length) return use("history_search", { query: "vault" });
    if (name === "history_search") return use("fold_read", { id: /#\d+/.exec(text)[0] });
    if (name !== "fold_read") return /the vault opens.*/.exec(page)[0];
    page = text;
    return { text: "Checking once more.", calls: [read(PATHS[0])] };
  };
}

it.for([pi("openai-completions"), pi("openai-responses"), pi("anthropic-messages"), codex])(
  "$name finishes a task several times the size of its context, as one conversation",
  async (program, { annotate }) => {
    const mock = await mockFor({ reply: script(program), contextLimit: CONTEXT });
    const db = scratchDb();
    const flags = ["--port", 0, "--db", db, "--context-limit", CONTEXT, "--budget", BUDGET, "--no-maintenance"];
    const proxy = await serve("--upstream", mock.url, ...flags);
    const files = { ...project, ...program.files(proxy.origin, CONTEXT) };
    expect(await runProgram(program, files, "Read every file in src, then say how the vault opens.")).toBe(SECRET);

    const { requests, refusals } = mock;
    expect(refusals).toEqual([]);
    expect(requests.flatMap(({ voided }) => voided)).toEqual([]);
    expect(proxy.log()).not.toMatch(/unmanaged|error/);
    // An agent that compacted would have asked for a summary, and gone on from another history.
    expect(requests).toHaveLength(PATHS.length + 4);
    const logs = await logsIn(db);
    expect(logs).toHaveLength(1);
    const count = (type) => logs[0].events.filter((event) => event.type === type).length;
    expect(count("folded")).toBeGreaterThanOrEqual(3);
    expect(count("checkpointed")).toBeGreaterThanOrEqual(1);

    const sizes = requests.map(({ inputTokens }) => inputTokens);
    const cached = sum(requests.map(({ cachedTokens }) => cachedTokens)) / sum(sizes);
    await annotate(
      `${count("folded")} folds, ${count("checkpointed")} checkpoints, ` +
        `largest request ${Math.max(...sizes)}, ${(100 * cached).toFixed(1)}% cached`,
    );
    expect(Math.max(...sizes)).toBeLessThan(BUDGET * 1.1);
    expect(cached).toBeGreaterThan(0.8);
  },
);
