/** The parts of a Gemini message: text, thoughts, calls and their responses. */

import type { Call, ToolResult } from "../../protocol/content.ts";
import { printExact } from "../../protocol/exact-json.ts";
import { isObject, type JsonObject, objectIn, stringIn } from "../../protocol/json.ts";
import { field, listOf, withField } from "./fields.ts";

export const partsIn = (content: JsonObject | undefined): JsonObject[] => listOf(content?.parts);

export const isThought = (part: JsonObject): boolean => part.thought === true;
export const isText = (part: JsonObject): boolean => typeof part.text === "string" && !isThought(part);
export const isCall = (part: JsonObject): boolean => isObject(field(part, "functionCall"));
export const isResult = (part: JsonObject): boolean => isObject(field(part, "functionResponse"));

/** Google's value for a call that the model never signed. */
export const UNSIGNED = "skip_thought_signature_validator";

export const signatureOf = (part: JsonObject): string => stringIn(field(part, "thoughtSignature"));

/** Gemini 3 signs only the first call of a reply, and refuses a reply whose first call has no signature. */
export function withFirstCallSigned(parts: readonly JsonObject[], signature: string): JsonObject[] {
  const first = parts.findIndex(isCall);
  return parts.map((part, at) =>
    at === first && signature && !signatureOf(part) ? withField(part, "thoughtSignature", signature) : part,
  );
}

/** Gemini CLI gives such an id, with the time in it, to a call that came with none. */
const MADE_UP_ID = /_\d{13}_\d+$/;

/** Not every model gives its calls ids. Without one, a response answers the earliest open call of its name. */
export function idOf({ id, name }: JsonObject): string {
  return stringIn(id) && !MADE_UP_ID.test(stringIn(id)) ? stringIn(id) : stringIn(name);
}

const clientIdOf = (named: JsonObject): Pick<Call, "clientId"> =>
  stringIn(named.id) && named.id !== idOf(named) ? { clientId: stringIn(named.id) } : {};

export const callIn = (part: JsonObject): JsonObject => objectIn(field(part, "functionCall"));
export const resultIn = (part: JsonObject): JsonObject => objectIn(field(part, "functionResponse"));

export function readCall(raw: JsonObject): Call {
  const call = callIn(raw);
  return {
    id: idOf(call),
    name: stringIn(call.name),
    arguments: printExact(call.args ?? {}),
    ...clientIdOf(call),
    raw,
  };
}

/** The key under which a response holds plain text and nothing else. Google names the first two. */
function textKey(response: JsonObject): string | undefined {
  const [key = "", ...others] = Object.keys(response);
  const isPlain = others.length === 0 && typeof response[key] === "string";
  return isPlain && ["output", "error", "result", "content"].includes(key) ? key : undefined;
}

export function readResult(part: JsonObject): ToolResult {
  const result = resultIn(part);
  const response = objectIn(result.response);
  const key = textKey(response);
  const text = key ? stringIn(response[key]) : printExact(response);
  return {
    callId: idOf(result),
    name: stringIn(result.name),
    ...clientIdOf(result),
    text,
    failed: Boolean(response.error),
  };
}

/** A response part that says `text`, and still tells whether the call failed. */
export function withResultText(part: JsonObject, text: string): JsonObject {
  const result = resultIn(part);
  const response = objectIn(result.response);
  const key = textKey(response) ?? (response.error ? "error" : "output");
  return withField(part, "functionResponse", { ...result, response: { [key]: text } });
}
