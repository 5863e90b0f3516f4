import { Command, InvalidArgumentError, Option } from "commander";
import { httpUrl, wholeNumber, withMaintenanceFlags, withReplayingFlags } from "../flags.ts";
import type { BenchFlags } from "./job.ts";

function budgets(text: string): number[] {
  if (!/^[1-9]\d*(,[1-9]\d*)*$/.test(text)) throw new InvalidArgumentError("Expected budgets such as 16000,32000.");
  return text.split(",").map(Number);
}

/** It also keeps `--chart runs/*.json` from writing over a transcript. */
function svgPath(text: string): string {
  if (!/\.svg$/i.test(text)) throw new InvalidArgumentError("Expected a name that ends in .svg.");
  return text;
}

const MODES = ["rewrites", "windows", "exam"];

/** An option of one mode, which turns that mode on. With no mode, it is an option of the comparison. */
const optionOf = (mode: string | undefined, flags: string, description: string): Option =>
  new Option(flags, description)
    .conflicts(MODES.filter((other) => other !== mode))
    .implies(mode ? { [mode]: true, ...(mode === "windows" && { tools: "all" }) } : {});

export const benchCommand = withMaintenanceFlags(
  withReplayingFlags(new Command("bench"))
    .description("compare context policies on recorded transcripts")
    .argument("<files...>", "agents' logs, folders of them, or - for standard input")
    .option("--json", "print every figure as JSON")
    .optionsGroup("The comparison of policies, which is the default:")
    .addOption(optionOf(undefined, "--sweep <list>", "budgets to try (default: 8000 to 128000)").argParser(budgets))
    .addOption(optionOf(undefined, "--chart <file>", "draw bill against starved steps, as SVG").argParser(svgPath))
    .optionsGroup("Other measurements:")
    .addOption(optionOf("rewrites", "--rewrites", "list each fold and checkpoint, and when it has paid for itself"))
    .addOption(optionOf("windows", "--windows", "interleave the files as tasks, with and without windows"))
    .addOption(optionOf("windows", "--visit <steps>", "steps between switches").argParser(wholeNumber).default(10))
    .addOption(optionOf("exam", "--exam", "ask for facts from the hidden history"))
    .addOption(optionOf("exam", "--questions <count>", "for each file").argParser(wholeNumber).default(50))
    .addOption(optionOf("exam", "--seed <number>", "chooses the questions").argParser(wholeNumber).default(1))
    .addOption(
      optionOf(
        "exam",
        "--exam-url <url>",
        "an OpenAI chat endpoint to take the exam (key: CASEMENT_EXAM_KEY)",
      ).argParser(httpUrl),
    )
    .addOption(optionOf("exam", "--exam-model <name>", "the model there")),
)
  .hook("preAction", (self) => {
    const { examUrl, examModel, windows, exam, tools } = self.opts<BenchFlags>();
    if (!examUrl !== !examModel) self.error("a model for the exam needs both --exam-url and --exam-model");
    if (windows && tools !== "all") self.error("--windows needs --tools all");
    if (exam && tools === "none") self.error("--exam needs history_search, which --tools none leaves out");
  })
  .addHelpText("after", "\nExample:\n  casement bench runs/ --budget 32000 --chart bench.svg")
  .action(async (files: string[], flags: BenchFlags) => (await import("./run.ts")).runBench(files, flags));
