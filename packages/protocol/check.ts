import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import { InvalidInput } from "./errors.ts";
import { objectIn } from "./json.ts";

export const PositiveInt = Schema.Int.check(Schema.isGreaterThan(0));

/** Decodes outside input, or names the place and the cause. Decoding drops unknown keys: keep provider JSON as it came. */
export function check<S extends Schema.Decoder<unknown>>(
  schema: S,
  input: unknown,
  place: string,
): Result.Result<S["Type"], InvalidInput> {
  return Result.mapError(
    Schema.decodeUnknownResult(schema)(input),
    (error) => new InvalidInput({ place, problem: error.message.replace(/\s+/g, " ") }),
  );
}

/** Refuses a misspelt option, since ignoring it would quietly lift a limit, or reach another namespace. */
export function checkNames(known: readonly string[], input: unknown, place: string): Result.Result<void, InvalidInput> {
  const [stray] =
    Object.entries(objectIn(input)).find(([key, value]) => !known.includes(key) && value !== undefined) ?? [];
  if (stray === undefined) return Result.void;
  return Result.fail(new InvalidInput({ place, problem: `Unknown option "${stray}". Use: ${known.join(", ")}` }));
}

/** `check` for options, which must all be known. */
export function checkOptions<S extends Schema.Decoder<unknown> & { readonly fields: object }>(
  schema: S,
  input: unknown,
  place: string,
): Result.Result<S["Type"], InvalidInput> {
  return Result.flatMap(checkNames(Object.keys(schema.fields), input, place), () => check(schema, input, place));
}
