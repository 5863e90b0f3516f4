import * as Schema from "effect/Schema";
import { Cited, Role, Usage } from "./content.ts";
import { Amendment, Cut, Fact, Item, NoteKind, Seq, Span } from "./items.ts";
import { objectIn } from "./json.ts";
import { CalledModel } from "./prices.ts";
import { CallResult, RefusalCode } from "./refusals.ts";
import { RunRecord } from "./runs.ts";

const optional = Schema.optionalKey;
const event = <const Type extends string, const Fields extends Schema.Struct.Fields>(type: Type, fields: Fields) =>
  Schema.Struct({ type: Schema.Literal(type), ...fields });

const window = Schema.String;
const tokens = Schema.Natural;
/** The provider's own JSON. One item, except where a format spreads a reply over several. */
const raw = Schema.Array(Schema.JsonObject);
/** The assistant message whose call caused the event, and its window. Absent when the host did. */
const round = optional(Schema.Struct({ window, id: Seq }));
/** Whose memory: a window's, or with null the shared one. */
const owner = Schema.NullOr(window);

const Message = event("message", {
  window,
  origin: Schema.Literals(["host", "engine"]),
  role: Role,
  raw,
  tokens,
  /** Where it goes, if not into its window's view: the system prompt, or nowhere (a repeated prompt, a late result). */
  place: optional(Schema.Literals(["prompt", "log"])),
  /** It is a new version of that message, and is shown, read and searched in its place and under its id. */
  replaces: optional(Seq),
  /** The user's text in it belongs to its window alone. */
  scoped: optional(Schema.Boolean),
  /** The host pinned it, so it stays in view until it is unpinned. */
  pinned: optional(Schema.Boolean),
  /** A tool message that also carries the user's text. */
  aside: optional(Schema.Boolean),
  /** The user's text in it answers a call for a skill, and so is an instruction. */
  skill: optional(Schema.Boolean),
  calls: optional(Schema.Array(Schema.String)),
  /** A reply whose reasoning was written for another view. */
  voided: optional(Schema.Boolean),
  /** A reply that stops in the middle of the server's work. */
  paused: optional(Schema.Boolean),
  /** On a reply that cites sources by their place in a request: which they are. */
  cites: optional(Schema.Array(Cited)),
  /** The calls that get their first result. */
  answers: optional(Schema.Array(Schema.String)),
  /** Where this message changes them: the calls that have a result and may have more. */
  running: optional(Schema.Array(Schema.String)),
  /** The result of a run's tool that failed. OpenAI's formats have no field for that. */
  failed: optional(Schema.Boolean),
  /** It holds an image, a document or the like, whose size we can only guess. */
  media: optional(Schema.Boolean),
  /** Its results whose calls were made before: the place of each, and the hidden message with the earlier result. */
  repeats: optional(Schema.Array(Schema.Struct({ result: Schema.Natural, of: Seq }))),
  shown: optional(Schema.Struct({ tokens, cuts: Schema.Array(Cut) })),
  /** On a reply: the log's length when its request was built, its estimate and budget, and the provider's counts. */
  basis: optional(Schema.Struct({ seq: Seq, estimate: tokens, budget: optional(tokens) })),
  usage: optional(Usage),
  /** On a reply: the model that wrote it, and the program that asked for it through the proxy. */
  model: optional(CalledModel),
  client: optional(Schema.String),
  /** On the engine's result: the tool that was called, and the code if it refused. */
  outcome: optional(Schema.Struct({ tool: Schema.String, code: optional(RefusalCode) })),
  /** On the result of a look-up in a history that its host resends: where the messages are that it may quote. */
  sources: optional(Schema.Array(Span)),
});

/** A model's summary of the messages `from` one `through` another. With no `from`, it is of the whole past. */
export const Narrative = Schema.Struct({ text: Schema.String, from: optional(Seq), through: Seq });
export type Narrative = typeof Narrative.Type;

const Digest = {
  window,
  title: Schema.String,
  facts: Schema.Array(Fact),
  narrative: optional(Narrative),
  tokens,
  sourceTokens: tokens,
};

/** How far a model has come with the narrative for a window's next rewrite. */
export const Narration = Schema.Union([
  /** It has read up to `offset` in message `id`, and `notes` is its narrative so far. */
  Schema.Struct({ status: Schema.Literal("reading"), id: Seq, offset: Schema.Natural, notes: Schema.String }),
  Schema.Struct({ status: Schema.Literal("ready"), narrative: Narrative }),
  Schema.Struct({ status: Schema.Literal("failed") }),
]);
export type Narration = typeof Narration.Type;

/** One message of a history that a host resends, and where the log has it. */
export const HeldMessage = Schema.Struct({
  id: Seq,
  role: Role,
  digest: Schema.String,
  /** Knows a reply that the host has restated: a digest without its calls' arguments, or with its prefill. */
  outline: optional(Schema.String),
  /** A digest of its calls' ids, if those are random. */
  callIds: optional(Schema.String),
  /** The engine gave the host this reply, with reasoning of this digest if it had any. */
  served: optional(Schema.Boolean),
  reasoning: optional(Schema.String),
  /** A digest of the reasoning in the request that it answered, if a narrative may have been written from that. */
  earlierReasoning: optional(Schema.String),
  /** On a reply of which the host has only part, such as one without the engine's calls: all the events of its rounds. */
  rounds: optional(Span),
});
export type HeldMessage = typeof HeldMessage.Type;

export const RewriteReason = Schema.Literals(["budget", "checkpoint", "fold", "compress", "unfold", "setup"]);
export type RewriteReason = typeof RewriteReason.Type;

/** Why a policy chose a rewrite, and what it expected of it. Costs are in uncached input tokens. */
export const Forecast = Schema.Struct({
  /** `carrying_cost`: resending old text had come to cost as much as the rewrite. */
  trigger: Schema.Literals(["over_budget", "cache_expired", "turn_ended", "carrying_cost"]),
  /** The lost cache and reasoning, and the narrative. Below zero if this very request becomes cheaper. */
  cost: Schema.Finite,
  /** The likely cost of fetching hidden text again. */
  refetchCost: Schema.Finite,
  savingPerStep: Schema.Finite,
});
export type Forecast = typeof Forecast.Type;

/** All of a log's `child_started` events have this key, so that one look-up finds them. */
export const CHILD_KEY = "run:child";

export const Event = Schema.Union([
  Message,
  event("system_set", { raw, tokens }),
  event("tools_set", {
    /** The host's tools as they are sent. */
    tools: raw,
    /** The names of the engine's tools that are sent after them. */
    offered: Schema.Array(Schema.String),
    /** The host's tools and the engine's, with the engine's prompt. */
    tokens,
  }),
  event("noted", { window, kind: NoteKind, text: Schema.String, tokens, attached: Schema.Boolean }),
  /** Gives a window the user's messages that it missed. */
  event("caught_up", { window, item: Item }),
  event("window_entered", { window, goal: optional(Schema.String), handoff: optional(Schema.String), round }),
  event("window_completed", { window, result: Schema.String, round }),
  /** A null value deletes its key. */
  event("memory_written", {
    owner,
    changes: Schema.Array(Schema.Struct({ key: Schema.String, value: Schema.Json })),
    round,
  }),
  event("memory_locked", { owner, key: Schema.String, locked: Schema.Boolean }),
  event("folded", {
    ...Digest,
    by: Schema.Literals(["model", "host", "engine"]),
    /** What it took from the view, and the ids of all messages in that, through nested folds too. */
    items: Schema.Array(Item),
    messages: Schema.Array(Seq),
    /** What it holds, in a line or two, for a list of folds. */
    gist: optional(Schema.String),
    /** The long results that it hid, by their calls, so that a repeat of one is recognised. */
    results: optional(Schema.Array(Schema.Struct({ call: Schema.String, id: Seq }))),
  }),
  event("unpinned", { ids: Schema.Array(Seq) }),
  event("unfolded", { window, fold: Seq }),
  event("checkpoint_requested", { window }),
  event("narrated", { window, narration: Narration }),
  event("checkpointed", { ...Digest, coveredThrough: Seq }),
  /** The view keeps its first `keep` items and continues with `items`. `before` and `after` size the whole request. */
  event("rewritten", {
    window,
    reason: RewriteReason,
    keep: Schema.Natural,
    items: Schema.Array(Item),
    before: tokens,
    after: tokens,
    budget: tokens,
    forecast: optional(Forecast),
  }),
  /** The log holds these further messages of a history that its host resends. A reply's `key` finds the log again. */
  event("history_extended", { key: optional(Schema.String), messages: Schema.Array(HeldMessage) }),
  /** The provider keeps the newest reply under an id, of which `key` is a digest. A request may go on from that id. */
  event("reply_kept", {
    key: Schema.String,
    /** A digest of whom it was given to. */
    caller: Schema.String,
    /** The id of the reply's last round, if that is another. The provider keeps how the reply ended under it. */
    lastId: optional(Schema.String),
    /** The ids of all the reply's other rounds, which the provider keeps too. */
    otherIds: optional(Schema.Array(Schema.String)),
    /** The call failed or was interrupted, whatever the provider says of its last round. */
    failed: optional(Schema.Boolean),
    /** The id that the request went on from. */
    previousId: optional(Schema.String),
    /** How many of the system prompt's last items the host sent as the start of its history. */
    opening: Schema.Natural,
    /** The replies that the host sent without their reasoning. */
    stripped: optional(Schema.Array(Span)),
    /** The end of the history, where the log has no messages for it: a reply that was cut off or failed. */
    rest: optional(raw),
    /** How many of the last items in `rest` are such a reply. It may have none. */
    replyItems: optional(Schema.Natural),
  }),
  /** The provider has deleted the reply that was kept under this `key`, so no request may go on from it. */
  event("reply_deleted", { key: Schema.String }),
  /** The host has removed these messages from its history, so they leave a window's view. */
  event("dropped", {
    /** Default: the active one. */
    window: optional(window),
    spans: Schema.Array(Span),
    /** Other messages of that history, which have just been replaced by new versions. */
    changed: optional(Schema.Array(HeldMessage)),
    /** The narratives so far may repeat what was removed, and are shown no more. */
    retracts: optional(Schema.Boolean),
    /** The stubs that told of them, by position in the view, with the size that is left. One with none goes. */
    stubs: optional(Schema.Array(Schema.Struct({ at: Schema.Natural, tokens, amended: optional(Amendment) }))),
    /** The digest of the host's message that sums them up. With one, the model can still read and search them. */
    summary: optional(Schema.String),
  }),
  event("run_updated", { run: RunRecord }),
  /** A request that got no usable reply, kept for diagnosis. It holds no credentials. */
  event("call_failed", {
    runId: optional(Schema.String),
    code: Schema.String,
    message: Schema.String,
    request: Schema.JsonObject,
  }),
  /**
   * A run has taken the conversation, to answer the user's message `request`. It holds it for as long as its `token` is
   * the newest.
   */
  event("run_claimed", { token: Schema.String, runId: optional(Schema.String), request: optional(Schema.Natural) }),
  /** A run was given a task. `key` is a digest of the run's id, and `task` of that id with the task's text. */
  event("task_given", { key: Schema.String, task: optional(Schema.String) }),
  /** A child run has a conversation of its own, whose id follows from `runId`. */
  event("child_started", { key: Schema.Literal(CHILD_KEY), runId: Schema.String }),
  /** What an append with an idempotency key returned. `hash` is of its messages. */
  event("append_acknowledged", {
    key: Schema.String,
    hash: Schema.String,
    pending: Schema.Array(Schema.JsonObject),
    windowId: Schema.String,
    results: Schema.Array(CallResult),
    done: Schema.Boolean,
    ids: Schema.Array(Schema.String),
  }),
  /** Format 1 used this for the four events above and for a resent history. Read it through `upgraded`. */
  event("marked", { mark: Schema.String, data: optional(Schema.Json) }),
]);
export type Event = typeof Event.Type;
export type EventOf<Type extends Event["type"]> = Extract<Event, { readonly type: Type }>;

/** The event that format 1 meant by a `marked` one. Its `mark` is the new event's `key`, so a store finds both alike. */
export function upgraded(event: Event): Event {
  if (event.type !== "marked") return event;
  const { mark: key, data } = event;
  if (key === "run:holder") return { type: "run_claimed", token: String(data) };
  if (key === CHILD_KEY) return { type: "child_started", key, runId: String(data) };
  if (key.startsWith("task:")) return { type: "task_given", key };
  if (key.startsWith("append:")) return { ...objectIn(data), type: "append_acknowledged", key } as Event;
  return event;
}

/** An event in its place. `at` is the time of its commit, in milliseconds since 1970. */
export const Entry = Schema.Struct({ seq: Seq, at: Schema.Natural, event: Event });
export type Entry = typeof Entry.Type;
