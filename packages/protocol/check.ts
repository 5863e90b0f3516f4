import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import { InvalidInput } from "./errors.ts";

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
