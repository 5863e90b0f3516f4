// Times what each adapter adds to a step of a warm conversation. The model answers at once, and the store is a file.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AIMessage, type BaseMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { type AgentInputItem, type Model, type ModelRequest, Usage } from "@openai/agents";
import type { CallOptions, Model as LanguageModel } from "../packages/adapters/ai-sdk/form.ts";
import { withCasement as withAiSdk } from "../packages/adapters/ai-sdk/index.ts";
import { casementMiddleware } from "../packages/adapters/langchain/index.ts";
import { withCasement as withAgents } from "../packages/adapters/openai-agents/index.ts";
import { type Engine, open } from "../packages/runtime/index.ts";

const LENGTHS = [20, 5000];
const TIMED_STEPS = 40;
const TASK = "Read the files.";

/** A host that keeps a history as its framework does. `add` adds round `n` to it, and `ask` has the model write that round. */
type Host = (engine: Engine) => { add(n: number): void; ask(n: number): PromiseLike<unknown> };

const argumentsOf = (n: number): { path: string } => ({ path: `src/f${n}.ts` });
const fileOf = (n: number): string =>
  Array.from({ length: 20 }, (_, line) => `src/f${n}.ts:${line}: item_${n}_${line} was checked again`).join("\n");

const aiSdk: Host = (engine) => {
  const prompt: CallOptions["prompt"] = [{ role: "user", content: [{ type: "text", text: TASK }] }];
  const callOf = (n: number) => ({ type: "tool-call", toolCallId: `call_${n}`, toolName: "read" }) as const;
  let next = 0;
  const doGenerate = async () => ({
    content: [{ ...callOf(next), input: JSON.stringify(argumentsOf(next)) }],
    finishReason: { unified: "tool-calls" },
    usage: {},
  });
  const model = withAiSdk({ specificationVersion: "v4", doGenerate } as unknown as LanguageModel, engine);
  return {
    add(n) {
      const providerOptions = { casement: { input: JSON.stringify(argumentsOf(n)) } };
      prompt.push(
        { role: "assistant", content: [{ ...callOf(n), input: argumentsOf(n), providerOptions }] },
        { role: "tool", content: [{ ...callOf(n), type: "tool-result", output: { type: "text", value: fileOf(n) } }] },
      );
    },
    ask(n) {
      next = n;
      return model.doGenerate({ prompt });
    },
  };
};

const langchain: Host = (engine) => {
  const messages: BaseMessage[] = [new HumanMessage(TASK)];
  const replyOf = (n: number) =>
    new AIMessage({ content: "", tool_calls: [{ id: `call_${n}`, name: "read", args: argumentsOf(n) }] });
  const { wrapModelCall } = casementMiddleware(engine);
  const request = { model: {}, messages, systemMessage: new SystemMessage(""), tools: [], runtime: {} };
  return {
    add: (n) => messages.push(replyOf(n), new ToolMessage(fileOf(n), `call_${n}`, "read")),
    ask: async (n) => wrapModelCall?.(request as never, () => replyOf(n)),
  };
};

const agents: Host = (engine) => {
  const input: AgentInputItem[] = [{ role: "user", content: TASK }];
  const callOf = (n: number) => ({ callId: `call_${n}`, name: "read", status: "completed" }) as const;
  const replyOf = (n: number) =>
    ({ ...callOf(n), type: "function_call", arguments: JSON.stringify(argumentsOf(n)) }) as const;
  let next = 0;
  const getResponse = async () => ({ output: [replyOf(next)], usage: new Usage() });
  const model = withAgents({ getResponse } as unknown as Model, engine);
  return {
    add: (n) => input.push(replyOf(n), { ...callOf(n), type: "function_call_result", output: fileOf(n) }),
    ask(n) {
      next = n;
      return model.getResponse({ input, tools: [], handoffs: [], modelSettings: {} } as unknown as ModelRequest);
    },
  };
};

const median = (times: readonly number[]): number => times.toSorted((a, b) => a - b)[times.length >> 1] ?? 0;

/** In milliseconds. Processor time leaves out waits for the disk, and for other programs. */
async function timed(work: () => unknown): Promise<{ elapsed: number; processor: number }> {
  const [start, used] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(used);
  return { elapsed: performance.now() - start, processor: (user + system) / 1000 };
}

async function measure(host: Host, length: number, db: string): Promise<Record<string, number>> {
  const engine = await open({ db, contextLimit: 128_000 });
  const { add, ask } = host(engine);
  const steps = [];
  for (let n = 0; steps.length <= TIMED_STEPS; n++) {
    if (n >= length / 2) steps.push(await timed(() => ask(n)));
    add(n);
  }
  const logs = await engine.list();
  if (logs.length !== 1) throw new Error(`The conversation branched into ${logs.length}`);
  await engine.close();
  const [first, ...warm] = steps;
  return {
    "first step, CPU ms": Math.round(first?.processor ?? 0),
    "median step, CPU ms": Number(median(warm.map(({ processor }) => processor)).toFixed(1)),
    "median step, elapsed ms": Number(median(warm.map(({ elapsed }) => elapsed)).toFixed(1)),
  };
}

const folder = mkdtempSync(join(tmpdir(), "casement-adapters-"));
const rows = [];
for (const [adapter, host] of Object.entries({ "ai-sdk": aiSdk, langchain, "openai-agents": agents })) {
  await measure(host, 200, ":memory:");
  for (const messages of LENGTHS) {
    rows.push({ adapter, messages, ...(await measure(host, messages, join(folder, `${adapter}-${messages}.db`))) });
  }
}
rmSync(folder, { recursive: true });
console.table(rows);
