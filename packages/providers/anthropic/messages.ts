import * as Schema from "effect/Schema";
import { sum } from "../../core/tokens.ts";
import type { Content, Role } from "../../protocol/content.ts";
import { printExact } from "../../protocol/exact-json.ts";
import { isObject, type JsonObject, objectsIn, stringIn } from "../../protocol/json.ts";
import { defineFormat } from "../define-format.ts";
import { type Composed, effectsField, itemsOf, namesOf, oneItemEach, textIn, toolsField } from "../grammar.ts";
import { filesAmong, mediaTokens, sealedTokens } from "../media.ts";
import { MediaReader } from "../media-reader.ts";
import { joinLines, nonTextOf, partsOf, placedMedia, suffixed, textOf, withMedia, withText } from "../parts.ts";
import { asParts, filesByResult } from "../result-files.ts";
import { withoutHidden } from "../rounds.ts";
import type { ServerCalls } from "../server-calls.ts";
import { AnyObject, type Expectation, eachByType, maybe, roleIn, shapes, TextOrParts, TextPart } from "../shape.ts";
import { withMarkers } from "./cache.ts";
import { citations } from "./citations.ts";
import { dialects } from "./dialects.ts";
import { messageEffects } from "./effects.ts";
import { readServerBlock } from "./server-work.ts";
import { anthropicUsage } from "./usage.ts";

const TEXT = "text";

const Message = Schema.Struct({ role: roleIn("system", "user", "assistant"), content: TextOrParts });
const FromUser = Schema.Struct({ role: Schema.Literal("user") });
const FromAssistant = Schema.Struct({ role: Schema.Literal("assistant") });
const BLOCKS = shapes({
  text: TextPart,
  thinking: Schema.Struct({ thinking: Schema.String }),
  tool_use: Schema.Struct({ id: Schema.String, name: Schema.String, input: AnyObject }),
  tool_result: Schema.Struct({
    tool_use_id: Schema.String,
    content: maybe(TextOrParts),
    is_error: maybe(Schema.Boolean),
  }),
});

const isCall = (block: JsonObject): boolean => block.type === "tool_use";
const isResult = (block: JsonObject): boolean => block.type === "tool_result";
const isThinking = (block: JsonObject): boolean => block.type === "thinking" || block.type === "redacted_thinking";
const blocksOf = (message: JsonObject): JsonObject[] => partsOf(message.content, TEXT);

function* expectations(message: JsonObject, place: string): Iterable<Expectation> {
  const holdsOnlySettings = message.role === "system" && message.output_config && message.content === undefined;
  if (!holdsOnlySettings) yield [Message, message, place];
  yield* eachByType(message.content, `${place}.content`, BLOCKS);
  for (const [at, block] of blocksOf(message).entries()) {
    const blockPlace = `${place}.content[${at}]`;
    if (isCall(block)) yield [FromAssistant, message, `${blockPlace} (tool_use)`];
    if (!isResult(block)) continue;
    yield [FromUser, message, `${blockPlace} (tool_result)`];
    yield* eachByType(block.content, `${blockPlace}.content`, BLOCKS);
  }
}

const media = (message: JsonObject): JsonObject[] =>
  nonTextOf(message.content).filter((block) => !isCall(block) && !isResult(block) && !isThinking(block));

/** The message's own media, and then that of its results. */
const allMedia = (message: JsonObject): JsonObject[] => [
  ...media(message),
  ...blocksOf(message)
    .filter(isResult)
    .flatMap((block) => nonTextOf(block.content)),
];

function read([message = {}]: readonly JsonObject[]): Content {
  const blocks = blocksOf(message);
  const results = blocks.filter(isResult);
  const thinking = blocks.filter(isThinking);
  const sealed = thinking.map((block) => sealedTokens(block.signature ?? block.data, stringIn(block.thinking)));
  const others = allMedia(message);
  const role = results.length > 0 ? "tool" : (message.role as Role);
  const reader = new MediaReader();
  return {
    role,
    text: textOf(message.content),
    reasoning: joinLines(thinking.map((block) => stringIn(block.thinking))),
    calls: blocks
      .filter(isCall)
      .map((raw) => ({ id: stringIn(raw.id), name: stringIn(raw.name), arguments: printExact(raw.input ?? {}), raw })),
    results: results.map((block) => ({
      callId: stringIn(block.tool_use_id),
      text: textOf(block.content),
      failed: block.is_error === true || block.status === "failed",
      ...reader.ofResult(block.content),
      ...(block.status === "running" && { running: true }),
    })),
    mediaTokens: mediaTokens(others) + sum(sealed),
    ...reader.ofMessage(role, message.content, others),
    ...effectsField(messageEffects(message)),
    ...(message.clear_at === "next_user_message" && { transient: true }),
  };
}

function withResultTexts(message: JsonObject, texts: readonly (string | undefined)[]): JsonObject {
  let next = 0;
  const content = blocksOf(message).map((block) => {
    const text = isResult(block) ? texts[next++] : undefined;
    return text === undefined ? block : { ...block, content: withText(block.content, text, TEXT) };
  });
  return { ...message, content };
}

function withCallIds(message: JsonObject, rename: (id: string) => string): JsonObject {
  const content = blocksOf(message).map((block) => {
    if (isCall(block)) return { ...block, id: rename(stringIn(block.id)) };
    return isResult(block) ? { ...block, tool_use_id: rename(stringIn(block.tool_use_id)) } : block;
  });
  return { ...message, content };
}

/** Unsigned thinking is tied to nothing, and the servers that write it want it back. */
const isSigned = (block: JsonObject): boolean =>
  isThinking(block) && (block.type !== "thinking" || Boolean(block.signature));

function withoutThinking(message: JsonObject): JsonObject[] {
  const blocks = blocksOf(message);
  if (!blocks.some(isSigned)) return [message];
  const content = blocks.filter((block) => !isSigned(block));
  const isEmpty = nonTextOf(content).length === 0 && textOf(content).trim() === "";
  return isEmpty ? [] : [{ ...message, content }];
}

function joinResults(messages: readonly JsonObject[]): JsonObject {
  const blocks = messages.flatMap(blocksOf);
  const content = [...blocks.filter(isResult), ...blocks.filter((block) => !isResult(block))];
  return Object.assign({}, ...messages, { content });
}

export const serverCalls: ServerCalls = {
  called: ({ type, id }) => (type === "server_tool_use" || type === "mcp_tool_use") && id,
  answered: (block) => block.tool_use_id,
};

function fields({ system, turns, tools }: Composed): JsonObject {
  const prompt = system.length > 1 ? system.flatMap(blocksOf) : system[0]?.content;
  return { ...(prompt === undefined ? {} : { system: prompt }), messages: itemsOf(turns), ...toolsField(tools) };
}

/** The system prompt is stored as a message `{ role: "system", content }`, and sent in the `system` field. */
export const anthropic = defineFormat({
  name: "anthropic",
  dialects,
  expectations,
  group: oneItemEach,
  read,
  unread: ([message = {}]) => [...placedMedia(message.content), ...(message.clear_at ? [message.clear_at] : [])],
  join: (rounds, hidden) => [
    {
      role: "assistant",
      content: rounds.flatMap((round) => withoutHidden(objectsIn(round[0]?.content), read(round).calls, hidden)),
    },
  ],
  usage: anthropicUsage,
  citations,
  result: (callId, text, failed) => ({
    role: "user",
    content: [{ type: "tool_result", tool_use_id: callId, content: text, ...(failed ? { is_error: true } : {}) }],
  }),
  withFilesOf(result, [message = {}], label) {
    const own = filesAmong(media(message));
    const ofResults = blocksOf(message)
      .filter(isResult)
      .map((block) => nonTextOf(block.content));
    const files = [...own, ...asParts(filesByResult(ofResults, label, own.length))];
    const content = blocksOf(result).map((block) => ({ ...block, content: withMedia(block.content, files, TEXT) }));
    return { ...result, content };
  },

  toolNames: namesOf,
  withParameters: (tool, change) =>
    isObject(tool.input_schema) ? { ...tool, input_schema: change(tool.input_schema) } : tool,
  tool: ({ name, description, parameters }) => ({ name, description, input_schema: parameters }),
  noTools: { tool_choice: { type: "none" } },

  ...textIn(TEXT),
  media,
  withSuffix: (message, text) => ({ ...message, content: suffixed(message.content, text, TEXT) }),
  withResultTexts,
  isResult: (_message, block) => isResult(block),
  withCallIds: (items, rename) => items.map((message) => withCallIds(message, rename)),
  withoutReasoning: (reply) => reply.flatMap(withoutThinking),
  joinResults,
  serverCalls,
  serverWork: { partsIn: (reply) => reply.flatMap(media), read: readServerBlock },
  spacerAfterSystem: true,
  systemFollowsUser: true,
  fields: (composed, view, dialect) =>
    fields(view.engaged && dialect.cache === "marked" ? withMarkers(composed, dialect.requestMarker) : composed),
});
