import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import { check } from "../../protocol/check.ts";
import { COMMANDS, type Command, type ToolName } from "../../protocol/commands.ts";
import { InvalidInput } from "../../protocol/errors.ts";
import { parseKeepingDigits } from "../../protocol/exact-json.ts";
import { isObject, type Json, type JsonObject } from "../../protocol/json.ts";
import { checkNesting } from "../../protocol/limits.ts";
import { oneLine } from "../slice.ts";
import type { Texts } from "../texts.ts";
import { signature } from "../tools.ts";
import { type Decision, refuse } from "./decision.ts";

const GUARD = Schema.Struct({ expectedWindowId: COMMANDS.compress.fields.expectedWindowId });

function parseArguments(text: string): Result.Result<JsonObject, InvalidInput> {
  const place = "arguments";
  return Result.try({
    try: () => parseKeepingDigits(text.trim() || "{}"),
    catch: () => new InvalidInput({ place, problem: "Not valid JSON" }),
  }).pipe(
    Result.flatMap((value) => checkNesting(value, place)),
    Result.flatMap((value) => check(Schema.JsonObject, value, place)),
  );
}

function withoutNullFrom(operation: Json): Json {
  if (!isObject(operation)) return operation;
  const { from, ...rest } = operation;
  return from === null ? rest : operation;
}

/** Models fill unused arguments with null or "", and mix up numbers and their digits. The meaning is clear. */
function tidy(args: JsonObject): JsonObject {
  const entries = Object.entries(args).flatMap(([name, value]) => {
    if (name !== "value" && (value === null || value === "")) return [];
    if (name === "patch" && Array.isArray(value)) return [[name, value.map(withoutNullFrom)]];
    if ((name === "cursor" || name === "rounds") && typeof value === "string") return [[name, Number(value)]];
    return [[name, (name === "id" || name === "value") && typeof value === "number" ? String(value) : value]];
  });
  return Object.fromEntries(entries);
}

export const checkCommand = (tool: ToolName, args: unknown, place: string): Result.Result<Command, InvalidInput> =>
  Result.map(check(COMMANDS[tool], args, place), (checked) => ({ ...checked, tool }) as Command);

const invalid = (texts: Texts, usage: string, { problem }: InvalidInput): Decision =>
  refuse("invalid_arguments", texts.invalidArguments(oneLine(problem, 300), usage));

/** A model's call as a command, or the refusal that tells it how to call again. */
export const parseCall = (texts: Texts, tool: ToolName, text: string): Result.Result<Command, Decision> =>
  parseArguments(text).pipe(
    Result.flatMap((args) => checkCommand(tool, tidy(args), "arguments")),
    Result.mapError((error) => invalid(texts, signature(tool), error)),
  );

/** The window that a call to one of the host's guarded tools names. */
export const parseGuard = (texts: Texts, tool: string, text: string): Result.Result<string, Decision> =>
  parseArguments(text).pipe(
    Result.flatMap((args) => check(GUARD, args, "arguments")),
    Result.map(({ expectedWindowId }) => expectedWindowId),
    Result.mapError((error) => invalid(texts, `${tool}(expectedWindowId, …)`, error)),
  );
