// Times what the proxy adds to a request of a warm conversation, against the same request sent straight upstream.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sum } from "../packages/core/tokens.ts";
import type { JsonObject } from "../packages/protocol/json.ts";
import { CONVERSATION_HEADER } from "../packages/proxy/caller.ts";
import { httpRequest } from "../packages/runtime/model/http.ts";
import { syntheticTurns, SYNTHETIC_TOOLS as tools } from "./synthetic.ts";

const SIZES = [10_000, 100_000, 1_000_000, 10_000_000];
const TIMED_STEPS = 100;
const WARM_UP_STEPS = 500;
/** A conversation is timed from this share below its size until it is as far above. */
const SPREAD = 0.25;
const ALLOWANCE_MS = 5;

interface Sample {
  readonly bytes: number;
  readonly direct: number;
  readonly proxied: number;
  readonly parse: number;
}

/** The upstream reads each body without parsing it, and answers at once with the scripted agent's next message. */
let nextReply: JsonObject = {};
const upstream = createServer((request, response) => {
  request.resume().once("end", () => {
    const choices = [{ index: 0, message: nextReply, finish_reason: nextReply.tool_calls ? "tool_calls" : "stop" }];
    response.setHeader("content-type", "application/json").end(JSON.stringify({ choices }));
  });
});
upstream.keepAliveTimeout = 0;
await once(upstream.listen(0, "127.0.0.1"), "listening");
const upstreamUrl = `http://127.0.0.1:${(upstream.address() as AddressInfo).port}/v1`;

const folder = mkdtempSync(join(tmpdir(), "casement-proxy-"));
const main = fileURLToPath(new URL("../packages/cli/main.js", import.meta.url));
const flags = ["--upstream", upstreamUrl, "--port", "0", "--db", join(folder, "bench.db")];
const proxy = spawn(process.execPath, [main, "serve", ...flags], { stdio: ["ignore", "pipe", "ignore"] });
process.once("exit", () => proxy.kill());
const proxyUrl = /http:\S+/.exec(String(await once(proxy.stdout, "data")))?.[0] ?? "";

async function post(baseUrl: string, body: Buffer): Promise<{ ms: number; conversation: unknown }> {
  const start = performance.now();
  const response = await httpRequest(new URL(`${baseUrl}/chat/completions`), { method: "POST", body });
  const text = await response.body.text();
  if (response.statusCode !== 200) throw new Error(`${baseUrl} answered ${response.statusCode}: ${text}`);
  return { ms: performance.now() - start, conversation: response.headers[CONVERSATION_HEADER] };
}

function timeParse(body: Buffer): number {
  const start = performance.now();
  JSON.parse(body.toString());
  return performance.now() - start;
}

/** The steps of one conversation around `size` bytes. The first, which brings the history, is not among them. */
async function* samplesOf(size: number, seed: number): AsyncGenerator<Sample> {
  const messages: JsonObject[] = [];
  let length = JSON.stringify(tools).length;
  let opened: unknown;
  for (const turn of syntheticTurns(seed)) {
    if (length > size * (1 + SPREAD)) return;
    if (turn[0]?.role === "assistant" && length >= size - Math.min(size * SPREAD, 100_000)) {
      nextReply = turn[0];
      const body = Buffer.from(JSON.stringify({ model: "scripted", messages, tools }));
      const direct = await post(upstreamUrl, body);
      const { ms, conversation } = await post(proxyUrl, body);
      if (!conversation || (opened && conversation !== opened)) throw new Error("The proxy lost the conversation");
      if (opened) yield { bytes: body.length, direct: direct.ms, proxied: ms, parse: timeParse(body) };
      opened = conversation;
    }
    messages.push(...turn);
    length += JSON.stringify(turn).length;
  }
}

let seed = 0;
async function measure(size: number, steps: number): Promise<Sample[]> {
  const samples: Sample[] = [];
  for (;;) {
    for await (const sample of samplesOf(size, ++seed)) if (samples.push(sample) === steps) return samples;
  }
}

const quantile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? 0;
const rounded = (value: number): number => Number(value.toFixed(2));

await measure(300_000, WARM_UP_STEPS);
const rows = [];
for (const size of SIZES) {
  const samples = await measure(size, TIMED_STEPS);
  const median = (field: keyof Sample): number =>
    quantile(
      samples.map((sample) => sample[field]),
      0.5,
    );
  const added = samples.map(({ proxied, direct }) => proxied - direct);
  const target = ALLOWANCE_MS + 2 * median("parse");
  rows.push({
    "body KB": Math.round(median("bytes") / 1000),
    direct: rounded(median("direct")),
    proxied: rounded(median("proxied")),
    added: rounded(quantile(added, 0.5)),
    "added, mean": rounded(sum(added) / added.length),
    "added, p95": rounded(quantile(added, 0.95)),
    parse: rounded(median("parse")),
    target: rounded(target),
    "added / target": rounded(quantile(added, 0.5) / target),
  });
}
console.log(`Medians of ${TIMED_STEPS} steps, in ms. The target is ${ALLOWANCE_MS} plus twice the parse.`);
console.table(rows);

proxy.kill();
await once(proxy, "exit");
upstream.close().closeAllConnections();
rmSync(folder, { recursive: true });
