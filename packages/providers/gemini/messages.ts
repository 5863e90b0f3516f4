import * as Schema from "effect/Schema";
import { sum } from "../../core/tokens.ts";
import type { Content, Role } from "../../protocol/content.ts";
import { type JsonObject, objectIn, stringIn } from "../../protocol/json.ts";
import { defineFormat } from "../define-format.ts";
import type { FileLabel, Format, Items } from "../format.ts";
import { type Composed, itemsOf, type OutgoingTurn, toolsField } from "../grammar.ts";
import { filesAmong, fileTokens, mediaTokens, sealedTokens } from "../media.ts";
import { MediaReader } from "../media-reader.ts";
import { BLANK_LINE, joinLines } from "../parts.ts";
import { filesByResult } from "../result-files.ts";
import { Prose, withoutHidden } from "../rounds.ts";
import { AnyObject, type Expectation, maybe, roleIn } from "../shape.ts";
import { dialects } from "./dialects.ts";
import { field, keyIn, withoutFields } from "./fields.ts";
import {
  isCall,
  isResult,
  isText,
  isThought,
  partsIn,
  readCall,
  readResult,
  resultIn,
  signatureOf,
  UNSIGNED,
  withFirstCallSigned,
  withResultText,
} from "./parts.ts";
import { readServerPart } from "./server-work.ts";
import { toolRules, withDeclarationsTogether } from "./tools.ts";
import { geminiUsage } from "./usage.ts";

const Message = Schema.Struct({
  role: maybe(roleIn("system", "user", "model", "function")),
  parts: Schema.Union([Schema.Array(AnyObject), AnyObject]),
});
const FromModel = Schema.Struct({ role: Schema.Literal("model") });
const NotFromModel = Schema.Struct({ role: maybe(roleIn("user", "function")) });
const named = { id: maybe(Schema.String), name: Schema.String };
const FunctionCall = Schema.Struct({ ...named, args: maybe(AnyObject) });
const FunctionResponse = Schema.Struct({ ...named, response: maybe(AnyObject) });

function* expectations(message: JsonObject, place: string): Iterable<Expectation> {
  yield [Message, message, place];
  for (const [at, part] of partsIn(message).entries()) {
    const partPlace = `${place}.parts[${at}]`;
    yield [maybe(Schema.String), part.text, `${partPlace}.text`];
    for (const [name, shape, sender] of [
      ["functionCall", FunctionCall, FromModel],
      ["functionResponse", FunctionResponse, NotFromModel],
    ] as const) {
      if (!field(part, name)) continue;
      yield [shape, field(part, name), `${partPlace}.${keyIn(part, name)}`];
      yield [sender, message, `${partPlace} (${name})`];
    }
  }
}

/** Google's clients keep each chunk of a streamed reply as an item of its own. */
function group(items: Items): JsonObject[][] {
  const messages: JsonObject[][] = [];
  for (const item of items) {
    const last = messages.at(-1);
    if (item.role === "model" && last?.[0]?.role === "model") last.push(item);
    else messages.push([item]);
  }
  return messages;
}

/** Files, and the work of Google's own tools. A response may hold files too. */
const mediaIn = (parts: Items): JsonObject[] =>
  parts.flatMap((part) => {
    if (isResult(part)) return partsIn(resultIn(part));
    const rest = withoutFields(part, "thoughtSignature");
    return isText(part) || isThought(part) || isCall(part) || Object.keys(rest).length === 0 ? [] : [rest];
  });

/** Only some models take files within a response, so each goes where the host put it: there, or beside the response. */
function withFilesOf(result: JsonObject, message: Items, label?: FileLabel): JsonObject {
  const parts = message.flatMap(partsIn);
  const found = filesByResult(
    parts.filter(isResult).map((part) => mediaIn([part])),
    label,
  );
  const within = found.flatMap(({ files }) => files);
  const responses = partsIn(result).map((part) => {
    // No text can stand among a response's files, so their labels end its own.
    const labelled = withResultText(part, joinLines([readResult(part).text, ...found.map(({ label = "" }) => label)]));
    return within.length > 0 ? { functionResponse: { ...resultIn(labelled), parts: within } } : part;
  });
  return { ...result, parts: [...responses, ...filesAmong(mediaIn(parts.filter((part) => !isResult(part))))] };
}

function partTokens(part: JsonObject): number {
  const file = field(part, "inlineData") ?? field(part, "fileData");
  return file ? fileTokens(stringIn(field(file, "mimeType"))) : mediaTokens([part]);
}

function roleOf(message: Items): Role {
  const { role } = objectIn(message[0]);
  if (role === "model" || role === "system") return role === "model" ? "assistant" : role;
  return partsIn(message[0]).some(isResult) ? "tool" : "user";
}

function read(message: Items): Content {
  const role = roleOf(message);
  const parts = message.flatMap(partsIn);
  const textsOf = (isWanted: typeof isText): string[] => parts.filter(isWanted).map(({ text }) => stringIn(text));
  const reasoning = textsOf(isThought).join("");
  const signatures = parts.map(signatureOf).filter((signature) => signature !== UNSIGNED);
  const ofEach = parts.map((part) => mediaIn([part]));
  const media = ofEach.flat();
  const shown = parts.flatMap((part, at) => (isText(part) ? part : (ofEach[at] ?? [])));
  const reader = new MediaReader();
  const withMedia = (part: JsonObject) => ({ ...readResult(part), ...reader.ofResult([], partsIn(resultIn(part))) });
  return {
    role,
    // A stream splits a reply's text anywhere, and clients join the pieces or not.
    text: role === "assistant" ? textsOf(isText).join("") : joinLines(textsOf(isText)),
    reasoning,
    calls: parts.filter(isCall).map(readCall),
    results: parts.filter(isResult).map(withMedia),
    mediaTokens: sum(media.map(partTokens)) + sealedTokens(signatures.join(""), reasoning),
    ...reader.ofMessage(role, shown, media),
  };
}

/** A hidden call may have held its reply's signature, which then passes to the first call that is shown. */
const join: Format["join"] = (replies, hidden) => {
  const prose = new Prose();
  const parts = replies.flatMap((reply) => {
    const all = reply.flatMap(partsIn);
    const shown = withFirstCallSigned(
      withoutHidden(all, read(reply).calls, hidden),
      signatureOf(all.find(isCall) ?? {}),
    );
    prose.startRound();
    return shown.map((part) => (isText(part) ? { ...part, text: prose.next(stringIn(part.text)) } : part));
  });
  return [{ role: "model", parts }];
};

/** Text goes inside the last response, since a turn of responses may hold nothing else. */
function withSuffix(message: JsonObject, text: string): JsonObject {
  const parts = partsIn(message);
  const last = parts.findLastIndex(isResult);
  const result = parts[last];
  if (!result || parts.slice(last).some(isText)) return { ...message, parts: [...parts, { text: BLANK_LINE + text }] };
  return { ...message, parts: parts.with(last, withResultText(result, readResult(result).text + BLANK_LINE + text)) };
}

function withResultTexts(message: JsonObject, texts: readonly (string | undefined)[]): JsonObject {
  let next = 0;
  const parts = partsIn(message).map((part) => {
    const text = isResult(part) ? texts[next++] : undefined;
    return text === undefined ? part : withResultText(part, text);
  });
  return { ...message, parts };
}

function withoutReasoning(message: JsonObject): JsonObject[] {
  const unsigned = partsIn(message).map((part) => withoutFields(part, "thoughtSignature"));
  const parts = unsigned.filter((part) => !isThought(part) && part.text !== "" && Object.keys(part).length > 0);
  return parts.length > 0 ? [{ ...message, parts }] : [];
}

/** A fold can bring an old, unsigned step into the turn whose signatures Gemini checks. */
function signed(reply: Items): Items {
  const first = reply.findIndex((item) => partsIn(item).some(isCall));
  return reply.map((item, at) =>
    at === first ? { ...item, parts: withFirstCallSigned(partsIn(item), UNSIGNED) } : item,
  );
}

/** The engine answers its own calls first. Where calls have no ids, only their order pairs them with responses. */
function inOrderOfCalls(message: JsonObject, reply: Items): JsonObject {
  const waiting = partsIn(message);
  const ordered = read(reply).calls.flatMap(({ id }) => {
    const at = waiting.findIndex((part) => isResult(part) && readResult(part).callId === id);
    return at < 0 ? [] : waiting.splice(at, 1);
  });
  return { ...message, parts: [...ordered, ...waiting] };
}

function mended(turn: OutgoingTurn, previous: OutgoingTurn | undefined): Items {
  if (turn.role === "assistant") return signed(turn.items);
  return turn.role === "tool" ? turn.items.map((item) => inOrderOfCalls(item, previous?.items ?? [])) : turn.items;
}

function fields({ system, turns, tools }: Composed, isEngaged: boolean): JsonObject {
  const items = isEngaged ? turns.flatMap((turn, at) => mended(turn, turns[at - 1])) : itemsOf(turns);
  return {
    ...(system.length > 0 && { systemInstruction: { parts: system.flatMap(partsIn) } }),
    // The history has no system role.
    contents: items.map((item) => (item.role === "system" ? { ...item, role: "user" } : item)),
    ...toolsField(isEngaged ? withDeclarationsTogether(tools) : tools),
  };
}

/** The system prompt is stored as a message `{ role: "system", parts }`, and sent as `systemInstruction`. */
export const gemini = defineFormat({
  name: "gemini",
  dialects,
  expectations,
  group,
  read,
  unread: (message) => mediaIn(message.flatMap(partsIn)),
  join,
  usage: geminiUsage,
  result: (id, text, failed, name) => ({
    role: "user",
    parts: [
      { functionResponse: { ...(id !== name && { id }), name, response: { [failed ? "error" : "output"]: text } } },
    ],
  }),
  withFilesOf,
  ...toolRules,

  say: (role, text, media = []) => ({
    role: role === "assistant" ? "model" : role,
    parts: [...(text === "" ? [] : [{ text }]), ...media],
  }),
  withPrefix: (message, text) => ({ ...message, parts: [{ text: text + BLANK_LINE }, ...partsIn(message)] }),
  withText: (message, text) => ({ ...message, parts: [{ text }, ...partsIn(message).filter((part) => !isText(part))] }),
  media: (message) => mediaIn(partsIn(message).filter((part) => !isResult(part))),
  withSuffix,
  withResultTexts,
  withoutReasoning: (reply) => reply.flatMap(withoutReasoning),
  serverWork: { partsIn: (reply) => mediaIn(reply.flatMap(partsIn)), read: readServerPart },
  joinResults: (messages) => ({ role: "user", parts: messages.flatMap(partsIn) }),
  fields: (composed, view) => fields(composed, view.engaged),
});
