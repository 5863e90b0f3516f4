/** The kinds of call that the Responses API leaves to the client, each with its own item for the answer. */

import type { Call, ToolResult } from "../../protocol/content.ts";
import { printExact } from "../../protocol/exact-json.ts";
import { type Json, type JsonObject, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { withFailure } from "../grammar.ts";
import { joinLines, nonTextOf, suffixed, textOf, withText } from "../parts.ts";
import { remoteName } from "../server-work.ts";
import { shellFailure, statusFailure } from "./failure.ts";
import { DEFAULT_NAMESPACE } from "./tool-items.ts";

export const INPUT_TEXT = "input_text";

/** How one kind of answer holds its text. */
interface Carrier {
  text(answer: JsonObject): string;
  media?(answer: JsonObject): JsonObject[];
  /** These two give the fields that change, and are absent if the answer takes no text. */
  withText?(answer: JsonObject, text: string): JsonObject;
  withSuffix?(answer: JsonObject, text: string): JsonObject;
}

interface CallKind {
  readonly call: string;
  readonly answer: string;
  /** The fields that pair the two, where they are not `call_id`. */
  readonly callKey?: string;
  readonly answerKey?: string;
  readonly carrier: Carrier;
  /** The other fields of an answer that says the call did not run. Absent if a function's output will do, or none can. */
  notRun?(text: string): JsonObject;
}

const inOutput: Carrier = {
  text: ({ output }) => textOf(output),
  media: ({ output }) => nonTextOf(output),
  withText: ({ output }, text) => ({ output: withText(output, text, INPUT_TEXT) }),
  withSuffix: ({ output }, text) => ({ output: suffixed(output, text, INPUT_TEXT) }),
};

const inStreams: Carrier = {
  text: (answer) => joinLines(objectsIn(answer.output).flatMap((run) => [stringIn(run.stdout), stringIn(run.stderr)])),
  withText: (answer, text) => ({
    output: objectsIn(answer.output).map((run, at) => ({ ...run, stdout: at === 0 ? text : "", stderr: "" })),
  }),
};

/** For an answer that is media, or at most a line on why there is none. */
const asMedia = (key: string): Carrier => ({
  text: (answer) => stringIn(answer[key]),
  media: (answer) => objectsIn([answer[key]].flat()),
});

/** A computer call takes no answer but a screenshot, so one that did not run gets a transparent pixel. */
const NO_SCREENSHOT = {
  type: "computer_screenshot",
  image_url:
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=",
};

const KINDS: readonly CallKind[] = [
  { call: "function_call", answer: "function_call_output", carrier: inOutput },
  { call: "custom_tool_call", answer: "custom_tool_call_output", carrier: inOutput, notRun: (output) => ({ output }) },
  { call: "local_shell_call", answer: "local_shell_call_output", answerKey: "id", carrier: inOutput },
  {
    call: "apply_patch_call",
    answer: "apply_patch_call_output",
    carrier: inOutput,
    notRun: (output) => ({ status: "failed", output }),
  },
  {
    call: "shell_call",
    answer: "shell_call_output",
    carrier: inStreams,
    notRun: (stderr) => ({ output: [{ stdout: "", stderr, outcome: { type: "exit", exit_code: 1 } }] }),
  },
  {
    call: "computer_call",
    answer: "computer_call_output",
    carrier: asMedia("output"),
    notRun: () => ({ status: "incomplete", output: NO_SCREENSHOT }),
  },
  {
    call: "tool_search_call",
    answer: "tool_search_output",
    carrier: asMedia("tools"),
    notRun: () => ({ execution: "client", status: "incomplete", tools: [] }),
  },
  {
    call: "video_read_call",
    answer: "video_read_call_output",
    carrier: asMedia("output"),
    notRun: (output) => ({ execution: "client", status: "completed", output }),
  },
  { call: "video_metadata_call", answer: "video_metadata_call_output", carrier: asMedia("output") },
  {
    call: "mcp_approval_request",
    answer: "mcp_approval_response",
    callKey: "id",
    answerKey: "approval_request_id",
    carrier: { text: (answer) => stringIn(answer.reason) },
    notRun: (reason) => ({ approve: false, reason }),
  },
];

const BY_CALL = new Map<Json | undefined, CallKind>(KINDS.map((kind) => [kind.call, kind]));
const BY_ANSWER = new Map<Json | undefined, CallKind>(KINDS.map((kind) => [kind.answer, kind]));

function ranOnServer(item: JsonObject): boolean {
  if (item.execution === "server") return true;
  if (stringIn(item.type).startsWith("tool_search_")) return !item.call_id;
  return stringIn(objectIn(item.environment).type).startsWith("container");
}

export const isCall = (item: JsonObject): boolean => BY_CALL.has(item.type) && !ranOnServer(item);

export const isAnswer = (item: JsonObject): boolean => BY_ANSWER.has(item.type) && !ranOnServer(item);

/** The field that pairs a call with its answer. */
export function idKey(item: JsonObject): string {
  const key = BY_CALL.get(item.type)?.callKey ?? BY_ANSWER.get(item.type)?.answerKey;
  // Clients name a local shell call in either field.
  return key && item.call_id === undefined ? key : "call_id";
}

export const callIdOf = (item: JsonObject): string => stringIn(item[idKey(item)]);

export const carrierOf = (answer: JsonObject): Carrier | undefined => BY_ANSWER.get(answer.type)?.carrier;

/** A tool in a namespace is another tool than its namesake outside. */
export const qualifiedName = ({ namespace, name }: JsonObject): string =>
  [namespace === DEFAULT_NAMESPACE ? "" : namespace, name]
    .map(stringIn)
    .filter((part) => part !== "")
    .join(".");

/** A call to a built-in tool is named after that tool. An approval is never taken for the call that it concerns. */
export function readCall(raw: JsonObject): Call {
  const input = raw.arguments ?? raw.input ?? raw.action ?? raw.actions ?? raw.operation ?? {};
  const type = stringIn(raw.type);
  return {
    id: callIdOf(raw),
    name: type === "function_call" || type === "custom_tool_call" ? qualifiedName(raw) : type.replace(/_call$/, ""),
    ...(type === "mcp_approval_request" && { about: remoteName(raw.server_label, stringIn(raw.name)) }),
    arguments: typeof input === "string" ? input : printExact(input),
    raw,
  };
}

export const readAnswer = (answer: JsonObject): ToolResult =>
  withFailure(
    {
      callId: callIdOf(answer),
      text: carrierOf(answer)?.text(answer) ?? "",
      failed: answer.status === "failed" || answer.approve === false,
    },
    shellFailure(answer) ?? statusFailure(answer),
  );

/** The engine closes any abandoned call with a function's output. Other kinds of call need their own kind of answer. */
export function answering(answer: JsonObject, calls: readonly Call[]): JsonObject {
  if (answer.type !== "function_call_output") return answer;
  const kind = BY_CALL.get(calls.find((call) => call.id === answer.call_id)?.raw.type);
  if (!kind?.notRun) return answer;
  return { type: kind.answer, [kind.answerKey ?? "call_id"]: callIdOf(answer), ...kind.notRun(textOf(answer.output)) };
}
