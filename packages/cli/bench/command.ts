import { Command, InvalidArgumentError, Option } from "commander";
import type { ArmName } from "../../../bench/task/arms.ts";
import { httpUrl, wholeNumber, withMaintenanceFlags, withModelFlags, withReplayingFlags } from "../flags.ts";
import { BILLING_HELP } from "../replay/command.ts";
import type { BenchFlags } from "./job.ts";
import type { TaskFlags } from "./task.ts";

function budgets(text: string): number[] {
  if (!/^[1-9]\d*(,[1-9]\d*)*$/.test(text)) throw new InvalidArgumentError("Expected budgets such as 16000,32000.");
  return text.split(",").map(Number);
}

/** It also keeps `--chart runs/*.json` from writing over a transcript. */
function svgPath(text: string): string {
  if (!/\.svg$/i.test(text)) throw new InvalidArgumentError("Expected a name that ends in .svg.");
  return text;
}

const countOrFile = (text: string): number | string => (/^[-\d.,_]*$/.test(text) ? wholeNumber(text) : text);

const ARMS: readonly ArmName[] = ["full", "summary", "casement"];

function arms(text: string): ArmName[] {
  const named = new Set(text.toLowerCase().split(/\s*,\s*/));
  const known = ARMS.filter((arm) => named.has(arm));
  if (known.length < named.size) throw new InvalidArgumentError(`Expected some of ${ARMS.join()}.`);
  return known;
}

const MODES = ["rewrites", "windows", "exam"];

/** An option of one mode, which turns that mode on. With no mode, it is an option of the comparison. */
const optionOf = (mode: string | undefined, flags: string, description: string): Option =>
  new Option(flags, description)
    .conflicts([...MODES.filter((other) => other !== mode), "task"])
    .implies(mode ? { [mode]: true, ...(mode === "windows" && { tools: "all" }) } : {});

const TASK_OPTIONS = [
  new Option("--task <file>", "{ system, turns } as JSON"),
  new Option("--folder <dir>", "the project, of which each arm gets a scratch copy"),
  new Option("--arms <list>", "which to run").argParser(arms).default(ARMS, ARMS.join()),
  new Option("--max-steps <count>", "for each turn of the user's").argParser(wholeNumber).default(200),
  // The command has a context limit already.
  ...withModelFlags(new Command()).options.filter(({ long }) => long !== "--context-limit"),
];

function withTaskFlags(command: Command): Command {
  command.optionsGroup("A task for a real model, whose commands run on this machine, as you, with no sandbox:");
  for (const option of TASK_OPTIONS) command.addOption(option);
  return command;
}

function checkUsage(self: Command): void {
  const flags = self.opts<BenchFlags & Partial<TaskFlags>>();
  const { examUrl, examModel, windows, exam, questions, tools, task, folder, baseUrl, model } = flags;
  if (task !== undefined) {
    if (self.args.length > 0) self.error("--task takes no logs");
    if (!folder || !baseUrl || !model) self.error("--task needs --folder, --base-url and --model");
    return;
  }
  const idle = TASK_OPTIONS.find((option) => self.getOptionValueSource(option.attributeName()) === "cli");
  if (idle) self.error(`${idle.long} is only for --task`);
  if (self.args.length === 0) self.error("missing required argument 'files'");
  if (!examUrl !== !examModel) self.error("a model for the exam needs both --exam-url and --exam-model");
  if (windows && tools !== "all") self.error("--windows needs --tools all");
  if (exam && tools === "none" && typeof questions === "number")
    self.error("--exam needs history_search, which --tools none leaves out");
}

export const benchCommand = withMaintenanceFlags(
  withTaskFlags(
    withReplayingFlags(new Command("bench"))
      .description("compare context policies on recorded transcripts, or on a task")
      .argument("[files...]", "agents' logs, folders of them, or - for standard input")
      .option("--json", "print every figure as JSON")
      .optionsGroup("The comparison of policies, which is the default:")
      .addOption(optionOf(undefined, "--sweep <list>", "budgets to try (default: 16000 to 160000)").argParser(budgets))
      .addOption(optionOf(undefined, "--chart <file>", "draw bill against extra steps, as SVG").argParser(svgPath))
      .optionsGroup("Other measurements:")
      .addOption(optionOf("rewrites", "--rewrites", "list each fold and checkpoint, and when it has paid for itself"))
      .addOption(optionOf("windows", "--windows", "interleave the files as tasks, with and without windows"))
      .addOption(optionOf("windows", "--visit <steps>", "steps between switches").argParser(wholeNumber).default(10))
      .addOption(optionOf("exam", "--exam", "ask for facts from the hidden history"))
      .addOption(
        optionOf("exam", "--questions <count|file>", "how many to make for each log, or a JSON file of written ones")
          .argParser(countOrFile)
          .default(50),
      )
      .addOption(optionOf("exam", "--seed <number>", "chooses the questions").argParser(wholeNumber).default(1))
      .addOption(
        optionOf(
          "exam",
          "--exam-url <url>",
          "an OpenAI chat endpoint to take the exam (key: CASEMENT_EXAM_KEY)",
        ).argParser(httpUrl),
      )
      .addOption(optionOf("exam", "--exam-model <name>", "the model there")),
  ),
)
  .hook("preAction", checkUsage)
  .addHelpText(
    "after",
    `
${BILLING_HELP}

Examples:
  casement bench runs/ --budget 32000 --chart bench.svg
  casement bench --task task.json --folder project --base-url http://127.0.0.1:8080/v1 --model qwen3`,
  )
  .action(async (files: string[], flags: BenchFlags & TaskFlags) => {
    const { runBench, runTaskBench } = await import("./run.ts");
    return files.length > 0 ? runBench(files, flags) : runTaskBench(flags);
  });
