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
import { warn } from "./terminal.ts";

const GROUPS = {
  "Try it on your agent's log:": [replayCommand, inspectCommand, benchCommand],
  "Run an agent through it:": [serveCommand],
  "Check:": [conformCommand, validateCommand, rerunCommand],
  "Manage a store:": conversationCommands,
};

/** Each command loads its implementation only when it runs, so that `--help` answers at once. */
export const program = new Command("casement")
  .description("The context layer of an LLM agent")
  .version(createRequire(import.meta.url)("casement/package.json").version)
  .configureOutput({ outputError: (text) => warn(text.replace(/^error: /, "").trimEnd()) })
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .addHelpText("after", "\nExample:\n  casement inspect run.jsonl --budget 32000");

for (const [heading, commands] of Object.entries(GROUPS)) {
  for (const command of commands) {
    const hint = `See casement ${command.name()} --help`;
    program.addCommand(command.copyInheritedSettings(program).helpGroup(heading).showHelpAfterError(hint));
  }
}
program.commandsGroup("More:").helpCommand("help [command]", "show a command's flags and an example");
