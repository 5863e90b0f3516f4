import { Command, InvalidArgumentError, Option } from "commander";
import { API_NAMES, wholeNumberIn, withMaintenanceFlags, withModelFlags } from "../flags.ts";
import type { ConformFlags } from "./run.ts";

// Named here so that `--help` need not load the suite. A test holds them to the suite's own.
export const SCENARIO_NAMES =
  "isolation fold checkpoint pressure resume no-redo constraint long-result interleaved business".split(" ");
export const VARIANT_NAMES = "standard no-guards no-record neither prompt-only".split(" ");

const listOf =
  (known: readonly string[]) =>
  (text: string): string[] => {
    const names = text === "all" ? known : text.split(",").map((name) => name.trim());
    if (names.every((name) => known.includes(name))) return [...new Set(names)];
    throw new InvalidArgumentError(`Expected "all", or some of these with commas between: ${known.join(", ")}.`);
  };

function share(text: string): number {
  const value = Number(text);
  if (!(value > 0 && value <= 1)) throw new InvalidArgumentError("Expected a share above 0 and up to 1, such as 0.8.");
  return value;
}

export const conformCommand = withMaintenanceFlags(
  withModelFlags(new Command("conform"))
    .description("test a model against the protocol")
    .addOption(new Option("--api <api>", "its API").choices(API_NAMES).default("openai-chat"))
    .optionsGroup("Trials:")
    .option("--trials <count>", "how many of each scenario and variant", wholeNumberIn(1, 1000), 5)
    .addOption(
      new Option("--scenarios <names>", SCENARIO_NAMES.join(", "))
        .argParser(listOf(SCENARIO_NAMES))
        .default(SCENARIO_NAMES, "all"),
    )
    .addOption(
      new Option("--variants <names>", `${VARIANT_NAMES.join(", ")}, or all`)
        .argParser(listOf(VARIANT_NAMES))
        .default(["standard"], "standard"),
    )
    .addOption(new Option("--lang <code>", "the language of the tasks").choices(["en", "zh"]).default("en"))
    .option("--system <file>", "your own system prompt")
    .option("--seed <number>", "decides every name and value", wholeNumberIn(1, 2 ** 32), 1)
    .option("--max-steps <count>", "the most model calls for one request of the user's", wholeNumberIn(10, 200), 16)
    .option(
      "--max-tokens <tokens>",
      "the most that the whole suite may spend",
      wholeNumberIn(1000, 10 ** 10),
      1_000_000,
    )
    .optionsGroup("Report:")
    .option("--min-pass <share>", "the share of trials that each check must pass", share, 0.8)
    .option("--out <folder>", "where the report and the trials go; a suite that is there resumes")
    .option("--json", "print the report as a line of JSON")
    .addOption(
      new Option("--compare <reports...>", "run nothing, and compare two reports or their folders").conflicts([
        "baseUrl",
        "model",
      ]),
    ),
)
  .addHelpText(
    "after",
    `
Exit status: 0 passed, 1 bad usage, 2 the model fell short, 3 the endpoint failed,
4 a token limit was reached, 130 interrupted.

Examples:
  casement conform --base-url http://127.0.0.1:8080/v1 --model qwen3 --out qwen3
  casement conform --compare last-week qwen3`,
  )
  .action(async (flags: ConformFlags, command: Command) => {
    const { baseUrl, model, compare: [before, after, ...rest] = [] } = flags;
    if (before && after && rest.length === 0) return (await import("./run.ts")).runCompare(before, after, flags);
    if (before) return command.error("--compare takes two reports");
    if (!baseUrl || !model) return command.error("give both --base-url and --model, or --compare");
    return (await import("./run.ts")).runConform(flags);
  });
