#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { benchCommand } from "./commands/bench.ts";
import { conformCommand } from "./commands/conform.ts";
import { conversationCommands } from "./commands/conversations.ts";
import { inspectCommand } from "./commands/inspect.ts";
import { replayCommand } from "./commands/replay.ts";
import { rerunCommand } from "./commands/rerun.ts";
import { serveCommand } from "./commands/serve.ts";
import { validateCommand } from "./commands/validate.ts";
import { printable } from "./terminal.ts";

// Each command loads its implementation only when it runs, so that `--help` answers at once.
const program = new Command("casement")
  .description("The context layer of an LLM agent")
  .version(createRequire(import.meta.url)("casement/package.json").version)
  .addCommand(replayCommand)
  .addCommand(inspectCommand)
  .addCommand(validateCommand)
  .addCommand(rerunCommand)
  .addCommand(conformCommand)
  .addCommand(benchCommand)
  .addCommand(serveCommand);
for (const command of conversationCommands) program.addCommand(command);

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  // Casement's errors and the system's carry a code and explain themselves. Anything else is a bug: show its stack.
  if (!(error instanceof Error && "code" in error)) throw error;
  console.error(`casement: ${printable(error.message)}`);
  process.exitCode = 1;
}
