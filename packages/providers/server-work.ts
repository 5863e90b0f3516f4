/** Reads the calls that the provider ran itself, which a reply holds along with their results. */
import type { Call, Content, ServerCall, ToolResult } from "../protocol/content.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import type { Items } from "./format.ts";
import { dataText, printSorted, textOfPart } from "./media-text.ts";

export interface ServerWork {
  /** The parts of a reply that are not text, reasoning or the host's calls. */
  partsIn(reply: Items): Items;
  /** The call, the result or both, if the part holds any. */
  read(part: JsonObject): ServerCall | undefined;
}

/** A tool of a remote server. The policy knows a tool by what follows the last two underscores. */
export const remoteName = (server: Json | undefined, name: string): string => (server ? `${server}__${name}` : name);

export const serverCall = (id: string, name: string, input: Json | undefined, raw: JsonObject): Call => ({
  id,
  name,
  arguments: typeof input === "string" ? input : printSorted(input ?? {}),
  raw,
});

export const serverResult = (callId: string, output: Json | undefined, failure: string | undefined): ToolResult => ({
  callId,
  text: dataText(output),
  failed: Boolean(failure),
  ...(failure && { failure }),
});

/** Where ids recur or are missing, a result answers the earliest open call. */
function paired(pieces: readonly ServerCall[]): ServerCall[] {
  const calls: ServerCall[] = [];
  for (const piece of pieces) {
    const at = piece.call ? -1 : calls.findIndex(({ call, result }) => !result && call?.id === piece.result?.callId);
    if (at < 0) calls.push(piece);
    else calls[at] = { ...calls[at], ...piece };
  }
  return calls;
}

/** Each half has the call's id where the other is in another reply. */
function textsOf({ call, result }: ServerCall): string[] {
  const made = call ? `${call.name} ${call.arguments}` : "";
  if (!result) return [`${made} (${call?.id})`];
  return [`${made || `(${result.callId})`} →${result.failure ? ` [${result.failure}]` : ""}`, result.text];
}

/** A reply's content with such calls listed, and given whole among its `mediaTexts`. */
export function withServerWork(content: Content, reply: Items, work: ServerWork): Content {
  const parts = content.role === "assistant" ? work.partsIn(reply) : [];
  const pieces = parts.map(work.read);
  if (!pieces.some(Boolean)) return content;
  const serverCalls = paired(pieces.filter((piece) => piece !== undefined));
  const others = parts.filter((_, at) => !pieces[at]);
  const rest = others.map(textOfPart);
  const whole = serverCalls.map((one) => textsOf(one).filter(Boolean));
  const bare = new Set(content.searchedTexts);
  const searchedTexts = [...(content.searchedTexts ?? []), ...whole.flat().filter((text) => !bare.has(text))];
  return { ...content, serverCalls, mediaTexts: [...whole.map((texts) => texts.join("\n")), ...rest], searchedTexts };
}
