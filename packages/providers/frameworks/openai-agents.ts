import * as Schema from "effect/Schema";
import type { Call, Content } from "../../protocol/content.ts";
import { isObject, type JsonObject, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { breakpointOnPart } from "../breakpoints.ts";
import { defineFormat } from "../define-format.ts";
import type { Items } from "../format.ts";
import { itemsOf, namesOf, textIn, toolsField } from "../grammar.ts";
import { filesAmong } from "../media.ts";
import { answering, carrierOf, INPUT_TEXT } from "../openai-responses/calls.ts";
import {
  isReasoningItem,
  mediaInReply,
  openaiResponses,
  read as readResponses,
  serverCalls,
  withoutReasoning,
} from "../openai-responses/messages.ts";
import { partsOf, suffixed, withMedia } from "../parts.ts";
import { ROUND_BREAK, withoutHidden } from "../rounds.ts";
import { type Expectation, roleIn, TextOrParts } from "../shape.ts";
import { dialects } from "./dialects.ts";
import { readAgentsItem } from "./server-work.ts";
import { agentsUsage } from "./usage.ts";

const FUNCTION_RESULT = "function_call_result";
/** The types that the Responses API names otherwise. */
const API_TYPES = new Map([
  [FUNCTION_RESULT, "function_call_output"],
  ["computer_call_result", "computer_call_output"],
]);

const Message = Schema.Struct({ role: roleIn("system", "developer", "user", "assistant"), content: TextOrParts });

function* expectations(item: JsonObject, place: string): Iterable<Expectation> {
  if ((item.type ?? "message") === "message") yield [Message, item, place];
  if (item.type === "function_call" || item.type === FUNCTION_RESULT)
    yield [Schema.String, item.callId, `${place}.callId`];
}

/** An item of the Agents SDK, near enough to the Responses API's to be read as one. */
function asResponsesItem(item: JsonObject): JsonObject {
  const { providerData, callId = item.call_id, ...own } = item;
  const type = stringIn(item.type);
  if (type === "" || type === "message") return own;
  const { encryptedContent, environment } = objectIn(providerData);
  if (type === "reasoning") {
    const sealed = encryptedContent ?? objectIn(providerData).encrypted_content ?? objectIn(providerData).signature;
    return { type, summary: item.content ?? [], content: item.rawContent ?? [], encrypted_content: sealed ?? null };
  }
  if (callId === undefined) return item;
  const output: JsonObject = type === FUNCTION_RESULT && isObject(item.output) ? { output: [item.output] } : {};
  return { ...own, ...output, type: API_TYPES.get(type) ?? type, call_id: callId, environment: environment ?? null };
}

/** Only what decides which message an item belongs to, since a host's whole history is grouped on every step. */
const outline = ({
  type = "message",
  role = null,
  callId,
  call_id,
  execution,
  providerData,
}: JsonObject): JsonObject => ({
  type: API_TYPES.get(stringIn(type)) ?? type,
  role,
  call_id: callId ?? call_id ?? null,
  execution: execution ?? null,
  environment: objectIn(providerData).environment ?? null,
});

function group(items: readonly JsonObject[]): JsonObject[][] {
  let next = 0;
  return openaiResponses.group(items.map(outline)).map(({ length }) => {
    next += length;
    return items.slice(next - length, next);
  });
}

function read(items: readonly JsonObject[]): Content {
  const converted = items.map(asResponsesItem);
  const content = readResponses(converted);
  return {
    ...content,
    calls: content.calls.map((call) => ({ ...call, raw: items[converted.indexOf(call.raw)] ?? {} })),
  };
}

/** A result with its text edited, or undefined if it takes none. */
function edited(item: JsonObject, edit: "withText" | "withSuffix", text: string): JsonObject | undefined {
  // A single part of text has a type that no list of parts takes.
  const { type, text: single = null } = objectIn(item.output);
  const converted = asResponsesItem(type === "text" ? { ...item, output: single } : item);
  if (item.type === FUNCTION_RESULT && type !== undefined && type !== "text") return undefined;
  const changed = carrierOf(converted)?.[edit]?.(converted, text);
  return changed && { ...item, ...changed };
}

function withFilesOf(result: JsonObject, message: readonly JsonObject[]): JsonObject {
  const files = filesAmong(message.flatMap(({ output }) => objectsIn([output].flat()))).map((file) =>
    file.type === "computer_screenshot" ? { type: "input_image", image: file.data ?? "" } : file,
  );
  const listed = files.filter(({ type }) => stringIn(type).startsWith("input_"));
  // Any other kind can only be a whole output, and the message then has no text to go with it.
  const lone = message.length === 1 && listed.length === 0 && files[0];
  return { ...result, output: lone || withMedia(result.output, listed, INPUT_TEXT) };
}

/** The engine's answers know only the call's id, and it closes any abandoned call with a function's result. */
function answer(result: JsonObject, calls: readonly Call[]): JsonObject {
  const call = calls.find(({ id }) => id === result.callId);
  if (!call || result.type !== FUNCTION_RESULT) return result;
  if (call.raw.type === "function_call") return { name: call.name, ...result };
  const { call_id: _, ...own } = answering(asResponsesItem(result), [{ ...call, raw: asResponsesItem(call.raw) }]);
  const closed: JsonObject = { ...own, callId: call.id };
  if (own.type === "computer_call_output") {
    const data = objectIn(own.output).image_url ?? "";
    return { ...closed, type: "computer_call_result", output: { type: "computer_screenshot", data } };
  }
  if (own.type !== "shell_call_output") return closed;
  return {
    ...closed,
    output: objectsIn(own.output).map((run) => ({ ...run, outcome: { type: "exit", exitCode: 1 } })),
  };
}

/** Reasoning from chat completions has no id or seal. It stays, since some providers demand it back. */
const isBound = (item: JsonObject): boolean =>
  item.type === "reasoning" && Boolean(item.id ?? asResponsesItem(item).encrypted_content);

/** Reasoning that is only an id, which a request with `store: false` is refused for. */
export const reliesOnServer = (item: JsonObject): boolean => isBound(item) && !asResponsesItem(item).encrypted_content;

/** The assistant's text must be in parts. */
const inParts = (item: JsonObject): JsonObject =>
  item.role === "assistant" && typeof item.content === "string"
    ? { type: "message", status: "completed", ...item, content: partsOf(item.content, "output_text") }
    : item;

/** The SDK rebuilds the items of hosted tools as it sends them back, so their type stands for them. */
const comparable = (item: JsonObject): JsonObject =>
  item.type === "hosted_tool_call" ? { type: item.type, name: item.name ?? null } : asResponsesItem(item);

/** A text part from chat completions carries a copy of its message's calls. */
function withoutCopies(part: JsonObject): JsonObject {
  const { tool_calls: copies, ...providerData } = objectIn(part.providerData);
  return copies ? { ...part, providerData } : part;
}

const editParts = (round: Items, edit: (part: JsonObject) => JsonObject): Items =>
  round.map((item) => (item.role ? { ...item, content: objectsIn(item.content).map(edit) } : item));

const lastText = (round: Items): JsonObject | undefined =>
  round.flatMap(({ content }) => objectsIn(content)).findLast(({ type, text }) => type === "output_text" && text);

/** The items that the OpenAI Agents SDK gives a model. */
export const openaiAgents = defineFormat({
  name: "openai-agents",
  dialects,
  expectations,
  group,
  read,
  unread: (items) => openaiResponses.unread(items.map(comparable)),
  join(rounds, hidden) {
    // The SDK's answer is the last message, or all of them run together, so a break ends a round's text.
    const beforeBreaks = rounds.flatMap((round) => lastText(round) ?? []).slice(0, -1);
    const spaced = (part: JsonObject): JsonObject =>
      beforeBreaks.includes(part) ? { ...part, text: stringIn(part.text) + ROUND_BREAK } : part;
    return rounds.flatMap((round) => {
      const shown = withoutHidden(round, read(round).calls, hidden, isReasoningItem);
      return editParts(shown, (part) => withoutCopies(spaced(part)));
    });
  },
  usage: agentsUsage,
  result: (callId, output) => ({ type: FUNCTION_RESULT, callId, status: "completed", output }),
  withFilesOf,

  toolNames: namesOf,
  withParameters: openaiResponses.withParameters,
  tool: openaiResponses.tool,

  ...textIn(INPUT_TEXT),
  media: (item) => objectsIn(item.content).filter((part) => part.type !== INPUT_TEXT),
  withSuffix: (item, text) =>
    item.role ? { ...item, content: suffixed(item.content, text, INPUT_TEXT) } : edited(item, "withSuffix", text),
  withResultTexts: (item, [text]) => (text === undefined ? item : (edited(item, "withText", text) ?? item)),
  withoutReasoning: (reply) => (reply.some(isBound) ? withoutReasoning(reply) : reply),
  answering: answer,
  serverCalls,
  serverWork: { partsIn: (reply) => mediaInReply(reply.map(asResponsesItem)), read: readAgentsItem },
  withBreakpoint: breakpointOnPart(INPUT_TEXT, "promptCacheBreakpoint"),
  fields: ({ system, turns, tools }) => ({ system, input: itemsOf(turns).map(inParts), ...toolsField(tools) }),
});
