import * as Schema from "effect/Schema";
import { sum } from "../../core/tokens.ts";
import type { Call, Content, Role } from "../../protocol/content.ts";
import { isObject, type Json, type JsonObject, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { withHostMarkersMoved } from "../anthropic/cache.ts";
import { breakpointOnPart } from "../breakpoints.ts";
import { defineFormat } from "../define-format.ts";
import type { Items } from "../format.ts";
import { itemsOf, NO_PARAMETERS, namesOf, oneItemEach, textIn, toolsField } from "../grammar.ts";
import { AUDIO_TOKENS, filesAmong, mediaTokens, sealedTokens } from "../media.ts";
import { MediaReader } from "../media-reader.ts";
import { joinLines, nonTextOf, partsOf, placedMedia, suffixed, textOf, withMedia, withText } from "../parts.ts";
import { ROUND_BREAK } from "../rounds.ts";
import { type Expectation, eachByType, maybe, RefusalPart, roleIn, shapes, TextOrParts, TextPart } from "../shape.ts";
import { dialects } from "./dialects.ts";
import { chatUsage } from "./usage.ts";

const TEXT = "text";

const HasRole = Schema.Struct({ role: roleIn("system", "developer", "user", "assistant", "tool") });
const Said = Schema.Struct({ content: Schema.NullOr(TextOrParts) });
const MESSAGES = shapes({
  assistant: Schema.Struct({
    content: maybe(TextOrParts),
    refusal: maybe(Schema.String),
    reasoning_content: maybe(Schema.String),
    tool_calls: maybe(Schema.Array(Schema.Struct({ id: Schema.String }))),
  }),
  tool: Schema.Struct({ ...Said.fields, tool_call_id: Schema.String }),
});
const PARTS = shapes({ text: TextPart, refusal: RefusalPart });
const FunctionCall = Schema.Struct({
  function: Schema.Struct({ name: Schema.String, arguments: maybe(Schema.String) }),
});
const CALLS = shapes({
  function: FunctionCall,
  // Some servers leave out the type.
  "": FunctionCall,
  custom: Schema.Struct({ custom: Schema.Struct({ name: Schema.String, input: Schema.String }) }),
});

function* expectations(message: JsonObject, place: string): Iterable<Expectation> {
  yield [HasRole, message, place];
  yield [MESSAGES.get(stringIn(message.role)) ?? Said, message, place];
  yield* eachByType(message.content, `${place}.content`, PARTS);
  yield* eachByType(message.tool_calls, `${place}.tool_calls`, CALLS);
}

/** A tool, or a call to one, keeps its details under the name of its type. */
const detailsOf = (typed: JsonObject): JsonObject => objectIn(typed[stringIn(typed.type) || "function"]);

function readCall(raw: JsonObject): Call {
  const details = detailsOf(raw);
  const name = stringIn(details.name ?? raw.type);
  return { id: stringIn(raw.id), name, arguments: stringIn(details.arguments ?? details.input), raw };
}

function read([message = {}]: readonly JsonObject[]): Content {
  const role = message.role === "developer" ? "system" : (message.role as Role);
  const text = joinLines([textOf(message.content), stringIn(message.refusal)]);
  const sealed = objectsIn(message.reasoning_details).map((detail) => sealedTokens(detail.data));
  const [reader, media] = [new MediaReader(), nonTextOf(message.content)];
  return {
    role,
    text: role === "tool" ? "" : text,
    reasoning: stringIn(message.reasoning_content) || stringIn(message.reasoning),
    calls: role === "assistant" ? objectsIn(message.tool_calls).map(readCall) : [],
    results:
      role === "tool"
        ? [{ callId: stringIn(message.tool_call_id), text, failed: false, ...reader.ofResult(message.content) }]
        : [],
    mediaTokens: mediaTokens(media) + sum(sealed) + (message.audio ? AUDIO_TOKENS : 0),
    ...reader.ofMessage(role, message.content, media),
  };
}

function withCallIds(message: JsonObject, rename: (id: string) => string): JsonObject {
  if (message.role === "tool") return { ...message, tool_call_id: rename(stringIn(message.tool_call_id)) };
  const calls = objectsIn(message.tool_calls).map((call) => ({ ...call, id: rename(stringIn(call.id)) }));
  return { ...message, tool_calls: calls };
}

function joinedContent(messages: Items): Json {
  const contents = messages.flatMap(({ content }) => (content ? [content] : []));
  if (contents.some(Array.isArray)) return contents.flatMap((content) => partsOf(content, "text"));
  return contents.join(ROUND_BREAK) || null;
}

/** Gemini's signatures stay, since it refuses a call without its own. */
const isSigned = ({ signature, data, format }: JsonObject): boolean =>
  Boolean(signature ?? data) && !stringIn(format).includes("gemini");

const hasSigned = (list: Json | undefined): boolean => list !== undefined && objectsIn(list).some(isSigned);

/** OpenRouter carries signed reasoning in `reasoning_details`, and LiteLLM in `thinking_blocks`. */
function withoutSignedReasoning(message: JsonObject): JsonObject[] {
  if (!hasSigned(message.reasoning_details) && !hasSigned(message.thinking_blocks)) return [message];
  const { reasoning_details: _details, thinking_blocks: _blocks, reasoning: _text, ...rest } = message;
  return textOf(rest.content) === "" && objectsIn(rest.tool_calls).length === 0 ? [] : [rest];
}

export const openaiChat = defineFormat({
  name: "openai-chat",
  dialects,
  expectations,
  group: oneItemEach,
  read,
  unread: ([message = {}]) =>
    [
      // On a result the name only repeats the call's.
      message.role === "tool" ? "" : stringIn(message.name),
      stringIn(objectIn(message.audio).id),
      ...placedMedia(message.content),
    ].filter(Boolean),
  join(rounds, hidden) {
    const { tool_calls: _, ...last } = rounds.at(-1)?.[0] ?? {};
    const calls = rounds.flatMap((round) => read(round).calls).filter((call) => !hidden(call));
    const content = joinedContent(rounds.flat());
    return [{ ...last, content, ...(calls.length > 0 && { tool_calls: calls.map((call) => call.raw) }) }];
  },
  usage: chatUsage,
  result: (callId, text) => ({ role: "tool", tool_call_id: callId, content: text }),
  withFilesOf: (result, [message]) => ({
    ...result,
    content: withMedia(result.content, filesAmong(nonTextOf(message?.content)), TEXT),
  }),

  toolNames: (tool) => namesOf(detailsOf(tool)),
  withParameters(tool, change) {
    if (!isObject(tool.function)) return tool;
    const parameters = change(objectIn(tool.function.parameters ?? NO_PARAMETERS));
    return { ...tool, function: { ...tool.function, parameters } };
  },
  tool: ({ name, description, parameters }) => ({ type: "function", function: { name, description, parameters } }),

  ...textIn(TEXT),
  media: (message) => nonTextOf(message.content),
  withSuffix: (message, text) => ({ ...message, content: suffixed(message.content, text, TEXT) }),
  withResultTexts: (message, [text]) =>
    text === undefined ? message : { ...message, content: withText(message.content, text, TEXT) },
  withCallIds: (items, rename) => items.map((message) => withCallIds(message, rename)),
  withoutReasoning: (reply) => reply.flatMap(withoutSignedReasoning),
  withBreakpoint: breakpointOnPart(TEXT),
  fields(composed, { engaged }, dialect) {
    const { system, turns, tools } = engaged ? withHostMarkersMoved(composed, dialect) : composed;
    return { messages: [...system, ...itemsOf(turns)], ...toolsField(tools) };
  },
});
