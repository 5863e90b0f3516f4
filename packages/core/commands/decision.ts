import type { Event } from "../../protocol/events.ts";
import type { Span } from "../../protocol/items.ts";
import type { RefusalCode } from "../../protocol/refusals.ts";
import { neutralise } from "../fence.ts";
import type { RoundRef } from "../state.ts";

/** What a command does and what its caller is told. A refusal has a code and no events. */
export interface Decision {
  readonly events: readonly Event[];
  readonly text: string;
  readonly code?: RefusalCode;
  /** Where the messages are that `text` may quote. */
  readonly sources?: readonly Span[];
  /** The id of a message whose images and files go with `text`. */
  readonly filesOf?: number;
  /** If that message has several results: the call of each, as text. */
  readonly filesFrom?: readonly string[];
}

export interface Caller {
  /** The round that holds the model's call. Absent for the host. */
  readonly round?: RoundRef;
  /** The revision that the caller believes a window, or with null the shared memory, to have. */
  readonly expectedRevision?: (owner: string | null) => number | undefined;
}

export const accept = (text: string, ...events: Event[]): Decision => ({ events, text: neutralise(text) });

export const refuse = (code: RefusalCode, text: string): Decision => ({
  events: [],
  code,
  text: `${code}: ${neutralise(text)}`,
});
