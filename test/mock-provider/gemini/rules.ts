import { refuse } from "../refusal.ts";
import { unseal } from "../seal.ts";
import type { Rules } from "../types.ts";
import { type Content, callsOf, declarationsOf, type GeminiBody, responsesOf, turnsOf } from "./body.ts";

const BODY_FIELDS =
  /^(model|stream|contents|systemInstruction|tools|toolConfig|generationConfig|safetySettings|cachedContent|labels)$/;
const PART_DATA = [
  "text",
  "functionCall",
  "functionResponse",
  "inlineData",
  "fileData",
  "executableCode",
  "codeExecutionResult",
];
const SKIP_CHECK = "skip_thought_signature_validator";

function checkFields(names: string[], isKnown: (name: string) => boolean, place: string): void {
  const unknown = names.find((name) => !isKnown(name));
  if (unknown)
    refuse("unknown_field", `Invalid JSON payload received. Unknown name "${unknown}"${place}: Cannot find field.`);
}

export function checkStructure(body: GeminiBody, rules: Rules): void {
  checkFields(Object.keys(body), (name) => BODY_FIELDS.test(name), "");
  if (!body.contents?.length) refuse("no_contents", "contents is not specified");
  body.contents.forEach(checkContent);
  checkTools(body);
  const turns = turnsOf(body);
  for (const at of turns.keys()) checkPairing(turns, at);
  if (turns.at(-1)?.role === "model")
    refuse(
      "ends_on_assistant",
      "Please ensure that single turn requests end with a user role or the role field is empty.",
    );
  checkSignatures(body.model, turns, rules);
}

function checkContent(content: Content, at: number): void {
  const place = ` at 'contents[${at}]'`;
  checkFields(Object.keys(content), (name) => name === "role" || name === "parts", place);
  if (![undefined, "user", "model"].includes(content.role)) refuse("role", "Please use a valid role: user, model.");
  if (content.parts.length === 0) refuse("empty_content", `contents[${at}].parts: contents.parts must not be empty.`);
  for (const part of content.parts) {
    checkFields(Object.keys(part), (name) => [...PART_DATA, "thought", "thoughtSignature"].includes(name), place);
    if (PART_DATA.filter((name) => name in part).length !== 1)
      refuse("part_data", `contents[${at}].parts.data: required oneof field 'data' must have one initialized field`);
    if (part.functionResponse && !part.functionResponse.name)
      refuse("response_name", `contents[${at}].parts.function_response.name: Name cannot be empty.`);
  }
}

function checkTools(body: GeminiBody): void {
  const declared = declarationsOf(body);
  // Stricter than Google documents: Vertex has this refusal for mixed kinds of tool, and one entry is safe everywhere.
  if ((body.tools ?? []).filter((tool) => tool.functionDeclarations).length > 1)
    refuse("several_tools", "Multiple tools are supported only when they are all search tools.");
  declared.forEach(({ name, parameters, parametersJsonSchema }, at) => {
    if (!/^[a-zA-Z_][\w.:-]{0,127}$/.test(name)) refuse("tool_name", "Invalid function name.");
    if (declared.findIndex((other) => other.name === name) < at)
      refuse("duplicate_tool", `Duplicate function declaration found: ${name}`);
    if (parameters && parametersJsonSchema)
      refuse("two_schemas", "parameters_json_schema must not be set when parameters is set.");
    if (JSON.stringify(parameters ?? {}).includes('"additionalProperties"'))
      checkFields(["additionalProperties"], () => false, " at 'tools'");
  });
}

function checkPairing(turns: Content[], at: number): void {
  const [calls, responses] = [callsOf(turns[at - 1]), responsesOf(turns[at])];
  if (at === 0 && callsOf(turns[at]).length > 0)
    refuse(
      "call_position",
      "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
    );
  if (responses.length > 0 && calls.length === 0)
    refuse("orphan_result", "Please ensure that function response turn comes immediately after a function call turn.");
  if (calls.length !== responses.length)
    refuse(
      "response_count",
      "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
    );
  if (responses.length > 0 && turns[at]?.parts.some((part) => part.text !== undefined))
    refuse("text_with_responses", "Mixing function responses with other parts is not supported.");
  responses.forEach(({ id, name }, nth) => {
    const call = calls.find((one) => id && one.id === id) ?? calls[nth];
    if (call?.name !== name)
      refuse("response_order", `The function response ${name} does not match its function call.`);
  });
}

/** From Gemini 3, the first call of each step since the user last spoke must have its signature. */
function checkSignatures(model: string, turns: Content[], { foreignSignatures }: Rules): void {
  for (const { thoughtSignature: signature } of turns.flatMap(({ parts }) => parts)) {
    if (signature && signature !== SKIP_CHECK && !foreignSignatures && !unseal(signature))
      refuse("bad_signature", "Corrupted thought signature.");
  }
  if (/gemini-[12]/.test(model)) return;
  const start = turns.findLastIndex((turn) => turn.role === "user" && responsesOf(turn).length === 0);
  for (const { parts } of turns.slice(start + 1)) {
    const first = parts.find((part) => part.functionCall);
    if (first && !first.thoughtSignature)
      refuse("missing_signature", "Function call is missing a thought_signature in functionCall parts.");
  }
}
