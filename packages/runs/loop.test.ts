import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { LONG } from "../../test/long.ts";
import { inOrder } from "../../test/mock-provider/index.ts";
import { calling, endpoint, HANDOVER, handingOver, never, openChat, resultsIn, tool } from "../../test/runs.ts";

const task = "Fix the build.";
const look = tool("look", () => "a.ts is broken");

describe.each(["openai-chat", "openai-responses", "anthropic"])("%s", (format) => {
  test("runs tools until the model answers, and counts what the provider counted", async () => {
    const { chat } = await openChat({}, { format });
    const engineRound = { calls: [{ name: "fold_list" }] };
    const agent = await endpoint(inOrder(engineRound, { reasoning: "Hm.", ...calling("look", "look") }, "Fixed."));
    const run = await chat.run({ model: agent.model, system: "Be brief.", task, tools: [look] });
    expect(run).toMatchObject({ status: "completed", text: "Fixed.", steps: 3, toolCalls: 2, attempt: 1 });
    expect(run).toMatchObject({ selfTokens: agent.spent(), treeTokens: agent.spent() });
    expect(resultsIn(agent.requests[2].reading).slice(1)).toEqual(["a.ts is broken", "a.ts is broken"]);
    expect(await chat.runs()).toMatchObject([{ runId: run.runId, status: "completed", text: "Fixed." }]);
  });

  test("hands over in its last step, and resumes from that handover", async () => {
    const { chat } = await openChat({}, { format });
    const agent = await endpoint(
      handingOver(({ text }) => (text.includes(HANDOVER) ? "Fixed." : { reasoning: "Hm.", ...calling("look") })),
    );
    const options = { model: agent.model, task, tools: [look], runId: "r", limits: { maxLoopSteps: 3 } };
    expect(await chat.run(options)).toMatchObject({
      status: "stopped",
      reason: "agent_loop_step_limit_exceeded",
      handover: { by: "model", text: HANDOVER },
    });
    expect(agent.requests).toHaveLength(3);
    expect(await chat.run(options)).toMatchObject({ status: "completed", attempt: 2, steps: 1 });
    expect(resultsIn(agent.requests[3].reading)).toHaveLength(2);
    expect(agent.requests[3].reading.text.split(task)).toHaveLength(2);
    expect(await chat.run(options)).toMatchObject({ text: "Fixed.", attempt: 2 });
    expect(agent.requests).toHaveLength(4);
  });

  test("a cancelled run says which call was cut short and which never began", async () => {
    const { chat } = await openChat({}, { format });
    const agent = await endpoint(inOrder(calling("look", "hang", "look"), "Fixed."));
    const stop = new AbortController();
    let toolSignal: AbortSignal;
    const hang = tool("hang", (_, { signal }) => {
      toolSignal = signal;
      stop.abort();
      return never();
    });
    const options = { model: agent.model, task, tools: [look, hang], runId: "r" };
    const run = await chat.run({ ...options, signal: stop.signal });
    expect(run).toMatchObject({ status: "cancelled", reason: "cancelled", handover: { by: "engine" } });
    expect(run.handover.text).toContain("a.ts is broken");
    expect(toolSignal.aborted).toBe(true);
    expect(agent.requests).toHaveLength(1);
    await chat.run(options);
    const results = agent.requests[1].reading.turns.flatMap((turn) => turn.results);
    expect(results.find(({ name }) => name === "hang").text).toContain("may or may not");
    expect(results.filter(({ text }) => text.startsWith("interrupted: Not run"))).toHaveLength(1);
  });
});

test("a tool that throws, is unknown or gets bad JSON is an ordinary result", async () => {
  const { chat } = await openChat();
  const calls = [{ name: "boom" }, { name: "nope" }, { name: "look", arguments: "{oops" }, { name: "data" }];
  const agent = await endpoint(inOrder({ calls }, "Gave up."));
  const tools = [look, tool("boom", () => Promise.reject(new Error("disk full"))), tool("data", () => ({ n: 1 }))];
  expect(await chat.run({ model: agent.model, task, tools })).toMatchObject({ status: "completed" });
  expect(resultsIn(agent.requests[1].reading)).toEqual([
    "The tool failed: disk full",
    "There is no tool nope. Use one of: look, boom, data.",
    expect.stringContaining("one JSON object"),
    '{"n":1}',
  ]);
});

describe("limits", () => {
  test.each([
    ["maxRunTokens", "agent_run_token_limit_exceeded"],
    ["maxCallTreeTokens", "agent_call_tree_token_limit_exceeded"],
  ])("stops before passing %s, with room for the handover", async (limit, reason) => {
    const { chat } = await openChat();
    const agent = await endpoint(handingOver(() => calling("look")));
    const run = await chat.run({ model: agent.model, task, tools: [look], limits: { [limit]: 9000 } });
    expect(run).toMatchObject({ status: "stopped", reason, handover: { by: "model" }, selfTokens: agent.spent() });
    expect(agent.spent()).toBeLessThanOrEqual(9000);
    expect(agent.spent()).toBeGreaterThan(6000);
  });

  test("sends nothing when the first request would overspend", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(() => "OK");
    const run = await chat.run({ model: agent.model, task, limits: { maxRunTokens: 100 } });
    expect(run).toMatchObject({ reason: "agent_run_token_limit_exceeded", handover: { by: "engine" } });
    expect(agent.requests).toEqual([]);
  });

  test("a reply cut short by a token limit is not blamed on the model", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(() => "word ".repeat(3000));
    const run = await chat.run({ model: agent.model, task, limits: { maxRunTokens: 2000 } });
    expect(run).toMatchObject({ status: "stopped", reason: "agent_run_token_limit_exceeded" });
    expect(agent.spent()).toBeLessThanOrEqual(2000);
  });

  test("runs no call past maxToolCalls", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(handingOver(() => calling("count", "count")));
    const execute = vi.fn();
    const tools = [tool("count", execute)];
    const run = await chat.run({ model: agent.model, task, tools, limits: { maxToolCalls: 3 } });
    expect(run).toMatchObject({ reason: "agent_tool_call_limit_exceeded", toolCalls: 3, handover: { by: "model" } });
    expect(execute).toHaveBeenCalledTimes(3);
  });

  test.each([calling("look"), { status: 400 }, { fault: "empty" }])(
    "a last step that gives %j leaves the handover to the engine, and the reason as it was",
    async (last) => {
      const { chat } = await openChat();
      const agent = await endpoint(inOrder(calling("look"), last));
      const run = await chat.run({ model: agent.model, task, tools: [look], limits: { maxLoopSteps: 2 } });
      expect(run).toMatchObject({ reason: "agent_loop_step_limit_exceeded", toolCalls: 1, handover: { by: "engine" } });
    },
  );

  test("reasoning past its cap is stopped, and charged though the stream told no usage", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(inOrder({ reasoning: "think ".repeat(2000), text: "x" }));
    const run = await chat.run({ model: agent.model, task, maxReasoningTokens: 300, limits: { maxLoopSteps: 1 } });
    expect(run).toMatchObject({ status: "stopped", reason: "reasoning_limit" });
    expect(run.selfTokens - run.inputTokens).toBeGreaterThan(150);
  });
});

describe("time", () => {
  test.runIf(LONG)("a stream and a tool that outlast the idle limit survive while they show life", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(inOrder(calling("slow"), { text: "word ".repeat(80), trickleMs: 40 }));
    const slow = tool("slow", async (_, { activity }) => {
      for (let beat = 0; beat < 25; beat++) await sleep(40).then(activity);
    });
    const run = await chat.run({ model: agent.model, task, tools: [slow], idleTimeoutMs: 600 });
    expect(run.status).toBe("completed");
  });

  test.each([
    ["stall", "first_token_timeout", { firstTokenTimeoutMs: 300 }],
    ["stall-in-stream", "idle_timeout", { idleTimeoutMs: 100 }],
  ])("a silent model (%s) stops the run with %s, and is not asked again", async (fault, reason, limit) => {
    const { chat } = await openChat();
    const agent = await endpoint(() => ({ text: "word ".repeat(40), fault }));
    const run = await chat.run({ model: agent.model, task, ...limit });
    expect(run).toMatchObject({ status: "stopped", reason, steps: 1, handover: { by: "engine" } });
    expect(await chat.failures()).toMatchObject([{ runId: run.runId, code: reason }]);
  });

  test("a silent tool is timed too", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(handingOver(() => calling("hang")));
    const run = await chat.run({ model: agent.model, task, tools: [tool("hang", never)], idleTimeoutMs: 400 });
    expect(run).toMatchObject({ reason: "idle_timeout", error: expect.stringContaining("tool hang") });
    expect(run.handover.by).toBe("model");
  });

  test.runIf(LONG)("work ends early enough to hand over before the deadline", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(handingOver(({ index }) => (index === 0 ? calling("look") : { fault: "stall" })));
    const run = await chat.run({ model: agent.model, task, tools: [look], timeoutMs: 2000 });
    expect(run).toMatchObject({ status: "stopped", reason: "deadline", handover: { by: "model" } });
  });

  test.runIf(LONG)("nothing is sent after the deadline, however many retries are left", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(() => ({ text: "word ".repeat(40), fault: "cut" }));
    const run = await chat.run({ model: agent.model, task, timeoutMs: 900, retries: 100 });
    await sleep(100);
    const sent = agent.requests.length;
    await sleep(600);
    expect(run).toMatchObject({ status: "stopped", reason: "deadline" });
    expect(agent.requests).toHaveLength(sent);
  });

  test("a tool that blocks the thread past the deadline is the last thing done", async () => {
    const { chat } = await openChat();
    const agent = await endpoint(() => calling("block", "block"));
    const execute = vi.fn(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 800));
    const run = await chat.run({ model: agent.model, task, tools: [tool("block", execute)], timeoutMs: 800 });
    expect(run).toMatchObject({ reason: "deadline", toolCalls: 1, handover: { by: "engine" } });
    expect(agent.requests).toHaveLength(1);
  });
});

test("a retry continues where the run stopped, and no call of a broken reply runs", async () => {
  const { chat } = await openChat();
  const agent = await endpoint(inOrder(calling("look"), { ...calling("look"), fault: "cut" }, "Fixed."));
  const run = await chat.run({ model: agent.model, task, tools: [look], retries: 1 });
  expect(run).toMatchObject({ status: "completed", attempt: 2, toolCalls: 1 });
  expect(agent.requests[2].body).toEqual(agent.requests[1].body);
});

test("a refused request fails the run with the server's words, and costs nothing", async () => {
  const { chat } = await openChat();
  const agent = await endpoint(() => ({ status: 401, body: { error: { message: "Bad key" } } }));
  const run = await chat.run({ model: agent.model, task, retries: 3 });
  expect(run).toMatchObject({ status: "failed", reason: "rejected", selfTokens: 0, attempt: 1 });
  expect(run.error).toContain("Bad key");
});

test("a signal that has aborted already sends nothing", async () => {
  const { chat } = await openChat();
  const call = vi.fn();
  expect(await chat.run({ model: { call }, task, signal: AbortSignal.abort() })).toMatchObject({ status: "cancelled" });
  expect(call).not.toHaveBeenCalled();
});

test("closing the engine cancels a run, with its handover", async () => {
  const { chat, engine } = await openChat();
  const agent = await endpoint(() => ({ fault: "stall" }));
  const running = chat.run({ model: agent.model, task });
  await vi.waitUntil(() => agent.requests.length > 0);
  await engine.close();
  expect(await running).toMatchObject({ status: "cancelled", handover: { by: "engine" } });
});

test.each([
  [{ task, limits: { maxSteps: 3 } }, 'options.limits: Unknown option "maxSteps"'],
  [{ task, timeout: 3 }, 'Unknown option "timeout"'],
  [{ task, children: { limits: { maxLoopSteps: 0 } } }, "options.children"],
  [{ task, tools: [look, look] }, 'Two tools are named "look"'],
  [{ task, model: undefined }, "model"],
  [{}, "Give a task"],
])("refuses %j, and stores nothing", async (options, message) => {
  const { chat } = await openChat();
  await expect(chat.run({ model: { call: vi.fn() }, ...options })).rejects.toThrow(message);
  expect([await chat.history(), await chat.runs()]).toEqual([[], []]);
});
