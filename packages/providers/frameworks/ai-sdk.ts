import * as Schema from "effect/Schema";
import { sum } from "../../core/tokens.ts";
import { type Call, COMPACTION, type Content, type Role, type ToolResult } from "../../protocol/content.ts";
import { type Json, type JsonObject, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { defineFormat } from "../define-format.ts";
import { effectsField, itemsOf, namesOf, oneItemEach, textIn, toolsField, withFailure } from "../grammar.ts";
import { fileTokens, IMAGE_TOKENS, mediaTokens, sealedTokens } from "../media.ts";
import { MediaReader } from "../media-reader.ts";
import { shellFailure, statusFailure } from "../openai-responses/failure.ts";
import { isText, joinLines, nonTextOf, partsOf, suffixed, textOf, withMedia } from "../parts.ts";
import { asParts, filesByResult } from "../result-files.ts";
import { joinParts, withoutHidden } from "../rounds.ts";
import { AnyObject, type Expectation, eachByType, roleIn, shapes, TextOrParts, TextPart } from "../shape.ts";
import { optionsIn, withBreakpoint, withMovedMarkers, withoutOptions } from "./ai-sdk-options.ts";
import { contentOf, filesOf, isToolSearch, withOutputSuffix, withOutputText } from "./ai-sdk-outputs.ts";
import { aiSdkCitations } from "./citations.ts";
import { dialects } from "./dialects.ts";
import { readAiSdkPart } from "./server-work.ts";
import { aiSdkUsage } from "./usage.ts";

const TEXT = "text";
/** The options that hold sealed reasoning, and the one that names an item which OpenAI keeps. */
const SEALS = ["signature", "redactedData", "reasoningEncryptedContent"];
const ITEM_ID = ["itemId"];

const Message = Schema.Struct({ role: roleIn("system", "user", "assistant", "tool"), content: TextOrParts });
const PARTS = shapes({
  text: TextPart,
  reasoning: TextPart,
  "tool-call": Schema.Struct({ toolCallId: Schema.String, toolName: Schema.String }),
  "tool-result": Schema.Struct({ toolCallId: Schema.String, output: AnyObject }),
});

function* expectations(message: JsonObject, place: string): Iterable<Expectation> {
  yield [Message, message, place];
  yield* eachByType(message.content, `${place}.content`, PARTS);
}

const isReasoning = (part: JsonObject): boolean => part.type === "reasoning";
/** Reasoning that came from the Responses API. */
export const isReasoningItem = (part: JsonObject): boolean => isReasoning(part) && optionsIn(part, ITEM_ID).length > 0;

/** Whether OpenAI's package would leave part of a message out under `store: false`, having only an id to send for it. */
export const reliesOnServer = ({ content }: JsonObject): boolean =>
  objectsIn(content).some(
    (part) => part.providerExecuted === true || (isReasoningItem(part) && optionsIn(part, SEALS).length === 0),
  );

const isCall = (part: JsonObject): boolean => part.type === "tool-call" && !part.providerExecuted;

/** A reply holds the results of the tools that the provider ran. The denial of such a tool answers no open call either. */
const isResult = (message: JsonObject, part: JsonObject): boolean =>
  message.role === "tool" &&
  part.type === "tool-result" &&
  optionsIn(objectIn(part.output), ["approvalId"]).length === 0;

/** The parts that are not text, reasoning, a call or a result's text. */
const mediaIn = (message: JsonObject): JsonObject[] =>
  nonTextOf(message.content).flatMap((part) => {
    if (!isResult(message, part)) return isCall(part) || isReasoning(part) ? [] : [part];
    return filesOf(objectIn(part.output));
  });

function partTokens(part: JsonObject): number {
  if (stringIn(part.type).startsWith("image")) return IMAGE_TOKENS;
  const holdsItsText = objectIn(part.data).type === TEXT;
  return typeof part.mediaType === "string" && !holdsItsText ? fileTokens(part.mediaType) : mediaTokens([{ part }]);
}

const readCall = (raw: JsonObject): Call => ({
  id: stringIn(raw.toolCallId),
  name: stringIn(raw.toolName),
  arguments: JSON.stringify(raw.input ?? {}),
  raw,
});

function readResult(part: JsonObject, reader: MediaReader): ToolResult {
  const output = objectIn(part.output);
  const failed = /^(error|execution-denied)/.test(stringIn(output.type));
  const running = !failed && optionsIn(part, ["status"]).includes("running");
  const value = objectIn(output.value);
  // OpenAI's shell and patch tools report in plain JSON. Any other tool's `status` may be that of what it looked up.
  const failure =
    shellFailure(value) ?? (/apply_?patch/i.test(stringIn(part.toolName)) ? statusFailure(value) : undefined);
  const result = {
    callId: stringIn(part.toolCallId),
    name: stringIn(part.toolName),
    text: textOf(contentOf(output)),
    failed,
    ...(running && { running }),
    ...reader.ofResult(contentOf(output)),
  };
  return withFailure(result, failure);
}

/** What a message or a part changes for later requests, as Anthropic's and OpenAI's packages write it. */
function effectsOf(node: JsonObject): string[] {
  if (node.kind === "openai.compaction" || optionsIn(node, ["type"]).includes("compaction")) return [COMPACTION];
  const { value } = objectIn(node.output);
  const found = [...objectsIn(value), objectIn(value)].flatMap((entry) => [
    ...(optionsIn(entry, ["type"]).includes("tool-reference") ? optionsIn(entry, ["toolName"]) : []),
    ...(entry.type === "tool_reference" ? [entry.toolName] : []),
    ...(isToolSearch(node) ? objectsIn(entry.tools) : []),
  ]);
  return [
    ...[...found, ...optionsIn(node, ["toolChanges"])].map((tool) => `load ${JSON.stringify(tool)}`),
    ...(optionsIn(node, ["effort"]).length > 0 ? ["set effort"] : []),
  ];
}

function read([message = {}]: readonly JsonObject[]): Content {
  const parts = objectsIn(message.content);
  const reasoning = parts.filter(isReasoning);
  const reader = new MediaReader();
  const results = parts.filter((part) => isResult(message, part)).map((part) => readResult(part, reader));
  const sealed = reasoning.map((part) => sealedTokens(optionsIn(part, SEALS)[0], stringIn(part.text)));
  // A tool message without results holds the user's approvals.
  const role = message.role === "tool" && results.length === 0 ? "user" : (message.role as Role);
  return {
    role,
    text: textOf(message.content),
    reasoning: joinLines(reasoning.map((part) => stringIn(part.text))),
    calls: parts.filter(isCall).map(readCall),
    results,
    mediaTokens: sum(mediaIn(message).map(partTokens)) + sum(sealed),
    ...reader.ofMessage(role, message.content, mediaIn(message)),
    ...effectsField([message, ...parts].flatMap(effectsOf)),
    ...(optionsIn(message, ["clearAt"]).length > 0 && { transient: true }),
  };
}

function withSuffix(message: JsonObject, text: string): JsonObject | undefined {
  if (message.role !== "tool") return { ...message, content: suffixed(message.content, text, TEXT) };
  const parts = objectsIn(message.content);
  const last = parts.findLastIndex((part) => isResult(message, part));
  const extended = parts[last] && withOutputSuffix(parts[last], text);
  return extended && { ...message, content: parts.with(last, extended) };
}

function withResultTexts(message: JsonObject, texts: readonly (string | undefined)[]): JsonObject {
  let next = 0;
  const content = objectsIn(message.content).map((part) => {
    const text = isResult(message, part) ? texts[next++] : undefined;
    return text === undefined ? part : withOutputText(part, text);
  });
  return { ...message, content };
}

/**
 * Plain reasoning stays, since some providers demand it back. An item that is sent by its id is refused without the
 * reasoning that led to it: text and the host's calls can do without one, and a reply with any other stays whole.
 */
function withoutReasoning(message: JsonObject): JsonObject[] {
  const parts = objectsIn(message.content);
  const rest = parts.filter((part) => !isReasoning(part) || optionsIn(part, [...SEALS, ...ITEM_ID]).length === 0);
  const standsAlone = (part: JsonObject): boolean => isText(part) || isCall(part) || !optionsIn(part, ITEM_ID)[0];
  if (rest.length === parts.length || !rest.every(standsAlone)) return [message];
  return rest.length === 0 ? [] : [{ ...message, content: rest.map((part) => withoutOptions(part, ITEM_ID)) }];
}

/** The engine's answers know only the call's id. */
function answering(message: JsonObject, calls: readonly Call[]): JsonObject {
  const nameOf = ({ toolCallId }: JsonObject): string => calls.find(({ id }) => id === toolCallId)?.name ?? "";
  const named = (part: JsonObject): JsonObject =>
    isResult(message, part) ? { toolName: nameOf(part), ...part } : part;
  return { ...message, content: objectsIn(message.content).map(named) };
}

/** Other providers' calls may stand without a result, as while one awaits approval. Anthropic's are known by their ids. */
const anthropicId = ({ toolCallId }: JsonObject): Json | undefined =>
  /^(srv|mcp)toolu_/.test(stringIn(toolCallId)) && toolCallId;

/** Only a system message may hold a bare string. */
const inParts = (message: JsonObject): JsonObject =>
  message.role === "system" ? message : { ...message, content: partsOf(message.content, TEXT) };

/** The prompt that the AI SDK gives a language model, in versions 3 and 4 of that interface. */
export const aiSdk = defineFormat({
  name: "ai-sdk",
  dialects,
  expectations,
  group: oneItemEach,
  read,
  // A reply is known by its text and calls, since the SDK reshapes its other parts.
  unread: ([message = {}]) =>
    message.role === "assistant" ? [] : mediaIn(message).map(({ providerOptions: _, ...media }) => media),
  join(replies, hidden) {
    const shown = replies.map((reply) =>
      withoutHidden(objectsIn(reply[0]?.content), read(reply).calls, hidden, isReasoningItem),
    );
    return [{ role: "assistant", content: joinParts(shown) }];
  },
  usage: aiSdkUsage,
  citations: aiSdkCitations,
  result: (toolCallId, value, failed) => ({
    role: "tool",
    content: [{ type: "tool-result", toolCallId, output: { type: failed ? "error-text" : TEXT, value } }],
  }),
  withFilesOf: (result, [message = {}], label) => ({
    ...result,
    content: objectsIn(result.content).map((part) => {
      // A reply's files have forms that a result does not take.
      const results = objectsIn(message.content).filter((one) => message.role === "tool" && isResult(message, one));
      const files = asParts(
        filesByResult(
          results.map(({ output }) => filesOf(objectIn(output))),
          label,
        ),
      );
      const value = withMedia(objectIn(part.output).value, files, TEXT);
      return { ...part, output: { type: "content", value } };
    }),
  }),

  toolNames: namesOf,
  withParameters: (tool, change) =>
    tool.type === "function" ? { ...tool, inputSchema: change(objectIn(tool.inputSchema)) } : tool,
  tool: ({ name, description, parameters }) => ({
    type: "function",
    name,
    description,
    inputSchema: parameters,
    strict: false,
  }),

  ...textIn(TEXT),
  media: (message) => (message.role === "user" ? nonTextOf(message.content) : []),
  withSuffix,
  withResultTexts,
  isResult,
  withoutReasoning: (reply) => reply.flatMap(withoutReasoning),
  answering,
  spacerAfterSystem: true,
  withBreakpoint,
  serverCalls: {
    called: (part) => part.type === "tool-call" && anthropicId(part),
    answered: (part) => part.type === "tool-result" && anthropicId(part),
  },
  serverWork: { partsIn: (reply) => reply.flatMap(mediaIn), read: readAiSdkPart },
  joinResults: (messages) =>
    Object.assign({}, ...messages, { content: messages.flatMap(({ content }) => objectsIn(content)) }),
  fields: ({ system, turns, tools }, { engaged }) => ({
    prompt: [...system, ...itemsOf(engaged ? withMovedMarkers(turns) : turns)].map(inParts),
    ...toolsField(tools),
  }),
});
