import type { Command } from "commander";
import * as Effect from "effect/Effect";
import { printable } from "../../packages/cli/terminal.ts";
import type { Call, Content } from "../../packages/protocol/content.ts";
import { type JsonObject, objectIn } from "../../packages/protocol/json.ts";
import { stepsOf } from "../../packages/runtime/replay.ts";
import { loadTranscripts } from "../../packages/runtime/transcript-files.ts";
import { formats } from "../../packages/wire/formats.ts";
import type { Transcript } from "../../packages/wire/transcripts/transcript.ts";

/** The runs that a command's arguments name and that have a reply. With none, it ends the process. */
export async function transcriptsOf(command: Command): Promise<Transcript[]> {
  const fail = (problem: string): never => command.error(`error: ${printable(problem)}`);
  const loaded = await Effect.runPromise(loadTranscripts(command.args)).catch(({ message }: Error) => fail(message));
  for (const warning of loaded.flatMap(({ warnings }) => warnings)) console.error(printable(warning));
  const transcripts = loaded.filter((transcript) => stepsOf(transcript).some((index) => index > 0));
  return transcripts.length > 0 ? transcripts : fail(`${command.args.join(", ")}: There is no request and reply`);
}

export const contentOf = (message: JsonObject): Content => formats["openai-chat"].read([message]);

export const isSystem = ({ role }: JsonObject): boolean => role === "system" || role === "developer";

/** Peers hold a call's arguments as an object, though some tools take text that is not JSON. */
export function inputOf(call: Call): JsonObject {
  try {
    return objectIn(JSON.parse(call.arguments));
  } catch {
    return { input: call.arguments };
  }
}
