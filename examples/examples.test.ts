import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { inOrder } from "../test/mock-provider/index.ts";
import { clientsOf, mockFor } from "../test/mocks.ts";
import { fileText, logsIn, read } from "../test/proxy.ts";
import { scratchDb } from "../test/scratch.ts";

const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
const PATHS = Array.from({ length: 24 }, (_, n) => `f${n}.ts`);

it.each(["ai-sdk", "langchain", "openai-agents"])(
  "runs examples/%s.ts to its answer, within the budget",
  async (name) => {
    const cwd = dirname(scratchDb());
    for (const path of PATHS) writeFileSync(join(cwd, path), fileText(path));
    const steps = PATHS.map((path) => ({ reasoning: `Next is ${path}.`, calls: [read(path)] }));
    const mock = await mockFor({ reply: inOrder(...steps, "They list items.") });
    // Nothing is inherited, so no key or tracing setting of the developer's reaches the example.
    const env = { TSX_TSCONFIG_PATH: join(import.meta.dirname, "tsconfig.json"), ...clientsOf(mock) };
    const program = ["--import", TSX, join(import.meta.dirname, `${name}.ts`)];
    const { stdout } = await promisify(execFile)(process.execPath, program, { cwd, env });

    expect(stdout).toBe("They list items.");
    expect(mock.refusals).toEqual([]);
    expect(mock.requests.flatMap(({ voided }) => voided)).toEqual([]);
    expect(Math.max(...mock.requests.map(({ inputTokens }) => inputTokens))).toBeLessThan(8800);
    const [{ events }, ...branches] = await logsIn(join(cwd, "agent.db"));
    expect(branches).toHaveLength(0);
    expect(events.some(({ type }) => type === "folded")).toBe(true);
  },
);
