import type { Role } from "../protocol/content.ts";
import type { EventOf, RewriteReason } from "../protocol/events.ts";
import type { Span } from "../protocol/items.ts";
import type { Json } from "../protocol/json.ts";
import type { RefusalCode } from "../protocol/refusals.ts";
import type { RunRecord } from "../protocol/runs.ts";
import type { TextPart } from "../protocol/view.ts";

/** All that the page knows of one conversation. Ids are positions in the log, and steps count from 1. */
export interface Inspection {
  readonly id: string;
  /** Present if there were rewrites, all under the same budget. */
  readonly budget?: number;
  readonly messages: readonly Message[];
  readonly parts: readonly Part[];
  readonly steps: readonly StepChange[];
  readonly rewrites: readonly Rewrite[];
  readonly folds: readonly Fold[];
  readonly checkpoints: readonly Checkpoint[];
  readonly windows: readonly WindowSummary[];
  readonly memory: readonly MemoryKey[];
  readonly runs: readonly RunRecord[];
  readonly failures: readonly Failure[];
}

export interface Message {
  readonly id: number;
  readonly role: Role;
  readonly window: string;
  readonly tokens: number;
  readonly text: string;
  readonly reasoning: string;
  readonly calls: readonly { readonly name: string; readonly arguments: string }[];
  readonly results: readonly { readonly tool: string; readonly text: string; readonly failed: boolean }[];
  readonly mediaTokens: number;
  /** How many replies the log held with it. */
  readonly step: number;
  /** It was meant for no view: a repeated prompt, or a result that came after its call was closed. */
  readonly logOnly?: boolean;
  readonly refusal?: RefusalCode;
  /** Present if the host pinned it: whether it still is. */
  readonly pin?: "pinned" | "unpinned";
  /** On a result: the reply whose call it answers. */
  readonly round?: number;
}

/** A message as a view shows it. */
export interface ShownMessage {
  readonly kind: "message";
  readonly id: number;
  readonly tokens: number;
  /** Its results' texts, where they differ from the originals. */
  readonly shown?: readonly string[];
  /** Some of its text is left out, as in a preview. */
  readonly cut?: boolean;
  readonly voided?: boolean;
  /** The folds that its calls made. */
  readonly folds?: readonly number[];
}

/** Anything else in a view. */
export interface ShownText {
  readonly kind: TextPart["kind"] | "system" | "tools";
  readonly id: number;
  readonly tokens: number;
  readonly text: string;
  /** Of the tools. */
  readonly names?: readonly string[];
  /** Of a checkpoint's piece: the messages that it is about. The pieces share an id. */
  readonly span?: Span;
  /** The messages that it repeats. */
  readonly quotes?: readonly { readonly id: number; readonly clipped: boolean }[];
}

export type Part = ShownMessage | ShownText;

/** A step's view keeps the first `keep` parts of its window's last view, and continues with `add`. */
export interface StepChange {
  readonly reply: number;
  readonly window: string;
  readonly keep: number;
  /** Indexes into `parts`. */
  readonly add: readonly number[];
  readonly tokens: number;
  readonly cached: number;
  /** Whether the provider gave those two counts, or they are estimates. */
  readonly reported: boolean;
  /** What the host's whole history would have taken. */
  readonly full: number;
  readonly hasBasis: boolean;
  readonly handoff?: string;
}

export interface Rewrite {
  readonly id: number;
  readonly window: string;
  readonly reason: RewriteReason;
  readonly budget: number;
  readonly before: number;
  readonly after: number;
  readonly folds: readonly number[];
  readonly checkpoint?: number;
  /** The first step to be sent its outcome, if there has been one. */
  readonly step?: number;
}

export interface Fold extends Pick<EventOf<"folded">, "window" | "by" | "messages" | "sourceTokens"> {
  readonly id: number;
  readonly narrated: boolean;
}

export interface Checkpoint extends Pick<EventOf<"checkpointed">, "window" | "coveredThrough"> {
  readonly id: number;
  readonly narrated: boolean;
}

export interface WindowSummary {
  readonly id: string;
  readonly goal: string;
  readonly parent?: string;
  readonly result?: string;
}

export interface MemoryKey {
  /** A window, or null for the shared memory. */
  readonly owner: string | null;
  readonly key: string;
  readonly locked: boolean;
  /** Oldest first. A null value is a deletion. `step` is how many replies the log held at the time. */
  readonly versions: readonly { readonly value: Json; readonly step: number; readonly by: "model" | "host" }[];
}

export interface Failure extends Pick<EventOf<"call_failed">, "runId" | "code" | "message"> {
  readonly at: number;
}
