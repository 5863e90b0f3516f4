import { Command } from "commander";
import { withMaintenanceFlags, withReplayingFlags } from "../flags.ts";
import type { ReplayFlags } from "./run.ts";

export const BILLING_HELP = `A log is billed at its model's prices, with its own pauses. If it names no model,
the cache lasts 300 seconds. Narratives are billed through a scripted stand-in.`;

export const replayCommand = withMaintenanceFlags(
  withReplayingFlags(new Command("replay"))
    .description("run recorded transcripts through the engine")
    .argument("<files...>", "agents' logs, folders of them, or - for standard input")
    .option("--db <file>", "keep the conversations in this SQLite file or postgres:// URL")
    .option("--requests <file>", "write each recorded step's request as a line of JSON")
    .option("--json", "print the summary as a line of JSON"),
)
  .addHelpText("after", `\n${BILLING_HELP}\n\nExample:\n  casement replay run.jsonl`)
  .action(async (files: string[], flags: ReplayFlags) => (await import("./run.ts")).runReplay(files, flags));
