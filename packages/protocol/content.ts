import * as Schema from "effect/Schema";
import type { JsonObject } from "./json.ts";

/** Classified by content, not by the provider's label: any message that answers calls is `tool`. */
export const Role = Schema.Literals(["system", "user", "assistant", "tool"]);
export type Role = typeof Role.Type;

export interface Call {
  readonly id: string;
  readonly name: string;
  /** The tool that it concerns, if `name` does not say: the one for which it asks approval. */
  readonly about?: string;
  /** As the model wrote them; usually JSON. */
  readonly arguments: string;
  /** An id that the client made up. It may be on only one side, so it does no more than tell calls with one `id` apart. */
  readonly clientId?: string;
  /** The call in the provider's own form. */
  readonly raw: JsonObject;
}

/** A call's name as a reader needs it. */
export const fullName = ({ name, about }: Call): string => (about ? `${name} ${about}` : name);

export interface ToolResult {
  readonly callId: string;
  /** Its call's `name` and `clientId`, in a format whose results repeat them. */
  readonly name?: string;
  readonly clientId?: string;
  readonly text: string;
  readonly failed: boolean;
  /** What shows that it failed, where that is not in `text`: an exit code or a status, in the provider's words. */
  readonly failure?: string;
  /** Its share of the message's `mediaTexts`, if it holds media. */
  readonly mediaTexts?: readonly string[];
  /** Present if any of that media has a title or a file's name: one for each part, and "" for a part with none. */
  readonly titles?: readonly string[];
  /** Present if text stands between its media, or on both sides: `text` in pieces and `mediaTexts`, as they came. */
  readonly inOrder?: readonly string[];
  /** The call goes on, and may have further results in later rounds. */
  readonly running?: boolean;
}

/** A call that the provider ran itself. It lacks one half where the result comes in a later reply than the call. */
export interface ServerCall {
  readonly call?: Call;
  readonly result?: ToolResult;
}

/** Ends the text of a part that also holds something with none, such as a named PDF. Unicode reserves it for such use. */
export const AND_MEDIA = "\uffff";

/** A part's text, with `notice` standing for whatever in it has none. */
export const withMediaNotice = (text: string, notice: string): string =>
  text.endsWith(AND_MEDIA) ? `${text.slice(0, -1)}\n${notice}` : text || notice;

/** What a message says, in no provider's form. Derived from the stored JSON and never stored. */
export interface Content {
  readonly role: Role;
  /** Prose outside calls and results. On a `tool` message, what the user added beside the results. */
  readonly text: string;
  readonly reasoning: string;
  readonly calls: readonly Call[];
  readonly results: readonly ToolResult[];
  /** An estimate for what is not text: images, audio, files, opaque items. */
  readonly mediaTokens: number;
  /** Present if any of that has text or a name, as a document does: one for each part, to show by `withMediaNotice`. */
  readonly mediaTexts?: readonly string[];
  /** As on a result, for a message that is no reply and has no results. */
  readonly inOrder?: readonly string[];
  /** A reply's calls that the provider ran. Absent if it has none. `mediaTexts` gives them whole. */
  readonly serverCalls?: readonly ServerCall[];
  /** What is searched in place of `mediaTexts`: the same words, in the order that stored indexes rely on. */
  readonly searchedTexts?: readonly string[];
  /** Its images and other files. Absent if it has none. */
  readonly files?: Files;
  /** A reply that stops in the middle of the server's work, and so answers nothing yet. */
  readonly paused?: boolean;
  /**
   * What the message changes for later requests, for as long as it is sent: a tool that it loads, a setting, or
   * `COMPACTION`. The newest message with each effect is never hidden.
   */
  readonly effects?: readonly string[];
  /** A system message that the provider shows to the model for the next reply only. */
  readonly transient?: boolean;
}

/** How many files there are, and their size as sent. Providers limit both, apart from tokens. */
export interface Files {
  readonly count: number;
  readonly bytes: number;
}

/** The source that a reply's citations mean by `index`, among those of one `kind`. `later` counts its copies after it. */
export const Cited = Schema.Struct({
  kind: Schema.String,
  index: Schema.Natural,
  digest: Schema.String,
  later: Schema.Natural,
});
export type Cited = typeof Cited.Type;

/** The effect of a provider's own summary, which stands for the history before it. */
export const COMPACTION = "compaction";

/** Token counts for one model call. `input` includes the cache's reads and writes, and `output` the reasoning. */
export const Usage = Schema.Struct({
  input: Schema.Natural,
  /** Read from the cache. */
  cached: Schema.Natural,
  /** Written to the cache. Absent if the provider reports no writes. */
  written: Schema.optionalKey(Schema.Natural),
  output: Schema.Natural,
  reasoning: Schema.Natural,
  /** Input that is billed on top of the request's own, because the provider ran tools or a compaction of its own. */
  extra: Schema.optionalKey(Schema.Struct({ input: Schema.Natural, cached: Schema.Natural, written: Schema.Natural })),
});
export type Usage = typeof Usage.Type;

export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  readonly parameters: JsonObject;
}
