import type { IncomingHttpHeaders } from "node:http";
import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import { check } from "../protocol/check.ts";
import type { InvalidInput } from "../protocol/errors.ts";

const PIN_HEADER = "x-casement-pin";

const Places = Schema.UndefinedOr(
  Schema.String.check(
    Schema.makeFilter((text) => /^(none|\d+( *, *\d+)*)$/.test(text) || "Expected indexes such as 1,4, or none"),
  ),
);

/** The places in its `messages` or `input` that a request pins. Undefined if it says nothing of pins. */
export const pinsIn = (headers: IncomingHttpHeaders): Result.Result<ReadonlySet<number> | undefined, InvalidInput> =>
  Result.map(check(Places, headers[PIN_HEADER] || undefined, PIN_HEADER), (text) =>
    text === undefined ? undefined : new Set(text.match(/\d+/g)?.map(Number)),
  );
