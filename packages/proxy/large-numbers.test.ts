import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { logsIn, proxied } from "../../test/proxy.ts";

const ID = "1234567890123456789";
/** The mock parses and prints JSON, so it would round the number itself. */
const withId = (value) => JSON.stringify(value).replaceAll('"ID"', ID);
const remove = { type: "tool_use", id: "toolu_2", name: "rm", input: { id: "ID" } };
const message = (block) => ({ type: "message", role: "assistant", content: [block], stop_reason: "tool_use" });
const streamOf = (block) =>
  [
    { type: "message_start", message: { ...message(block), content: [] } },
    { type: "content_block_start", index: 0, content_block: { ...block, input: {} } },
    { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: withId(block.input) } },
    { type: "message_stop", serial: "ID" },
  ]
    .map((event) => `data: ${withId(event)}\n\n`)
    .join("");

it.each([false, true])(
  "keeps integers past 2^53 for the client, the upstream and the log, stream: %s",
  async (stream) => {
    const seen = [];
    const server = createServer(async (request, response) => {
      const isFirst = seen.push(await text(request)) === 1;
      const block = isFirst ? { type: "tool_use", id: "toolu_1", name: "fold_list", input: {} } : remove;
      response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
      response.end(stream ? streamOf(block) : withId(message(block)));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close());
    const upstream = `http://127.0.0.1:${server.address().port}/v1`;
    const { post, db } = await proxied({}, { upstream, tools: "all", contextLimit: 100_000 });
    const messages = [{ role: "user", content: "Delete it." }];
    const body = { model: "m", stream, seed: "ID", tools: [{ name: "rm", input_schema: { maximum: "ID" } }], messages };

    const reply = await (await post("/v1/messages", withId(body))).text();
    expect(reply).toContain(`${stream ? '"serial"' : '"id"'}:${ID}`);
    messages.push(
      { role: "assistant", content: [remove] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: remove.id, content: "Gone." }] },
    );
    await (await post("/v1/messages", withId(body))).text();
    for (const field of ["seed", "maximum", "id"]) expect(seen[2]).toContain(`"${field}":${ID}`);
    const logs = await logsIn(db);
    expect(logs).toHaveLength(1);
    expect(JSON.stringify(logs)).toContain(`"input":{"id":{"casement:number":"${ID}"}}`);
  },
);
