import { execFileSync } from "node:child_process";
import { parse } from "shell-quote";
import { expect, it } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { program } from "../../packages/cli/program.ts";
import { blocksIn, PAGES, tokensOf } from "./pages.ts";

const BLOCKS = blocksIn("sh", "bash", "shell");

// The real flags and their checks, with nothing behind them.
for (const command of program.commands) command.action(() => {});
for (const command of [program, ...program.commands]) command.exitOverride();

/** The arguments of each `casement` in a script, up to a comment, a pipe or a redirection. */
const callsIn = (script) =>
  [...script.replaceAll("\\\n", "").matchAll(/(?<=^\s*|[|&] |npx |=\S+ )casement (.*)/gm)].map(([, rest]) => {
    const words = parse(rest).map((word) => (word.op === "glob" ? word.pattern : word));
    const end = words.findIndex((word) => typeof word !== "string");
    return end < 0 ? words : words.slice(0, end);
  });

/** Commander leaves by an error of status 0 after help or the version. */
const accept = (args) =>
  program.parseAsync(args, { from: "user" }).catch((error) => expect(error.exitCode, error.message).toBe(0));

function helpOf(command) {
  let text = "";
  command.configureOutput({ writeOut: (part) => (text += part) }).outputHelp();
  return text;
}

it.each(BLOCKS)("parses shell block $number of $page", async ({ text }) => {
  execFileSync("sh", ["-n"], { input: text });
  for (const args of callsIn(text)) await accept(args);
});

it.each(program.commands.map((command) => [command.name(), command]))(
  "gives examples that parse in the help of %s",
  async (name, command) => {
    const examples = callsIn(helpOf(command).replace(/^Usage:.*/, ""));
    expect(examples.map(([first]) => first)).toContain(name);
    for (const args of examples) await accept(args);
  },
);

it.each(PAGES.filter((page) => !page.startsWith("bench/peers")))("names only real npm scripts in %s", (page) => {
  const code = tokensOf(page, "code", "codespan").map(({ text }) => text);
  const named = code.flatMap((text) => text.match(/(?<=npm run )\w[\w:-]*\b(?![\w:-]|.*--prefix)/g) ?? []);
  expect(named.filter((name) => !(name in manifest.scripts))).toEqual([]);
});
