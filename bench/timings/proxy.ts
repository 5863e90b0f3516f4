// Times what the proxy adds to a request of a warm conversation, against the same request sent straight upstream.

import type { RequestListener } from "node:http";
import type { JsonObject } from "../../packages/protocol/json.ts";
import { CONVERSATION_HEADER } from "../../packages/proxy/caller.ts";
import { calling, toolCall, toolResult } from "../messages.ts";
import { mean, median, quantile, rounded } from "../statistics.ts";
import { syntheticTurns, SYNTHETIC_TOOLS as tools } from "../synthetic.ts";
import { printHostTimings, type ScriptedCall, TASK } from "./hosted.ts";
import { post, startRig } from "./proxy-rig.ts";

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

const replying =
  (next: () => JsonObject): RequestListener =>
  (_, response) => {
    const message = next();
    const choices = [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }];
    response.setHeader("content-type", "application/json").end(JSON.stringify({ choices }));
  };

/** The upstream answers at once with the scripted agent's next message. */
let nextReply: JsonObject = {};
const { upstreamUrl, proxyUrl, ...rig } = await startRig(replying(() => nextReply));

async function timePost(baseUrl: string, body: Buffer): Promise<{ ms: number; conversation: unknown }> {
  const start = performance.now();
  const response = await post(baseUrl, body);
  await response.body.text();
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
      const direct = await timePost(upstreamUrl, body);
      const { ms, conversation } = await timePost(proxyUrl, body);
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

await measure(300_000, WARM_UP_STEPS);
const rows = [];
for (const size of SIZES) {
  const samples = await measure(size, TIMED_STEPS);
  const usual = (field: keyof Sample): number => median(samples.map((sample) => sample[field]));
  const added = samples.map(({ proxied, direct }) => proxied - direct);
  const target = ALLOWANCE_MS + 2 * usual("parse");
  rows.push({
    "body KB": Math.round(usual("bytes") / 1000),
    direct: rounded(usual("direct")),
    proxied: rounded(usual("proxied")),
    added: rounded(median(added)),
    "added, mean": rounded(mean(added)),
    "added, p95": rounded(quantile(added, 0.95)),
    parse: rounded(usual("parse")),
    target: rounded(target),
    "added / target": rounded(median(added) / target),
  });
}
console.log(`Medians of ${TIMED_STEPS} steps, in ms. The target is ${ALLOWANCE_MS} plus twice the parse.`);
console.table(rows);

await rig.close();

const replyOf = ({ id, name, args }: ScriptedCall): JsonObject => calling([toolCall(id, name, args)]);

await printHostTimings("Proxy", async ({ db, tools: mode, contextLimit }, nextCall) => {
  const flags = ["--db", db, "--tools", mode, "--context-limit", `${contextLimit}`];
  const { proxyUrl, close } = await startRig(
    replying(() => replyOf(nextCall())),
    ...flags,
  );
  const messages: JsonObject[] = [{ role: "user", content: TASK }];
  return {
    process: "another",
    add: (call, content) => messages.push(replyOf(call), toolResult(call.id, content)),
    ask: () => timePost(proxyUrl, Buffer.from(JSON.stringify({ model: "scripted", messages, tools }))),
    close,
  };
});
