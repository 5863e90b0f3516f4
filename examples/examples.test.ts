import { execFile } from "node:child_process";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { BRIEFLY, runnable } from "../test/bundled.ts";
import { picked, sized } from "../test/long.ts";
import { inOrder } from "../test/mock-provider/index.ts";
import { clientsOf, mockFor } from "../test/mocks.ts";
import { fileText, logsIn, read } from "../test/proxy.ts";
import { scratchDb } from "../test/scratch.ts";

const PATHS = Array.from({ length: sized({ short: 16, long: 24 }) }, (_, n) => `f${n}.ts`);

it.each(picked(["ai-sdk", "langchain", "openai-agents"], "ai-sdk"))(
  "runs examples/%s.ts to its answer, within the budget",
  async (name) => {
    const cwd = dirname(scratchDb());
    for (const path of PATHS) writeFileSync(join(cwd, path), fileText(path));
    const steps = PATHS.map((path) => ({ reasoning: `Next is ${path}.`, calls: [read(path)] }));
    const mock = await mockFor({ reply: inOrder(...steps, "They list items.") });
    // Nothing is inherited, so no key or tracing setting of the developer's reaches the example.
    const env = clientsOf(mock);
    symlinkSync(join(import.meta.dirname, "../node_modules"), join(cwd, "node_modules"), "junction");
    for (const file of [name, "read-tool"]) {
      const source = readFileSync(join(import.meta.dirname, `${file}.ts`), "utf8");
      writeFileSync(join(cwd, `${file}.mjs`), runnable(source).replace("./read-tool.ts", "./read-tool.mjs"));
    }
    const { stdout } = await promisify(execFile)(process.execPath, [BRIEFLY, `${name}.mjs`], { cwd, env });

    expect(stdout).toBe("They list items.");
    expect(mock.refusals).toEqual([]);
    expect(mock.requests.flatMap(({ voided }) => voided)).toEqual([]);
    expect(Math.max(...mock.requests.map(({ inputTokens }) => inputTokens))).toBeLessThan(8800);
    const [{ events }, ...branches] = await logsIn(join(cwd, "agent.db"));
    expect(branches).toHaveLength(0);
    expect(events.some(({ type }) => type === "folded")).toBe(true);
  },
);

it("runs a provider and a policy that are written against the public types alone", async () => {
  const cwd = dirname(scratchDb());
  for (const file of ["acme", "last-rounds", "check"]) {
    const source = readFileSync(join(import.meta.dirname, "extending", `${file}.ts`), "utf8");
    writeFileSync(join(cwd, `${file}.mjs`), runnable(source).replaceAll('.ts"', '.mjs"'));
  }
  const { stdout } = await promisify(execFile)(process.execPath, [BRIEFLY, "--test-reporter=tap", "check.mjs"], {
    cwd,
    env: {},
  });
  expect(stdout).toContain("# pass 11\n# fail 0");
});
