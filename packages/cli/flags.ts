import { type Command, InvalidArgumentError, Option } from "commander";
import type { ToolMode } from "../protocol/commands.ts";
import type { MaintenanceOptions } from "../runtime/maintenance/options.ts";
import { dialects } from "../wire/dialects.ts";
import type { FormatName } from "../wire/format.ts";

export const API_NAMES: readonly FormatName[] = ["openai-chat", "openai-responses", "anthropic"];

/** Takes `32000`, `32,000` and `32_000`. */
export function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$|^[1-9]\d{0,2}([,_]\d{3})+$/.test(text))
    throw new InvalidArgumentError("Expected a whole number above 0.");
  return Number(text.replace(/[,_]/g, ""));
}

export function httpUrl(text: string): string {
  if (/^https?:$/.test(URL.parse(text)?.protocol ?? "")) return text;
  throw new InvalidArgumentError("Expected a URL such as http://127.0.0.1:8080/v1.");
}

export const dialectOption = (description: string): Option =>
  new Option("--dialect <name>", `${description} (default: portable)`).choices([
    ...new Set(Object.values(dialects).flatMap(Object.keys)),
  ]);

export const budgetOption = (): Option =>
  new Option(
    "--budget <tokens>",
    "the size that requests are kept under (default: 70% of the limit, at most 64000)",
  ).argParser(wholeNumber);

export const contextLimitOption = (): Option =>
  new Option("--context-limit <tokens>", "the most input that the model takes").argParser(wholeNumber);

export const toolsOption = (usual: ToolMode): Option =>
  new Option("--tools <set>", "which of the engine's tools the model is offered")
    .choices(["all", "recall", "none"])
    .default(usual);

export interface MaintenanceFlags {
  readonly maintenanceUrl?: string;
  readonly maintenanceModel?: string;
  readonly maintenanceApi?: FormatName;
  readonly maintenanceContextLimit?: number;
  readonly maintenanceMaxOutput?: number;
}

/** The flags for a maintenance model, the same on every command that takes one. */
export const withMaintenanceFlags = (command: Command): Command =>
  command
    .optionsGroup("Maintenance model, which narrates checkpoints (key: CASEMENT_MAINTENANCE_KEY):")
    .option("--maintenance-url <url>", "its base URL, such as http://127.0.0.1:8080/v1", httpUrl)
    .option("--maintenance-model <name>", "its name")
    .addOption(new Option("--maintenance-api <api>", "its API (default: openai-chat)").choices(API_NAMES))
    .option("--maintenance-context-limit <tokens>", "the most input that it takes", wholeNumber)
    .option("--maintenance-max-output <tokens>", "the most that it may write in a call", wholeNumber)
    .hook("preAction", (self) => {
      const flags = self.opts<MaintenanceFlags>();
      const given = Object.keys(flags).some((name) => name.startsWith("maintenance"));
      if (given && !(flags.maintenanceUrl && flags.maintenanceModel)) {
        self.error("a maintenance model needs both --maintenance-url and --maintenance-model");
      }
    });

export function maintenanceOf(flags: MaintenanceFlags): MaintenanceOptions | undefined {
  if (!flags.maintenanceUrl || !flags.maintenanceModel) return undefined;
  return {
    baseUrl: flags.maintenanceUrl,
    model: flags.maintenanceModel,
    api: flags.maintenanceApi,
    apiKey: process.env.CASEMENT_MAINTENANCE_KEY || undefined,
    contextLimit: flags.maintenanceContextLimit,
    maxOutputTokens: flags.maintenanceMaxOutput,
  };
}
