import { Command } from "commander";
import { withMaintenanceFlags, withReplayingFlags } from "../flags.ts";
import type { ReplayFlags } from "./run.ts";

export const replayCommand = withMaintenanceFlags(
  withReplayingFlags(new Command("replay"))
    .description("run recorded transcripts through the engine")
    .argument("<files...>", "agents' logs, folders of them, or - for standard input")
    .option("--db <file>", "keep the conversations in this SQLite file or postgres:// URL")
    .option("--requests <file>", "write each request as a line of JSON")
    .option("--json", "print the summary as a line of JSON"),
)
  .addHelpText("after", "\nExample:\n  casement replay run.jsonl --budget 32000")
  .action(async (files: string[], flags: ReplayFlags) => (await import("./run.ts")).runReplay(files, flags));
