/** The messages of a host's request, with the digests that match them to a log. */
import { dequal } from "dequal/lite";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { klona } from "klona/json";
import type { Call, Role } from "../../protocol/content.ts";
import { InvalidInput } from "../../protocol/errors.ts";
import type { HeldMessage } from "../../protocol/events.ts";
import { isObject, type JsonObject, withSortedKeys } from "../../protocol/json.ts";
import { checkNesting, nestsPast } from "../../protocol/limits.ts";
import type { Format, Items } from "../../providers/format.ts";
import { parseExactObject } from "../../providers/stream/parse.ts";
import { withoutInlineReasoning } from "../../providers/stream/reply.ts";
import { hashOf, shortHashOf } from "../hash.ts";
import { groupsOf } from "../step/intake.ts";
import { HASHED_SLICE, nextSlice } from "./slices.ts";

/** One message as the host sent it, still unchecked. `index` is that of its first item in the host's list. */
export interface Sent {
  readonly items: Items;
  readonly index: number;
  readonly pinned?: boolean;
}

export interface HostMessage {
  /** A copy, since a host may edit its own objects in place. */
  readonly items: Items;
  readonly role: Role;
  /** Equal for two messages that say the same, whatever their reasoning, cache markers or spelling of JSON. */
  readonly digest: string;
  /** Like `digest`, but blind to the arguments and the order of calls, which clients often tidy. */
  readonly outline: string;
  /** On a reply whose calls have random ids: a digest of those ids, which no other reply has. */
  readonly callIds?: string | undefined;
  /** Stands for the outlines of the whole history through this message. */
  readonly prefix: string;
  readonly textLength: number;
  /** Roughly its whole length in characters. */
  readonly size: number;
}

export const isReply = ({ role }: { readonly role: Role }): boolean => role === "assistant";

export const itemsIn = (history: readonly HostMessage[]): Items => history.flatMap(({ items }) => items);

/** What a log keeps of a message that it has as its event `id`. */
export const heldMessage = ({ role, digest, outline, callIds }: HostMessage, id: number): HeldMessage => ({
  id,
  role,
  digest,
  ...(outline !== digest && { outline }),
  ...(callIds && { callIds }),
});

const CACHE_MARKERS = new Set(["cache_control", "prompt_cache_breakpoint"]);

const sorted = (_key: string, value: unknown): unknown => (isObject(value) ? withSortedKeys(value) : value);

/** The same text whatever the order of keys, and with no nulls or cache markers. */
export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value, (key, inner) => (CACHE_MARKERS.has(key) || inner === null ? undefined : sorted(key, inner)));

/** Undefined for arguments that are not a JSON object, such as a patch. */
export const argumentsOf = (call: Call): JsonObject | undefined => parseExactObject(call.arguments.trim() || "{}");

function canonicalArguments(call: Call): string {
  const value = argumentsOf(call);
  return value ? JSON.stringify(value, sorted) : call.arguments;
}

export const looksRandom = (id: string): boolean =>
  (id.match(/[a-zA-Z\d]{8,}/g) ?? []).some((run) => /[A-Z\d]/.test(run) && new Set(run).size >= 6);

/** Some servers number their calls, as in `call_0`, `read:3` or `call_00000012`. Such an id recurs in other chats. */
const hasRandomId = ({ id, name }: Call): boolean => looksRandom(id.replace(name, ""));

/** Splits the host's list into the system messages that open it, and the messages after them. */
export function splitHistory(
  format: Format,
  list: readonly object[],
  pins?: ReadonlySet<number>,
): Result.Result<{ system: Items; sent: Sent[] }, InvalidInput> {
  const stray = list.findIndex((item) => !isObject(item));
  if (stray >= 0) return Result.fail(new InvalidInput({ place: `messages[${stray}]`, problem: "Expected an object" }));
  const all = groupsOf(format, list as Items);
  const first = all.findIndex((message) => roleOf(format, message) !== "system");
  const sent = all
    .splice(first < 0 ? all.length : first)
    .map((one) => (pins && one.items.some((_, at) => pins.has(one.index + at)) ? { ...one, pinned: true } : one));
  return Result.succeed({ system: all.flatMap(({ items }) => items), sent });
}

/** Undefined for a message that nests too deeply to be read. */
export const roleOf = (format: Format, { items }: Sent): Role | undefined =>
  nestsPast(items) ? undefined : format.read(items).role;

/** Checks a message and digests it. `before` is the `prefix` of the message before it. */
export function hostMessage(
  format: Format,
  { items, index }: Sent,
  before = "",
): Result.Result<HostMessage, InvalidInput> {
  const checked = items.map((item, at): Result.Result<JsonObject, InvalidInput> => {
    const place = `messages[${index + at}]`;
    return Result.flatMap(checkNesting(item, place), () => format.check(item, place));
  });
  return Result.map(Result.all(checked), () => {
    const content = format.read(items);
    const { role, calls, results } = content;
    const text = isReply(content) ? withoutInlineReasoning(content.text).trim() : content.text;
    const unread = canonicalJson(format.unread(items));
    // Stored logs hold these digests, so their recipe cannot change. It has only a result's plain flag.
    const essence = JSON.stringify([
      role,
      text,
      calls.map((call) => [call.id, call.name, canonicalArguments(call)]),
      results.map((result) => [result.callId, result.text, result.failed && !result.failure]),
      unread,
    ]);
    const digest = hashOf(essence);
    const names = calls.map(({ id, name }) => `${id} ${name}`).sort();
    const outline = calls.length > 0 ? shortHashOf([text, names, unread]) : digest;
    const callIds = calls.some(hasRandomId) ? shortHashOf(names) : undefined;
    const prefix = hashOf(before + outline);
    return {
      items: klona(items),
      role,
      digest,
      outline,
      callIds,
      prefix,
      textLength: text.length,
      size: essence.length,
    };
  });
}

/** Digests a whole history. What is just as it was in the `earlier` one is not checked or hashed again. */
export const hostMessages = Effect.fnUntraced(function* (
  format: Format,
  sent: readonly Sent[],
  earlier: readonly HostMessage[],
): Effect.fn.Return<HostMessage[], InvalidInput> {
  const history: HostMessage[] = [];
  let worked = 0;
  for (const [at, message] of sent.entries()) {
    const before = history.at(-1)?.prefix ?? "";
    const old = earlier[at];
    if (old && dequal(old.items, message.items)) {
      const follows = before === (earlier[at - 1]?.prefix ?? "");
      history.push(follows ? old : { ...old, prefix: hashOf(before + old.outline) });
      continue;
    }
    const digested = yield* Effect.fromResult(hostMessage(format, message, before));
    history.push(digested);
    worked += digested.size;
    if (worked < HASHED_SLICE) continue;
    worked = 0;
    yield* nextSlice;
  }
  return history;
});
