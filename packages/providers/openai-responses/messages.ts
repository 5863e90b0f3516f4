import * as Schema from "effect/Schema";
import { sum } from "../../core/tokens.ts";
import type { Content, Role } from "../../protocol/content.ts";
import { type Json, type JsonObject, objectIn, stringIn } from "../../protocol/json.ts";
import type { View } from "../../protocol/view.ts";
import { breakpointOnPart } from "../breakpoints.ts";
import { defineFormat } from "../define-format.ts";
import {
  type Composed,
  effectsField,
  itemsOf,
  NO_PARAMETERS,
  type OutgoingTurn,
  textIn,
  toolsField,
} from "../grammar.ts";
import { filesAmong, mediaTokens, sealedTokens } from "../media.ts";
import { MediaReader } from "../media-reader.ts";
import { joinLines, nonTextOf, placedMedia, suffixed, textOf, withMedia } from "../parts.ts";
import { withoutHidden } from "../rounds.ts";
import type { ServerCalls } from "../server-calls.ts";
import { type Expectation, eachByType, maybe, RefusalPart, roleIn, shapes, TextOrParts, TextPart } from "../shape.ts";
import { answering, callIdOf, carrierOf, INPUT_TEXT, idKey, isAnswer, isCall, readAnswer, readCall } from "./calls.ts";
import { dialects } from "./dialects.ts";
import { itemEffects } from "./effects.ts";
import { readServerItem } from "./server-work.ts";
import { toolNames, toolsIn, withEngineTools } from "./tool-items.ts";
import { responsesUsage } from "./usage.ts";

const Message = Schema.Struct({
  role: roleIn("system", "developer", "user", "assistant"),
  content: TextOrParts,
});
const Typed = Schema.Struct({ type: maybe(Schema.String) });
const Output = Schema.Struct({ output: TextOrParts });
const ITEMS = shapes({
  reasoning: Schema.Struct({ summary: maybe(Schema.Array(TextPart)), encrypted_content: maybe(Schema.String) }),
  function_call: Schema.Struct({ name: Schema.String, arguments: Schema.String }),
  custom_tool_call: Schema.Struct({ name: Schema.String, input: Schema.String }),
  function_call_output: Output,
  custom_tool_call_output: Output,
});
const PARTS = shapes({ input_text: TextPart, output_text: TextPart, reasoning_text: TextPart, refusal: RefusalPart });

/** A message may leave out its type, and so may a reference, which has only an id. */
const isMessage = (item: JsonObject): boolean => (item.type ? item.type === "message" : "role" in item || !item.id);
/** From another of Codex's agents: a task, or a report. It comes in a turn of its own, as the user's words do. */
const isFromAgent = (item: JsonObject): boolean => item.type === "agent_message";
const hasText = (item: JsonObject): boolean => isMessage(item) || isFromAgent(item);
const isReasoning = (item: JsonObject): boolean => item.type === "reasoning";

/** In a framework's form, only the reasoning that came from this API has an id. */
export const isReasoningItem = (item: JsonObject): boolean => isReasoning(item) && Boolean(item.id);

function* expectations(item: JsonObject, place: string): Iterable<Expectation> {
  yield [Typed, item, place];
  const shape = isMessage(item) ? Message : ITEMS.get(stringIn(item.type));
  if (isCall(item) || isAnswer(item)) yield [Schema.String, item[idKey(item)], `${place}.${idKey(item)}`];
  if (!shape) return;
  yield [shape, item, place];
  yield* eachByType(item.content, `${place}.content`, PARTS);
  yield* eachByType(item.output, `${place}.output`, PARTS);
}

function roleOf(item: JsonObject): Role {
  if (isAnswer(item)) return "tool";
  if (isFromAgent(item)) return "user";
  // Not only messages: `additional_tools` is the developer's too.
  if (item.role === "developer") return "system";
  return isMessage(item) ? (item.role as Role) : "assistant";
}

function group(items: readonly JsonObject[]): JsonObject[][] {
  const messages: JsonObject[][] = [];
  let reply: JsonObject[] | undefined;
  for (const item of items) {
    // A hosted shell's output has the same type as a local one's, and only its call tells them apart.
    const isHosted = isAnswer(item) && reply?.some((call) => call.call_id === callIdOf(item) && !isCall(call));
    if (roleOf(item) !== "assistant" && !isHosted) {
      reply = undefined;
      messages.push([item]);
    } else if (reply) {
      reply.push(item);
    } else {
      reply = [item];
      messages.push(reply);
    }
  }
  return messages;
}

const reasoningOf = (item: JsonObject): string => textOf(item.content) || textOf(item.summary);

function mediaIn(item: JsonObject, role: Role): JsonObject[] {
  if (hasText(item)) return nonTextOf(item.content);
  if (role === "tool") return carrierOf(item)?.media?.(item) ?? [];
  return isCall(item) || isReasoning(item) ? [] : [item];
}

/** A file as a function's output takes it. Empty if it has no such form. */
function asInput(file: JsonObject): JsonObject[] {
  const { type, result, output_format: format = "png" } = file;
  if (type === "computer_screenshot") return [{ ...file, type: "input_image" }];
  if (type === "image_generation_call" && result)
    return [{ type: "input_image", image_url: `data:image/${format};base64,${result}` }];
  return type === "input_image" || type === "input_file" ? [file] : [];
}

export const mediaInReply = (reply: readonly JsonObject[]): JsonObject[] =>
  reply.flatMap((item) => mediaIn(item, "assistant"));

export function read(items: readonly JsonObject[]): Content {
  const role = roleOf(items[0] ?? {});
  const media = items.flatMap((item) => mediaIn(item, role));
  const sealed = items.filter(isReasoning).map((item) => sealedTokens(item.encrypted_content, reasoningOf(item)));
  const reader = new MediaReader();
  const readResult = (item: JsonObject) => ({
    ...readAnswer(item),
    ...reader.ofResult(item.output, mediaIn(item, role)),
  });
  return {
    role,
    text: joinLines(items.filter(hasText).map((message) => textOf(message.content))),
    reasoning: joinLines(items.filter(isReasoning).map(reasoningOf)),
    calls: items.filter(isCall).map(readCall),
    results: role === "tool" ? items.map(readResult) : [],
    mediaTokens: mediaTokens(media) + sum(sealed),
    ...reader.ofMessage(role, items[0]?.content, media),
    ...effectsField(items.flatMap(itemEffects)),
  };
}

function withSuffix(item: JsonObject, text: string): JsonObject | undefined {
  if (isMessage(item)) return { ...item, content: suffixed(item.content, text, INPUT_TEXT) };
  const changed = carrierOf(item)?.withSuffix?.(item, text);
  return changed && { ...item, ...changed };
}

function withCallIds(items: readonly JsonObject[], rename: (id: string) => string): JsonObject[] {
  const isPaired = items.some(isCall) ? isCall : isAnswer;
  return items.map((item) => (isPaired(item) ? { ...item, [idKey(item)]: rename(callIdOf(item)) } : item));
}

/**
 * An item sent with its `id` is refused without the reasoning that led to it. Messages and calls to the host's own
 * tools can do without an id; a reply that holds anything else stays whole.
 */
export function withoutReasoning(reply: readonly JsonObject[]): readonly JsonObject[] {
  const rest = reply.filter((item) => !isReasoning(item));
  const standsAlone = (item: JsonObject): boolean =>
    isMessage(item) || item.type === "function_call" || item.type === "custom_tool_call";
  if (rest.length === reply.length || !rest.every(standsAlone)) return reply;
  return rest.map(({ id: _id, ...item }) => item);
}

/** A compaction trigger must be the last item. Counted as a call with no result, it is left out once anything follows. */
export const serverCalls: ServerCalls = {
  called: (item) =>
    item.type === "program" ? (item.call_id ?? item.callId) : item.type === "compaction_trigger" && item,
  answered: (item) => item.type === "program_output" && (item.call_id ?? item.callId),
  withoutItems: (reply, isUnpaired) =>
    withoutReasoning(
      reply.flatMap((item) => {
        if (!isUnpaired(item)) return [item];
        const printed = stringIn(item.result ?? item.output);
        return printed ? [{ role: "assistant", content: printed }] : [];
      }),
    ),
};

/** No answer to a video's metadata call can say that it did not run, so an abandoned one is sent as a function's. */
function withVideoCallsClosed(turns: readonly OutgoingTurn[]): readonly OutgoingTurn[] {
  const isVideoCall = ({ type }: JsonObject): boolean => type === "video_metadata_call";
  if (!turns.some(({ items }) => items.some(isVideoCall))) return turns;
  const closed = new Set(
    itemsOf(turns).flatMap((item) => (item.type === "function_call_output" ? [item.call_id] : [])),
  );
  const isAbandoned = (item: JsonObject): boolean => isVideoCall(item) && closed.has(item.call_id);
  const asFunction = (item: JsonObject): JsonObject =>
    isAbandoned(item)
      ? { type: "function_call", call_id: callIdOf(item), name: "video_metadata", arguments: "{}" }
      : item;
  return turns.map((turn) =>
    turn.items.some(isAbandoned) ? { ...turn, items: withoutReasoning(turn.items.map(asFunction)) } : turn,
  );
}

function fields({ system, turns, tools }: Composed, { hostTools }: View): JsonObject {
  const setup = withEngineTools(system, hostTools, tools.slice(hostTools.length));
  return { input: [...setup.system, ...itemsOf(withVideoCallsClosed(turns))], ...toolsField(setup.tools) };
}

export const openaiResponses = defineFormat({
  name: "openai-responses",
  dialects,
  expectations,
  group,
  read,
  unread: (items) =>
    items.flatMap((item): Json[] => {
      if (item.type === "reasoning" || isCall(item)) return [];
      if ("role" in item) return placedMedia(item.content);
      if (stringIn(item.type).match(/^(function|custom_tool)_call_output$/)) return placedMedia(item.output);
      const { id: _id, status: _status, ...rest } = item;
      return [rest];
    }),
  join: (rounds, hidden) => rounds.flatMap((round) => withoutHidden(round, read(round).calls, hidden, isReasoningItem)),
  usage: responsesUsage,
  result: (callId, text) => ({ type: "function_call_output", call_id: callId, output: text }),
  withFilesOf(result, message) {
    const files = filesAmong(message.flatMap((item) => mediaIn(item, roleOf(message[0] ?? {}))));
    return { ...result, output: withMedia(result.output, files.flatMap(asInput), INPUT_TEXT) };
  },

  toolNames,
  toolsIn,
  withParameters: (tool, change) =>
    tool.type === "function" ? { ...tool, parameters: change(objectIn(tool.parameters ?? NO_PARAMETERS)) } : tool,
  // Strict mode, which the API may otherwise apply, would make every optional argument required.
  tool: ({ name, description, parameters }) => ({ type: "function", name, description, parameters, strict: false }),

  ...textIn(INPUT_TEXT),
  // A user's message cannot carry an agent's encrypted text.
  media: (item) => nonTextOf(item.content).filter(({ type }) => type !== "encrypted_content"),
  withSuffix,
  withResultTexts: (item, [text]) =>
    text === undefined ? item : { ...item, ...carrierOf(item)?.withText?.(item, text) },
  withCallIds,
  withoutReasoning,
  answering,
  serverCalls,
  serverWork: { partsIn: mediaInReply, read: readServerItem },
  withBreakpoint: breakpointOnPart(INPUT_TEXT),
  fields,
});
