import * as Schema from "effect/Schema";

/** A position in a conversation's log, from 1. Messages, folds and checkpoints are named by their event's position. */
export const Seq = Schema.Natural;

const sized = { id: Seq, tokens: Schema.Natural };

export const Span = Schema.Struct({ first: Seq, last: Seq });
export type Span = typeof Span.Type;

/** Shows `text` in place of the UTF-16 range `[from, to)` of a message's `result`-th result. */
export const Cut = Schema.Struct({
  result: Schema.Natural,
  from: Schema.Natural,
  to: Schema.Natural,
  text: Schema.String,
});
export type Cut = typeof Cut.Type;

/** A tool message as it is shown: `tokens` counts it after its cuts. */
export const ShownResult = Schema.Struct({ ...sized, cuts: Schema.optionalKey(Schema.Array(Cut)) });
export type ShownResult = typeof ShownResult.Type;

/** An assistant message, whose tokens these are, and its results. */
export const RoundItem = Schema.Struct({
  kind: Schema.Literal("round"),
  ...sized,
  results: Schema.Array(ShownResult),
  /** What came before it has changed since its reasoning was written. */
  voided: Schema.optionalKey(Schema.Boolean),
  /** Folds that this round's calls made. Their stubs are its results. */
  folds: Schema.optionalKey(Schema.Array(Seq)),
});
export type RoundItem = typeof RoundItem.Type;

export const Quote = Schema.Struct({
  id: Seq,
  /** `reply` is the assistant's message that the live request answers; `aside` is host text that is no request. */
  label: Schema.Literals(["open", "answered", "reply", "aside"]),
  /** If it is clipped, how many UTF-16 units are shown. */
  keep: Schema.optionalKey(Schema.Natural),
});
export type Quote = typeof Quote.Type;

/** The user's messages, quoted away from their own place. */
export const QuotesItem = Schema.Struct({
  kind: Schema.Literal("quotes"),
  ...sized,
  quotes: Schema.Array(Quote),
  collapsed: Schema.optionalKey(Span),
});
export type QuotesItem = typeof QuotesItem.Type;

export const NoteKind = Schema.Literals(["header", "record", "context", "late"]);
export type NoteKind = typeof NoteKind.Type;

/** What a policy knows of a call that acted on the world, by which it finds a retry. The numbers are fingerprints. */
export const Action = Schema.Struct({
  tool: Schema.String,
  /** Of its first argument, such as a command's program. */
  firstWord: Schema.Int,
  /** What it does, whatever to: its tool with its arguments' names, or a command's opening words. */
  operation: Schema.Int,
  /** Each argument with its name. Empty if the fact's `subject` says what it worked on. */
  args: Schema.Array(Schema.Int),
});
export type Action = typeof Action.Type;

/** One fact that a digest keeps from hidden history, beside the id of the message that holds it. */
export const Fact = Schema.Struct({
  id: Seq,
  kind: Schema.Literals(["summary", "conclusion", "remark", "call", "names", "passage"]),
  text: Schema.String,
  /** For the policy's own use at a later checkpoint: which of its round's calls this is about, and what that worked on. */
  call: Schema.optionalKey(Schema.Natural),
  subject: Schema.optionalKey(Schema.String),
  action: Schema.optionalKey(Action),
  /** Fingerprints of the words by which a later call may name the same thing, such as an id. */
  names: Schema.optionalKey(Schema.Array(Schema.Int)),
  /** The call may have discarded the changes to any file, as `git reset --hard` does. */
  mayDiscard: Schema.optionalKey(Schema.Boolean),
  /** For a call that changed files: the fingerprints of their paths, and the shortest line that names them. */
  change: Schema.optionalKey(Schema.Struct({ files: Schema.Array(Schema.Int), line: Schema.String })),
  /** How much it matters, likewise. */
  weight: Schema.optionalKey(Schema.Finite),
});
export type Fact = typeof Fact.Type;

/** A stub's facts about the messages `ids` are out of date, and `facts` take their place. */
export const Amendment = Schema.Struct({ ids: Schema.Array(Seq), facts: Schema.Array(Fact) });
export type Amendment = typeof Amendment.Type;

const amended = Schema.optionalKey(Amendment);

/** Present where a stub's narrative stands apart from its record, after later rounds that it tells of too. */
const shows = Schema.optionalKey(Schema.Literals(["record", "narrative"]));

/** One unit of a window's view. Items name events and never copy them. */
export const Item = Schema.Union([
  RoundItem,
  QuotesItem,
  Schema.Struct({ kind: Schema.Literal("said"), ...sized }),
  Schema.Struct({ kind: Schema.Literal("fold"), ...sized, shows, amended }),
  /** With a `span`, it shows the part of the checkpoint that is about those messages. */
  Schema.Struct({ kind: Schema.Literal("checkpoint"), ...sized, shows, amended, span: Schema.optionalKey(Span) }),
  Schema.Struct({ kind: NoteKind, ...sized, attached: Schema.Boolean }),
]);
export type Item = typeof Item.Type;
