import type { Json, JsonObject } from "../protocol/json.ts";
import type { Items } from "./format.ts";
import type { Delta } from "./stream/api.ts";

/**
 * Splices the streams of several rounds into one, without the engine's calls. It never changes an event: it gives the
 * same object or a new one.
 */
export interface Splicer {
  /** Starts a round, in which `serves` names the engine's calls. */
  begin(serves: (name: string) => boolean): void;
  /** What to send now for an upstream event, and what to hold in case this round is the last. */
  push(event: JsonObject, deltas: readonly Delta[]): { send?: JsonObject[]; hold?: JsonObject[] };
  /** The held events as they are sent. `response` is the whole of what the client has been given. */
  end(held: readonly JsonObject[], response: JsonObject): readonly JsonObject[];
  /** The event that reports a failure, given an error response's body. */
  error(body: JsonObject): JsonObject;
}

/** What a URL says of a call, where the body does not. */
export interface Route {
  readonly model?: string | undefined;
  readonly stream?: boolean;
  /** It asks no model, as in a count of tokens. It is routed only because its body may name a kept response. */
  readonly isQuery?: boolean;
  /** What keeps a call to this URL from being managed, if anything. */
  obstacle?(body: JsonObject): string | undefined;
}

/** What the proxy knows of one API's requests and responses. `body` is always the client's. */
export interface Endpoint {
  /** For an API that has one path, what follows `/v1`. A request that lacks `/v1` or doubles it is then corrected. */
  readonly path?: string;
  /** Undefined unless a POST to this URL is a call of this API. Only the URL's path and query are the client's. */
  route(url: URL): Route | undefined;
  /** Whether streamed events carry their type as their name. */
  readonly namesEvents?: boolean;
  /** What is sent to keep a silent stream open. Default: a comment. */
  readonly keepAlive?: string;
  /** The field that keeps this request from being managed, if any. */
  obstacle(body: JsonObject): string | undefined;
  /** Undefined if the body holds no history. */
  history(body: JsonObject): { history: readonly object[]; system?: string | readonly object[] } | undefined;
  /** The body with the view in place of its own history and tools. */
  withView(body: JsonObject, view: JsonObject, dialect: string | undefined): JsonObject;
  /** The last round's response, with `items` as its reply. */
  withReply(response: JsonObject, items: Items): JsonObject;
  /** For an API whose response repeats the request: the response with the client's fields in place of the view's. */
  echoing?(response: JsonObject, body: JsonObject): JsonObject;
  /** Without it, the client is told only the last round's usage. */
  readonly usageFields?: UsageFields;
  /** For an API that keeps its responses, so that a request may name one in place of a history. */
  readonly chaining?: Chaining;
  splicer(body: JsonObject): Splicer;
}

/** What the client was given under an id. */
export interface GivenReply {
  readonly id: string;
  readonly reply: Items;
  readonly previousId?: string | undefined;
  /** A reply may fail after a round that went well. */
  readonly failed?: boolean | undefined;
  /** The system prompt that the client sent apart from its history. */
  readonly prompt: Items;
  /** The names of the tools that were added to the client's. */
  readonly engineTools: readonly string[];
}

export interface Chaining {
  /** Whether the server keeps the response to this body. */
  isKept(body: JsonObject): boolean;
  /** The body, asking the server not to keep its response. Unchanged if it relies on what the server has kept. */
  unkept(body: JsonObject): JsonObject;
  /** The response that the body goes on from, or "". */
  previousId(body: JsonObject): string;
  /** The id of the response that a GET of this URL gives whole, if any. */
  retrievedId(url: URL): string | undefined;
  /** The id of the response whose stream a GET of this URL replays, if any. */
  replayedId?(url: URL): string | undefined;
  /** The id of the response whose input a GET of this URL lists, if any. */
  listedId?(url: URL): string | undefined;
  /** The id of the response that a DELETE of this URL removes, if any. */
  deletedId?(url: URL): string | undefined;
  /** Whether these are one item of a reply, perhaps in more or less detail. Default: they are equal. */
  isSameItem?(one: JsonObject, other: JsonObject): boolean;
  /** A round's response, as that of the whole reply to the client's own request. */
  withReply(response: JsonObject, given: GivenReply): JsonObject;
  /** The body with that response's history in place of its id, and the number of items that this has added. */
  withHistory(body: JsonObject, history: Items): { body: JsonObject; added: number };
}

/** The paths of the counts in a response or an event that include each kind of token. A dot leads into an object. */
export interface UsageFields {
  readonly cached: readonly string[];
  /** Only those that leave out the cached tokens. */
  readonly uncached?: readonly string[];
  readonly output: readonly string[];
}

export const listIn = (value: Json | undefined): readonly object[] | undefined =>
  Array.isArray(value) ? value : undefined;

/** Numbers the parts of a reply that the client sees, on through all rounds. */
export class Numbering {
  #next = 0;
  readonly #shown = new Map<number, number | undefined>();

  begin(): void {
    this.#shown.clear();
  }

  /** The newest part was withdrawn, and the next takes its number. */
  withdraw(index: number): void {
    if (this.#shown.get(index) !== undefined) this.#next--;
    this.#shown.delete(index);
  }

  /** A part's number for the client, or undefined if it is hidden. Its first mention decides. */
  of(index: number, isHidden: boolean): number | undefined {
    if (!this.#shown.has(index)) this.#shown.set(index, isHidden ? undefined : this.#next++);
    return this.#shown.get(index);
  }
}

/** The event itself, if it has these values already. */
export const withValues = (event: JsonObject, values: JsonObject): JsonObject =>
  Object.entries(values).every(([key, value]) => event[key] === value) ? event : { ...event, ...values };
