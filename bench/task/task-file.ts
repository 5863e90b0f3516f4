import * as Schema from "effect/Schema";

/** A piece of work for a real model: the user's messages, each sent once the one before has been answered. */
export const Task = Schema.Struct({
  system: Schema.optional(Schema.String),
  turns: Schema.NonEmptyArray(Schema.NonEmptyString),
});
export type Task = typeof Task.Type;
