import * as Schema from "effect/Schema";
import { Entry } from "./events.ts";

export const PROTOCOL_VERSION = 1;

const Entries = Schema.Array(Entry).annotate({ identifier: "Entries" });
const log = { id: Schema.String, format: Schema.String, entries: Entries };

/** A whole conversation as one JSON document. */
export const Archive = Schema.Struct({
  casement: Schema.Literal(PROTOCOL_VERSION),
  ...log,
  /** The conversations of its child runs, and of theirs. */
  children: Schema.optionalKey(Schema.Array(Schema.Struct(log))),
});
export type Archive = typeof Archive.Type;
