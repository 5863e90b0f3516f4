import * as Result from "effect/Result";
import { InvalidInput } from "./errors.ts";
import { LIMITS } from "./limits.ts";

const isWithin = (value: unknown, depth: number): boolean =>
  typeof value !== "object" ||
  value === null ||
  (depth > 0 && Object.values(value).every((child) => isWithin(child, depth - 1)));

/** Refuses what would overflow the stack of any recursive reader, cycles included. */
export const checkNesting = <A>(value: A, place: string): Result.Result<A, InvalidInput> =>
  isWithin(value, LIMITS.nesting)
    ? Result.succeed(value)
    : Result.fail(new InvalidInput({ place, problem: `Nested more than ${LIMITS.nesting} deep, or circular` }));
