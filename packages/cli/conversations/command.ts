import { Command } from "commander";
import { dialectOption, namespaceOption, wholeNumber } from "../flags.ts";
import type { ExportFlags, ImportFlags, SearchFlags, StoreFlags } from "./run.ts";

const storeCommand = (name: string, description: string, example: string): Command =>
  new Command(name)
    .description(description)
    .argument("<db>", "a SQLite file or a postgres:// URL")
    .addOption(namespaceOption())
    .option("--json", "print each result as a line of JSON")
    .addHelpText("after", `\nExample:\n  casement ${name} ${example}`);

const load = () => import("./run.ts");

export const conversationCommands: readonly Command[] = [
  storeCommand("list", "list a store's conversations, most recent first", "agent.db").action(
    async (db: string, flags: StoreFlags) => (await load()).runList(db, flags),
  ),

  storeCommand("search", "search all that was said in a store's conversations", "agent.db connection refused")
    .argument("<words...>", "plain text, in any script")
    .option("--conversation <id>", "only this conversation")
    .option("--window <id>", "only this window")
    .option("--limit <count>", "the most passages from each conversation", wholeNumber, 5)
    .action(async (db: string, words: string[], flags: SearchFlags) =>
      (await load()).runSearch(db, words.join(" "), flags),
    ),

  storeCommand("export", "print a conversation as one JSON document", "agent.db ticket-42 --out ticket-42.json")
    .argument("<id>", "the conversation")
    .option("--out <file>", "write it to this file")
    .option("--step <number>", "export only the request that this step was sent", wholeNumber)
    .addOption(dialectOption("with --step, the one that the host used"))
    .action(async (db: string, id: string, flags: ExportFlags) => (await load()).runExport(db, id, flags)),

  storeCommand("import", "add an exported conversation to a store", "agent.db ticket-42.json")
    .argument("<file>", "what export wrote, or - for standard input")
    .option("--id <id>", "store it under this id")
    .option("--create", "make the store if it is not there")
    .action(async (db: string, file: string, flags: ImportFlags) => (await load()).runImport(db, file, flags)),

  storeCommand("delete", "erase conversations from a store, for good", "agent.db ticket-42")
    .argument("<ids...>", "the conversations")
    .action(async (db: string, ids: string[], flags: StoreFlags) => (await load()).runDelete(db, ids, flags)),
];
