import * as Schema from "effect/Schema";
import { Entry } from "./events.ts";

export const PROTOCOL_VERSION = 1;

/** A whole conversation as one JSON document. */
export const Archive = Schema.Struct({
  casement: Schema.Literal(PROTOCOL_VERSION),
  id: Schema.String,
  format: Schema.String,
  entries: Schema.Array(Entry),
});
export type Archive = typeof Archive.Type;
