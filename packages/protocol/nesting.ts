import * as Result from "effect/Result";
import { InvalidInput } from "./errors.ts";
import { LIMITS } from "./limits.ts";

/** Whether objects and lists lie more than `levels` deep in the value, as they do in a cycle. */
export const nestsPast = (value: unknown, levels: number = LIMITS.nesting): boolean =>
  typeof value === "object" &&
  value !== null &&
  (levels === 0 || Object.values(value).some((child) => nestsPast(child, levels - 1)));

/** Refuses what would overflow the stack of any recursive reader, cycles included. */
export const checkNesting = <A>(value: A, place: string): Result.Result<A, InvalidInput> =>
  nestsPast(value)
    ? Result.fail(new InvalidInput({ place, problem: `Nested more than ${LIMITS.nesting} deep, or circular` }))
    : Result.succeed(value);
