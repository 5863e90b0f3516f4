/** A tool's output in the AI SDK. OpenAI's own tools give JSON of a set shape, which must keep that shape to be sent. */
import { type Json, type JsonObject, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { nonTextOf, suffixed, withText } from "../parts.ts";

const TEXT = "text";
const CUT = "…";
/** A provider's package says as much only while there is no reason at all. */
const DENIED = "This call was denied, and did not run.";

const isJson = ({ type }: JsonObject): boolean => type === "json" || type === "error-json";

/** The computer tool's screenshot as a file. */
function screenshotIn({ type, value }: JsonObject): JsonObject | undefined {
  const { type: kind, imageUrl, fileId = null } = objectIn(objectIn(value).output);
  if (type !== "json" || kind !== "computer_screenshot") return undefined;
  const data: JsonObject = imageUrl
    ? { type: "url", url: imageUrl }
    : { type: "reference", reference: { openai: fileId } };
  return { type: "file", mediaType: "image/png", data };
}

/** An output as a content field. */
export function contentOf(output: JsonObject): Json | undefined {
  if (!isJson(output)) return output.value ?? output.reason;
  const screenshot = screenshotIn(output);
  return screenshot ? [screenshot] : JSON.stringify(output.value ?? null);
}

export function filesOf(output: JsonObject): JsonObject[] {
  const screenshot = screenshotIn(output);
  return screenshot ? [screenshot] : isJson(output) ? [] : nonTextOf(output.value);
}

/** A shell's output with this text in the first command's place. Each command keeps its own outcome. */
const shellOutput = (commands: readonly JsonObject[], text: string): JsonObject[] =>
  commands.map(({ stdout, stderr, outcome = null }, at) => ({
    stdout: at === 0 ? text : stdout ? CUT : "",
    stderr: stderr ? CUT : "",
    outcome,
  }));

/**
 * If the result's JSON has a set shape: a function that gives that JSON with a text in place of its own. The text
 * stands for any other fields too, since a user's tool of the same name may have large ones.
 */
function shapeOf(result: JsonObject): ((text: string) => JsonObject) | undefined {
  const output = objectIn(result.output);
  if (output.type !== "json") return undefined;
  const value = objectIn(output.value);
  if (screenshotIn(output)) return () => value;
  const { status, maxOutputLength } = value;
  if (/^(?:apply_?patch|local_?shell)$/i.test(stringIn(result.toolName)))
    return (text) => ({ ...(status && { status }), output: text });
  const commands = objectsIn(value.output);
  if (commands.length === 0 || !commands.every((one) => one.outcome && "stdout" in one)) return undefined;
  return (text) => ({ ...(maxOutputLength && { maxOutputLength }), output: shellOutput(commands, text) });
}

export const isToolSearch = ({ toolName }: JsonObject): boolean => /tool_?search/i.test(stringIn(toolName));

/** What a search for tools found has a set shape too, but no place for a preview. */
const loadsTools = (result: JsonObject): boolean =>
  isToolSearch(result) && "tools" in objectIn(objectIn(result.output).value);

function edited(result: JsonObject, edit: (content: Json | undefined) => Json): JsonObject {
  const output = objectIn(result.output);
  if (output.type === "execution-denied")
    return { ...result, output: { ...output, reason: edit(output.reason || DENIED) } };
  const type = stringIn(output.type).replace(/json$/, TEXT);
  return { ...result, output: { ...output, type, value: edit(contentOf(output)) } };
}

/** Undefined if the result has no place for it. */
export const withOutputSuffix = (result: JsonObject, text: string): JsonObject | undefined =>
  shapeOf(result) || loadsTools(result) ? undefined : edited(result, (content) => suffixed(content, text, TEXT));

export function withOutputText(result: JsonObject, text: string): JsonObject {
  const value = shapeOf(result)?.(text);
  if (value) return { ...result, output: { ...objectIn(result.output), value } };
  return edited(result, (content) => withText(content, text, TEXT));
}
