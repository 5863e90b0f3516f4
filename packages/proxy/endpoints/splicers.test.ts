import { expect, test } from "vitest";
import { formats } from "../../wire/formats.ts";
import { anthropic } from "./anthropic.ts";
import { openaiResponses } from "./openai-responses.ts";

function sent(endpoint, events) {
  const splicer = endpoint.splicer({});
  splicer.begin((name) => name === "compress");
  return events.flatMap((event) => splicer.push(event).send ?? []);
}

test("a block that replaces a withdrawn call of the engine's reaches the client", () => {
  const fallback = { type: "content_block_start", index: 0, content_block: { type: "fallback" } };
  const events = [
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", name: "compress" } },
    { type: "content_block_stop", index: 0, incomplete: true },
    fallback,
  ];
  expect(sent(anthropic, events)).toEqual([fallback]);
});

test("a namespaced call is the client's, though it shares a name with one of the engine's", () => {
  const item = { type: "function_call", call_id: "c", name: "compress", arguments: "{}" };
  const added = (call) => [{ type: "response.output_item.added", output_index: 0, item: call }];
  expect(sent(openaiResponses, added(item))).toEqual([]);
  expect(sent(openaiResponses, added({ ...item, namespace: "zip" }))).toHaveLength(1);
  expect(formats["openai-responses"].read([{ ...item, namespace: "zip" }]).calls[0].name).toBe("zip.compress");
});
