import type { ServerResponse } from "node:http";
import { sendJson } from "./delivery.ts";
import { openAiErrorBody, Refusal } from "./refusal.ts";
import type { Rules } from "./types.ts";

/** The endpoints by which a server describes itself. */
export function describe(endpoint: string, { server, contextLimit }: Rules, response: ServerResponse): void {
  const model = {
    id: "mock",
    object: "model",
    created: 0,
    owned_by: server ?? "mock",
    ...(server === "vllm" && { max_model_len: contextLimit }),
  };
  if (endpoint === "GET /v1/models") sendJson(response, 200, { object: "list", data: [model] });
  else if (endpoint === "GET /props" && server === "llama.cpp")
    sendJson(response, 200, { default_generation_settings: { n_ctx: contextLimit }, total_slots: 1 });
  else sendJson(response, 404, openAiErrorBody(new Refusal("not_found", `Invalid URL (${endpoint})`, 404)));
}
