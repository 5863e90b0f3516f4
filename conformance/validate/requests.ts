/** What can be judged from requests alone, whether they come from a trace or are rebuilt from a log. */
import { hash } from "node:crypto";
import type { Content } from "../../packages/protocol/content.ts";
import { type Json, type JsonObject, objectsIn } from "../../packages/protocol/json.ts";
import type { Judge } from "./audit.ts";

/** A request as digests, so that remembering one costs little however large it is. */
export interface Fingerprint {
  /** The system prompt and the tools. */
  readonly setup: string;
  /** One for each item, the leading system messages among them. */
  readonly items: readonly string[];
}

/** Where cache markers are: the first in Anthropic's API, the second in the AI SDK. */
const MARKER_KEYS = ["cache_control", "providerOptions"];

export const digestOf = (text: string): string => hash("sha1", text, "base64");

export const listKeyOf = (request: JsonObject): string | undefined =>
  ["messages", "input", "prompt"].find((key) => Array.isArray(request[key]));

/** Cache markers may move, and text has to become a block to take one. Neither changes what the model reads. */
const inBlocks = (content: Json | undefined): Json | undefined =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

function unmarkedDigest(value: unknown): string {
  const json = JSON.stringify(value);
  if (!MARKER_KEYS.some((key) => json.includes(`"${key}":`))) return digestOf(json);
  return digestOf(JSON.stringify(value, (key, inner) => (MARKER_KEYS.includes(key) ? undefined : inner)));
}

export function fingerprintOf(request: JsonObject): Fingerprint {
  const items = objectsIn(request[listKeyOf(request) ?? ""]);
  const digests = items.map((item) => unmarkedDigest({ ...item, content: inBlocks(item.content) }));
  const opening = items.findIndex(({ role }) => role !== "system" && role !== "developer");
  const system = [inBlocks(request.system), request.instructions, digests.slice(0, Math.max(0, opening))];
  return { setup: unmarkedDigest([system, request.tools ?? []]), items: digests };
}

/** Where `later` stops repeating `earlier`, if it does. */
export function breakBetween(earlier: Fingerprint, later: Fingerprint): string | undefined {
  if (earlier.setup !== later.setup) return "the system prompt or the tools";
  const at = earlier.items.findIndex((item, index) => item !== later.items[index]);
  return at < 0 ? undefined : `message ${at + 1} of ${earlier.items.length}`;
}

export const brokenPrefix = (step: number, where: string): string =>
  `the request changes ${where} from step ${step}, with no rewrite`;

/** Each call must be followed by one result before anything else, and each result must follow its call. */
export function checkPairing(messages: readonly Content[], judge: Judge): void {
  let open: string[] = [];
  const going = new Set<string>();
  const close = (): void => {
    for (const id of open) judge("unpaired-call", `call ${id} is not followed by its result`);
  };
  for (const { role, calls, results } of messages) {
    if (role !== "tool") {
      close();
      open = calls.map(({ id }) => id);
    }
    for (const { callId, running } of results) {
      const at = open.indexOf(callId);
      const isOrphan = !going.delete(callId) && at < 0;
      if (running) going.add(callId);
      judge("unpaired-call", isOrphan && `the result for ${callId} is orphaned: no such call is waiting for it`);
      if (at >= 0) open.splice(at, 1);
    }
  }
  close();
}

/** The facts that a state record lacks, whatever its wording. */
export const notShownIn = (record: string, facts: Record<string, string | number | undefined>): string[] =>
  Object.entries(facts).flatMap(([name, value]) => {
    // An engine may escape what looks like its own markings.
    const plain = (text: string): string => text.replaceAll("&lt;", "<");
    const shown =
      typeof value === "number"
        ? record.match(/(?<![#\d])\d+/g)?.includes(String(value))
        : plain(record).includes(plain(value ?? ""));
    return shown ? [] : [`${name} ${JSON.stringify(value)}`];
  });
