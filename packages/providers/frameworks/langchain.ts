import * as Schema from "effect/Schema";
import type { Call, Content, Role } from "../../protocol/content.ts";
import { type Json, type JsonObject, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { withHostMarkersMoved } from "../anthropic/cache.ts";
import { messageEffects } from "../anthropic/effects.ts";
import { serverCalls } from "../anthropic/messages.ts";
import { breakpointOnPart } from "../breakpoints.ts";
import { defineFormat } from "../define-format.ts";
import { effectsField, itemsOf, namesOf, oneItemEach, textIn, toolsField, withFailure } from "../grammar.ts";
import { filesAmong, mediaTokens, sealedTokens } from "../media.ts";
import { MediaReader } from "../media-reader.ts";
import { openaiChat } from "../openai-chat/messages.ts";
import { itemEffects } from "../openai-responses/effects.ts";
import { shellFailure } from "../openai-responses/failure.ts";
import { isReasoningItem, withoutReasoning as withoutReasoningItems } from "../openai-responses/messages.ts";
import { isText, joinLines, nonTextOf, partsOf, suffixed, textOf, withMedia, withText } from "../parts.ts";
import { shownParts } from "../reasoning-gate.ts";
import { joinParts, ROUND_BREAK } from "../rounds.ts";
import { type Expectation, maybe, roleIn, TextOrParts } from "../shape.ts";
import { parseExactObject } from "../stream/parse.ts";
import { langchainCitations } from "./citations.ts";
import { dialects } from "./dialects.ts";
import { readLangchainBlock, withOpenaiItems } from "./server-work.ts";
import { langchainUsage } from "./usage.ts";

const TEXT = "text";
const REASONING = new Set<Json | undefined>(["reasoning", "thinking", "redacted_thinking", "reasoning_content"]);
/** Providers repeat `tool_calls` among the blocks, each in its own form. */
const CALLS = new Set<Json | undefined>(["tool_call", "tool_use", "functionCall"]);

const Message = Schema.Struct({
  role: roleIn("system", "developer", "user", "assistant", "tool"),
  content: TextOrParts,
  tool_calls: maybe(Schema.Array(Schema.Struct({ name: Schema.String }))),
});

function* expectations(message: JsonObject, place: string): Iterable<Expectation> {
  yield [Message, message, place];
  if (message.role === "tool") yield [Schema.String, message.tool_call_id, `${place}.tool_call_id`];
}

const isReasoning = (block: JsonObject): boolean => REASONING.has(block.type);
const sealOf = (block: JsonObject): Json | undefined => block.signature ?? block.data ?? block.encrypted_content;
const thoughtOf = (block: JsonObject): string => stringIn(block.thinking ?? block.reasoning);

const mediaIn = (message: JsonObject): JsonObject[] =>
  nonTextOf(message.content).filter((block) => !isReasoning(block) && !CALLS.has(block.type));

/** The calls whose arguments LangChain could not parse. One counts as a call only if `tool_calls` lists it too. */
export const invalidCallsIn = ({ invalid_tool_calls, content }: JsonObject): JsonObject[] => [
  ...objectsIn(invalid_tool_calls),
  ...objectsIn(content).filter(({ type }) => type === "invalid_tool_call"),
];

function readCalls(message: JsonObject): Call[] {
  const written = new Map(invalidCallsIn(message).map(({ id, args }) => [id, stringIn(args)]));
  return objectsIn(message.tool_calls).map((raw) => ({
    id: stringIn(raw.id),
    name: stringIn(raw.name),
    arguments: written.get(stringIn(raw.id)) || JSON.stringify(raw.args ?? {}),
    raw,
  }));
}

/** LangChain gives the output of OpenAI's shell tool as JSON text. */
const failureIn = (text: string): string | undefined =>
  text.startsWith('{"output":[{') ? shellFailure(parseExactObject(text) ?? {}) : undefined;

function read([message = {}]: readonly JsonObject[]): Content {
  const role = message.role === "developer" ? "system" : (message.role as Role);
  const text = textOf(message.content);
  const extras = objectIn(message.additional_kwargs);
  const blocks = objectsIn(message.content).filter(isReasoning);
  const reasoning = joinLines(blocks.map(thoughtOf)) || stringIn(extras.reasoning_content);
  const seals = [...blocks, objectIn(extras.reasoning)].map((block) => stringIn(sealOf(block)));
  const failed = message.status === "error";
  const [reader, media] = [new MediaReader(), mediaIn(message)];
  const result = () => ({
    callId: stringIn(message.tool_call_id),
    text,
    failed,
    ...reader.ofResult(message.content, media),
  });
  return {
    role,
    text: role === "tool" ? "" : text,
    reasoning,
    calls: readCalls(message),
    results: role === "tool" ? [withFailure(result(), failureIn(text))] : [],
    mediaTokens: mediaTokens(media) + sealedTokens([...new Set(seals)].join(""), reasoning),
    ...reader.ofMessage(role, message.content, media),
    ...effectsField([
      ...messageEffects(message),
      ...objectsIn(objectIn(message.response_metadata).output).flatMap(itemEffects),
    ]),
  };
}

/** OpenAI's items are kept as blocks, in `additional_kwargs` and in `response_metadata`, and any copy may be the one sent. */
function withoutOpenaiReasoning(message: JsonObject): JsonObject {
  const { id: _id, ...rest } = message;
  const { reasoning: _item, __openai_function_call_ids__: _ids, ...extras } = objectIn(message.additional_kwargs);
  const { output, ...metadata } = objectIn(message.response_metadata);
  const items = objectsIn(output);
  const kept = withoutReasoningItems(items);
  if (kept.some(isReasoning)) return message;
  const withoutId = ({ id: _, ...block }: JsonObject): JsonObject => block;
  const blocks = objectsIn(message.content).filter((block) => !isReasoning(block));
  return {
    ...rest,
    ...(Array.isArray(message.content) && { content: blocks.map((b) => (isText(b) ? withoutId(b) : b)) }),
    additional_kwargs: extras,
    response_metadata: { ...metadata, ...(kept.length > 0 && { output: kept }) },
  };
}

/** Plain reasoning stays, since some providers demand it back. */
function withoutReasoning(message: JsonObject): JsonObject[] {
  const blocks = objectsIn(message.content);
  const isSealed = (block: JsonObject): boolean => isReasoning(block) && sealOf(block) !== undefined;
  const isFromResponses = objectIn(objectIn(message.additional_kwargs).reasoning).id !== undefined;
  if (!isFromResponses && !blocks.some(isSealed)) return [message];
  const bare = isFromResponses
    ? withoutOpenaiReasoning(message)
    : { ...message, content: blocks.filter((block) => !isSealed(block)) };
  return partsIn(bare) === 0 ? [] : [bare];
}

const partsIn = ({ content, tool_calls }: JsonObject): number =>
  (Array.isArray(content) ? content.length : stringIn(content).length) + objectsIn(tool_calls).length;

/** A reply without some of its calls and the reasoning items that led only to them, wherever its provider keeps a copy. */
export function withoutCalls(message: JsonObject, gone: readonly JsonObject[]): JsonObject {
  if (gone.length === 0) return message;
  const isGone = (copy: JsonObject): boolean => {
    const { name } = objectIn(copy.functionCall ?? copy.function ?? copy);
    const id = copy.call_id ?? copy.id;
    return gone.some((call) => call === copy || (call.name === name && (id === undefined || call.id === id)));
  };
  // A list may have a call's reasoning and no copy of the call.
  const shown = (copies: Json): Json => shownParts([...objectsIn(copies), ...gone], isGone, isReasoningItem);
  const pruned = (holder: Json | undefined, ...fields: string[]): JsonObject => {
    const entries = Object.entries(objectIn(holder)).map(([field, value]) => [
      field,
      fields.includes(field) && Array.isArray(value) ? shown(value) : value,
    ]);
    return Object.fromEntries(entries);
  };
  const { tool_calls: copies = [], reasoning, ...extras } = pruned(message.additional_kwargs, "tool_calls");
  const metadata = pruned(message.response_metadata, "output");
  const isOrphan = metadata.output && !objectsIn(metadata.output).some(isReasoningItem);
  return {
    ...pruned(message, "content", "tool_calls", "invalid_tool_calls"),
    additional_kwargs: {
      ...extras,
      ...(objectsIn(copies).length > 0 && { tool_calls: copies }),
      ...(reasoning && !isOrphan ? { reasoning } : {}),
    },
    response_metadata: metadata,
  };
}

function joinedContent(messages: readonly JsonObject[]): Json {
  const contents = messages.map(({ content }) => content);
  if (contents.some(Array.isArray)) return joinParts(contents.map((content) => partsOf(content, "text")));
  return contents.filter(Boolean).join(ROUND_BREAK);
}

/** LangChain's messages as their fields, with a `role` for their class. Tools have OpenAI's chat form, as it takes them. */
export const langchain = defineFormat({
  name: "langchain",
  dialects,
  expectations,
  group: oneItemEach,
  read,
  // A reply is known by its text and calls, since the agent names it after it is delivered.
  unread: ([message = {}]) =>
    message.role === "assistant"
      ? []
      : [...mediaIn(message), ...(message.role === "user" && message.name ? [message.name] : [])],
  join(rounds, hidden) {
    const shown = rounds.map((round) =>
      withoutCalls(
        round[0] ?? {},
        read(round)
          .calls.filter(hidden)
          .map(({ raw }) => raw),
      ),
    );
    const last = shown.at(-1) ?? {};
    // Where there is an `output`, it is sent in place of the content.
    const output = shown.flatMap(({ response_metadata }) => objectsIn(objectIn(response_metadata).output));
    const metadata = { ...objectIn(last.response_metadata), ...(output.length > 0 && { output }) };
    return [{ ...last, content: joinedContent(shown), response_metadata: metadata }];
  },
  usage: langchainUsage,
  citations: langchainCitations,
  result: (id, content, failed) => ({ role: "tool", tool_call_id: id, content, status: failed ? "error" : "success" }),
  withFilesOf: (result, message) => ({
    ...result,
    content: withMedia(
      result.content,
      filesAmong(message.filter(({ role }) => role === "tool").flatMap(mediaIn)),
      TEXT,
    ),
  }),

  toolNames: (tool) => [...openaiChat.toolNames(tool), ...namesOf(tool)].slice(0, 1),
  withParameters: openaiChat.withParameters,
  tool: openaiChat.tool,

  ...textIn(TEXT),
  media: mediaIn,
  withSuffix: (message, text) => ({ ...message, content: suffixed(message.content, text, TEXT) }),
  withResultTexts: (message, [text]) =>
    text === undefined ? message : { ...message, content: withText(message.content, text, TEXT) },
  withoutReasoning: (reply) => reply.flatMap(withoutReasoning),
  serverCalls,
  serverWork: { partsIn: ([reply = {}]) => withOpenaiItems(mediaIn(reply), reply), read: readLangchainBlock },
  spacerAfterSystem: true,
  answering: (result, calls) => ({ name: calls.find(({ id }) => id === result.tool_call_id)?.name ?? "", ...result }),
  withBreakpoint: breakpointOnPart(TEXT),
  fields(composed, { engaged }, dialect) {
    // Markers on the tools stay, so only one on a message calls for more.
    const { system, turns } = engaged ? withHostMarkersMoved(composed, { ...dialect, cache: "automatic" }) : composed;
    return { system, messages: itemsOf(turns), ...toolsField(composed.tools) };
  },
});
