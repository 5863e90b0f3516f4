import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, it } from "vitest";
import { open } from "../../packages/library/index.ts";
import { BRIEFLY, runnable } from "../bundled.ts";
import { LONG } from "../long.ts";
import { clientsOf, mockFor } from "../mocks.ts";
import { SUBPATH_SOURCES } from "../subpaths.ts";
import { blocksIn, ROOT } from "./pages.ts";

const BLOCKS = blocksIn("ts", "typescript", "js", "javascript");
const ENGINE_TOOLS = /^(window|memory|fold|history|compress)/;

/** A user's project, in which `casement` is this checkout's source. */
const project = mkdtempSync(join(tmpdir(), "casement-docs-"));
afterAll(() => rmSync(project, { recursive: true }));
symlinkSync(join(ROOT, "node_modules"), join(project, "node_modules"), "junction");

const paths = Object.entries(SUBPATH_SOURCES).map(([subpath, source]) => [
  join("casement", subpath),
  [join(ROOT, source)],
]);
const compilerOptions = {
  strict: true,
  module: "nodenext",
  types: ["node"],
  noEmit: true,
  skipLibCheck: true,
  allowImportingTsExtensions: true,
  paths: Object.fromEntries(paths),
};

function folderWith(name, files) {
  const cwd = join(project, name);
  mkdirSync(cwd);
  const all = { "package.json": '{"type":"module"}', "tsconfig.json": JSON.stringify({ compilerOptions }), ...files };
  for (const [file, text] of Object.entries(all)) writeFileSync(join(cwd, file), text);
  return cwd;
}

const nameOf = ({ page, number }) => `${page.replaceAll("/", "-")}-${number}`;

async function withEarlierConversation(db) {
  const engine = await open({ db, contextLimit: 128_000 });
  await (await engine.conversation("earlier")).append([{ role: "user", content: "Hello." }]);
  await engine.close();
}

/** Calls the host's first tool once, then answers. */
function reply({ tools: [name], turns }) {
  const isDue = name && !ENGINE_TOOLS.test(name) && !turns.some(({ role }) => role === "tool");
  return isDue ? { calls: [{ name }] } : "Done.";
}

it.runIf(LONG)("type-checks every block under strict", async () => {
  const cwd = folderWith("types", Object.fromEntries(BLOCKS.map((block) => [`${nameOf(block)}.ts`, block.text])));
  const { stdout, code } = await promisify(execFile)(join(ROOT, "node_modules/.bin/tsc"), ["--singleThreaded"], {
    cwd,
  }).catch((e) => e);
  expect({ stdout, code }).toEqual({ stdout: "", code: undefined });
});

it.for(BLOCKS)("runs block $number of $page", { timeout: 600_000 }, async (block, { signal, skip }) => {
  skip(!LONG && block.text.includes("checkEngine("), "It runs the whole conformance suite, a long trial");
  const mock = await mockFor({ reply });
  // Whichever host a block names, it reaches the mock.
  const cwd = folderWith(nameOf(block), {
    "main.js": runnable(block.text.replace(/https?:\/\/[\w.:-]+/g, mock.origin)),
  });
  await withEarlierConversation(join(cwd, "agent.db"));
  await promisify(execFile)(process.execPath, [BRIEFLY, "main.js"], { cwd, env: clientsOf(mock), signal });
  expect(mock.refusals).toEqual([]);
});
