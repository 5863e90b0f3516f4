import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import { InvalidInput } from "./errors.ts";
import { objectIn } from "./json.ts";

/** Decodes outside input, or names the place and the cause. Decoding drops unknown keys: keep provider JSON as it came. */
export function check<S extends Schema.Decoder<unknown>>(
  schema: S,
  input: unknown,
  place: string,
): Result.Result<S["Type"], InvalidInput> {
  return Result.mapError(
    Schema.decodeUnknownResult(schema)(input),
    (error) => new InvalidInput({ place, problem: error.message.replace(/\s*\n\s*/g, " ") }),
  );
}

/** `check` for options. A misspelt one is refused, since ignoring it would quietly lift a limit. */
export function checkOptions<S extends Schema.Decoder<unknown> & { readonly fields: object }>(
  schema: S,
  input: unknown,
  place: string,
): Result.Result<S["Type"], InvalidInput> {
  const known = Object.keys(schema.fields);
  const [stray] =
    Object.entries(objectIn(input)).find(([key, value]) => !known.includes(key) && value !== undefined) ?? [];
  if (stray === undefined) return check(schema, input, place);
  return Result.fail(new InvalidInput({ place, problem: `Unknown option "${stray}". Use: ${known.join(", ")}` }));
}
