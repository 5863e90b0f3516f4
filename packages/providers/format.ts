import type * as Result from "effect/Result";
import type { Call, Content, ToolSpec, Usage } from "../protocol/content.ts";
import type { InvalidInput } from "../protocol/errors.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import type { View } from "../protocol/view.ts";
import type { Citations } from "./citations.ts";
import type { Dialect } from "./dialects.ts";
import type { API_NAMES } from "./names.ts";

/** A built-in provider API. */
export type FormatName = (typeof API_NAMES)[number];
/** What a log's messages are stored as: a built-in API's form, a framework's, or a custom provider's. */
export type StoredFormatName = FormatName | "ai-sdk" | "langchain" | "openai-agents" | (string & {});

/** The JSON objects that make up a message. Most formats have one for each message. */
export type Items = readonly JsonObject[];

/** Names the call of a message's `result`-th result, whose files are shown from `first` to `last`, counting from 1. */
export type FileLabel = (result: number, first: number, last: number) => string;

/** All that the engine knows about one form of messages. Every function is pure, and none changes its input. */
export interface Format<Name extends string = StoredFormatName> {
  /** Stored with each conversation, so it must never change. */
  readonly name: Name;
  /** Checks the fields that the engine reads, and returns the item as it came. Unknown fields and items pass. */
  check(item: unknown, place: string): Result.Result<JsonObject, InvalidInput>;
  /** Groups checked items into messages. A reply is one message, however many items it spans. */
  group(items: readonly JsonObject[]): JsonObject[][];
  read(message: readonly JsonObject[]): Content;
  /** What the model sees of a message and `read` leaves out, such as images. Not reasoning, which clients drop. */
  unread(message: Items): Json[];
  /** The reply without its reasoning, signed or plain. */
  withoutReasoning(reply: Items): Items;
  /** One reply that holds what several replies said, without the calls that are `hidden`. */
  join(replies: readonly Items[], hidden: (call: Call) => boolean): Items;
  /** Undefined when the provider reported no input size. */
  usage(reported: unknown): Usage | undefined;
  /** For a format whose citations name a source by its place in the request. */
  readonly citations?: Citations;

  say(role: "system" | "user" | "assistant", text: string): JsonObject;
  /** The answer to a call of the tool `name`. */
  result(callId: string, text: string, failed: boolean, name: string): JsonObject;
  /**
   * A `result` that also shows the images and files of a stored message. Without it, `fold_read` gives only text.
   * `label` is given if that message has several results.
   */
  withFilesOf?(result: JsonObject, message: Items, label?: FileLabel): JsonObject;

  /** The functions that an entry of `tools` declares. Some that the provider runs itself have no name. */
  toolNames(tool: JsonObject): string[];
  /** For a format whose messages can define tools: the entries that this item holds. */
  toolsIn?(item: JsonObject): JsonObject[];
  /** The entry with the JSON Schema of its function `name` changed. */
  withParameters(tool: JsonObject, change: (parameters: JsonObject) => JsonObject, name: string): JsonObject;
  tool(spec: ToolSpec): JsonObject;
  /** The fields of a request that forbid every tool. */
  readonly noTools: JsonObject;

  /** The dialects that suit this format. The first is the default. */
  readonly dialects: readonly string[];
  dialect(name: string): Dialect | undefined;
  /** The fields of a request that carry the view, such as `{ messages, tools }`. May share objects with the view. */
  request(view: View, dialect: string | Dialect): JsonObject;
}
