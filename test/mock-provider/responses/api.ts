import { piecesOf } from "../content.ts";
import { randomId } from "../hashing.ts";
import { openAiErrorBody, Refusal } from "../refusal.ts";
import { seal } from "../seal.ts";
import type { Api, Call, Json, Output, Prompt, StreamEvent } from "../types.ts";
import { itemId, itemsOf, type ResponsesBody, toolsOf } from "./items.ts";
import { readResponses } from "./request.ts";

type ItemEvent = [type: string, fields: Json];

/** An output item: how it is announced, the events that fill it, and how it ends. */
interface Draft {
  kind: string;
  added: Json;
  steps: ItemEvent[];
  done: Json;
}

export const responses: Api<ResponsesBody> = {
  read: readResponses,
  errorBody: openAiErrorBody,
  streamError: (message, eventsSent) =>
    toEvent(
      [
        "failed",
        { response: { object: "response", status: "failed", output: [], error: { code: "server_error", message } } },
      ],
      eventsSent,
    ),
  overflow: () =>
    new Refusal(
      "overflow",
      "Your input exceeds the context window of this model. Please adjust your input and try again.",
      400,
      { code: "context_length_exceeded", param: "input" },
    ),

  render(body, prompt, output, { input, cached, written }) {
    const stem = randomId();
    const items = draftsOf(body, prompt, output).map(({ kind, added, steps, done }, output_index, all) => {
      const id = itemId(kind, stem, output_index, output.reasoning !== "");
      const status = output.cutShort && output_index === all.length - 1 ? "incomplete" : "completed";
      const item = { id, ...added, ...done, ...("status" in added && { status }) };
      const events: ItemEvent[] = [
        ["output_item.added", { output_index, item: { id, ...added } }],
        ...steps.map(([type, fields]): ItemEvent => [type, { item_id: id, output_index, ...fields }]),
        ["output_item.done", { output_index, item }],
      ];
      return { item, events };
    });
    const started = {
      id: `resp_${stem}`,
      object: "response",
      created_at: Math.floor(Date.now() / 1000),
      model: body.model,
      status: "in_progress",
      error: null,
      incomplete_details: null,
      output: [],
      usage: null,
    };
    const json = {
      ...started,
      status: output.cutShort ? "incomplete" : "completed",
      incomplete_details: output.cutShort ? { reason: "max_output_tokens" } : null,
      ...(output.failed && { status: "failed", error: { code: "server_error", message: "The model failed." } }),
      output: items.map(({ item }) => item),
      ...(prompt.voided.length > 0 && { input_transformations: prompt.voided }),
      usage: {
        input_tokens: input,
        input_tokens_details: { cached_tokens: cached, ...(written > 0 && { cache_write_tokens: written }) },
        output_tokens: output.tokens,
        output_tokens_details: { reasoning_tokens: output.reasoningTokens },
        total_tokens: input + output.tokens,
      },
    };
    const steps: ItemEvent[] = [
      ["created", { response: started }],
      ["in_progress", { response: started }],
      ...items.flatMap(({ events }) => events),
      [json.status, { response: json }],
    ];
    return { json, events: steps.map(toEvent) };
  },
};

function toEvent([type, fields]: ItemEvent, sequence_number: number): StreamEvent {
  const name = `response.${type}`;
  return { name, data: { type: name, sequence_number, ...fields }, delta: type.endsWith(".delta") };
}

function draftsOf(body: ResponsesBody, { binding }: Prompt, { reasoning, text, calls }: Output): Draft[] {
  if (itemsOf(body).at(-1)?.type === "compaction_trigger") {
    const added = { type: "compaction", encrypted_content: seal({ ...binding, content: text }) };
    return [{ kind: "cmp", added, steps: [], done: {} }];
  }
  const tools = toolsOf(body).flatMap((tool) => tool.tools ?? tool);
  const isCustom = (call: Call): boolean => tools.some(({ type, name }) => type === "custom" && name === call.name);
  return [
    ...(reasoning ? [reasoningDraft(reasoning, seal({ ...binding, content: reasoning }))] : []),
    ...(text ? [messageDraft(text)] : []),
    ...calls.map((call) => callDraft(call, isCustom(call))),
  ];
}

const streamed = (type: string, field: string, text: string, fields: Json): ItemEvent[] => [
  ...piecesOf(text).map((delta): ItemEvent => [`${type}.delta`, { ...fields, delta }]),
  [`${type}.done`, { ...fields, [field]: text }],
];

function reasoningDraft(text: string, encrypted: string): Draft {
  const part = { type: "summary_text", text };
  return {
    kind: "rs",
    // As with the real API, only the finished item holds the whole encrypted content.
    added: { type: "reasoning", summary: [], encrypted_content: encrypted.slice(0, 24) },
    steps: [
      ["reasoning_summary_part.added", { summary_index: 0, part: { ...part, text: "" } }],
      ...streamed("reasoning_summary_text", "text", text, { summary_index: 0 }),
      ["reasoning_summary_part.done", { summary_index: 0, part }],
    ],
    done: { summary: [part], encrypted_content: encrypted },
  };
}

function messageDraft(text: string): Draft {
  const part = { type: "output_text", text, annotations: [], logprobs: [] };
  return {
    kind: "msg",
    added: { type: "message", role: "assistant", status: "in_progress", content: [] },
    steps: [
      ["content_part.added", { content_index: 0, part: { ...part, text: "" } }],
      ...streamed("output_text", "text", text, { content_index: 0, logprobs: [] }),
      ["content_part.done", { content_index: 0, part }],
    ],
    done: { content: [part] },
  };
}

/** A script names a namespace's tool as `namespace.tool`. */
function callDraft({ id, name: fullName, arguments: given }: Call, custom: boolean): Draft {
  const [name, namespace] = fullName.split(".").reverse();
  const [kind, type, field] = custom ? ["ctc", "custom_tool_call", "input"] : ["fc", "function_call", "arguments"];
  return {
    kind,
    added: { type, status: "in_progress", call_id: id, name, ...(namespace && { namespace }), [field]: "" },
    steps: streamed(`${type}_${field}`, field, given, {}),
    done: { [field]: given },
  };
}
