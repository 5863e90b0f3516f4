import * as Effect from "effect/Effect";
import { describe, expect, test, vi } from "vitest";
import { filler } from "../../test/chat.ts";
import { LONG } from "../../test/long.ts";
import { inOrder } from "../../test/mock-provider/index.ts";
import { fileText } from "../../test/proxy.ts";
import { calling, endpoint, HANDOVER, handingOver, openChat, resultsIn, tool } from "../../test/runs.ts";
import { NARRATIVE, narratingAgent } from "../../test/scripted-agent.ts";
import { workspaceOf } from "../library/promises.ts";

const stored = (engine) => Effect.runPromise(workspaceOf(engine).store.list());
const task = "Lead the audit.";
const look = tool("look", () => "nothing yet");

/** Runs a lead that delegates to `children` once, and then answers. */
async function lead(chat, children, options = {}) {
  const agent = await endpoint(handingOver(inOrder(calling("delegate"), "Audited.")));
  const records = [];
  const delegate = tool("delegate", async (_, { runChildren }) => {
    records.push(...(await runChildren(children)));
    return records.map(({ text, handover }) => text ?? handover?.text);
  });
  const run = await chat.run({ model: agent.model, task, runId: "lead", tools: [delegate], ...options });
  return { run, records, agent };
}

test("the agent, maintenance and a child each reach their own endpoint, and all count toward the tree", async () => {
  const work = (name, last) => inOrder(calling("read"), calling("read"), calling("read"), last, `${name} is done.`);
  const compress = { calls: [{ name: "compress", arguments: { expectedWindowId: "main" } }] };
  const agent = await endpoint(work("Lead", { calls: [...compress.calls, { name: "delegate" }] }), { model: "big" });
  const child = await endpoint(work("Child", compress), { model: "small", api: "anthropic", body: { top_k: 3 } });
  const upkeep = await endpoint(() => "The files were read.", { model: "tiny", api: "openai-responses" });
  const { chat } = await openChat({ maintenance: upkeep.model });
  let page = 0;
  const read = tool("read", () => Array.from({ length: 200 }, (_, at) => `row ${at} of page ${page++}`).join("\n"));
  const delegate = tool("delegate", async (_, { runChildren }) => (await runChildren([{ task: "Count." }]))[0].text);

  const children = { model: child.model, tools: [read] };
  const run = await chat.run({ model: agent.model, task, tools: [read, delegate], children });

  const seen = ({ requests }) => [...new Set(requests.map(({ format, body }) => `${format} ${body.model}`))];
  expect([agent, child, upkeep].map(seen)).toEqual([
    ["openai-chat big"],
    ["anthropic small"],
    ["openai-responses tiny"],
  ]);
  expect(child.requests[0].body.top_k).toBe(3);
  expect(child.requests[0].reading.text).not.toContain(task);
  expect(run).toMatchObject({ text: "Lead is done.", selfTokens: agent.spent() });
  expect(run.treeTokens).toBe(agent.spent() + child.spent() + upkeep.spent());
  const runs = await chat.runs();
  const roleOf = (id) => runs.find(({ runId }) => runId === id)?.role;
  expect(runs.map(({ role, parentRunId, status }) => `${role} under ${roleOf(parentRunId)}: ${status}`).sort()).toEqual(
    [
      "agent under undefined: completed",
      "child under agent: completed",
      "maintenance under agent: completed",
      "maintenance under child: completed",
    ],
  );
});

test.each([
  ["its parent's budget", {}],
  ["a budget of its own", { budget: 3000 }],
])("a child keeps to %s", async (_, own) => {
  const { chat } = await openChat({ budget: 5000, maintenance: false });
  const child = await endpoint(({ index }) => (index < 20 ? calling("read") : "Done."));
  let page = 0;
  const read = tool("read", () => Array.from({ length: 60 }, () => `row ${page++}`).join("\n"));
  const { records } = await lead(chat, [{ task: "Read.", model: child.model, tools: [read], ...own }]);
  expect(records[0].status).toBe("completed");
  expect(Math.max(...child.requests.map(({ inputTokens }) => inputTokens))).toBeLessThanOrEqual(own.budget ?? 5000);
});

test("a child's own model writes its narratives", async () => {
  const { chat } = await openChat();
  const child = await endpoint(narratingAgent());
  const read = tool("read", ({ path }) => fileText(path));
  const { records } = await lead(chat, [{ task: "Read.", model: child.model, tools: [read] }]);
  expect(child.requests.at(-1).reading.text).toContain(NARRATIVE);
  expect(records[0].treeTokens).toBe(child.spent());
});

describe("children side by side", () => {
  const four = ["a", "b", "c", "d"].map((id) => ({ id, task: `Do ${id}.` }));

  test("cannot overspend the tree together, and leave the parent a step", async () => {
    const { chat } = await openChat();
    const child = await endpoint(handingOver(() => ({ text: "word ".repeat(100), ...calling("look") })));
    const options = { limits: { maxCallTreeTokens: 30_000 }, children: { model: child.model, tools: [look] } };
    const { run, records, agent } = await lead(chat, four, options);
    expect(records.map(({ reason }) => reason)).toEqual(Array(4).fill("agent_call_tree_token_limit_exceeded"));
    expect(run.treeTokens).toBe(agent.spent() + child.spent());
    expect(run.treeTokens).toBeLessThanOrEqual(30_000);
    expect(agent.requests).toHaveLength(2);
  });

  test("are not stopped by tokens that are only held for another's call", async () => {
    const { chat } = await openChat();
    const child = await endpoint(() => "Done.");
    const { records } = await lead(chat, four, {
      limits: { maxCallTreeTokens: 14_000 },
      children: { model: child.model },
    });
    expect(records.map(({ status }) => status)).toEqual(Array(4).fill("completed"));
  });
});

test("a child is shown its prerequisites' results, and skipped when one fails", async () => {
  const { chat } = await openChat();
  const child = await endpoint(({ text }) => (text.includes("Build.") ? { status: 400 } : "Port 8443."));
  const children = [
    { id: "ship", task: "Ship.", dependsOn: ["test"] },
    { id: "test", task: "Test.", dependsOn: ["plan", "build"] },
    { id: "build", task: "Build.", dependsOn: ["plan"] },
    { id: "plan", task: "Plan." },
  ];
  const { records } = await lead(chat, children, { children: { model: child.model } });
  expect(records).toMatchObject([
    { status: "skipped", reason: "prerequisite_failed", error: expect.stringContaining('"test"') },
    { status: "skipped", reason: "prerequisite_failed", error: expect.stringContaining('"build"') },
    { status: "failed" },
    { status: "completed" },
  ]);
  expect(child.requests.map(({ reading }) => reading.text.includes("Port 8443."))).toEqual([false, true]);
});

test("a prerequisite's answer outlasts the child's rewrites", async () => {
  const { chat } = await openChat({ budget: 4000 });
  const checker = await endpoint(inOrder(...Array(12).fill(calling("read")), "Checked."));
  const finder = await endpoint(() => "The gate opens twice.");
  let page = 0;
  const read = tool("read", () => filler(`page_${page++}`, 800));
  await lead(chat, [
    { id: "find", task: "Find.", model: finder.model },
    { id: "check", task: "Check.", dependsOn: ["find"], model: checker.model, tools: [read] },
  ]);
  const { text } = checker.requests.at(-1).reading;
  expect(text).not.toContain("page_0 line 40");
  expect(text).toContain("The gate opens twice.");
});

test("children whose answers the model has had do the same tasks anew", async () => {
  const { chat } = await openChat();
  const child = await endpoint(({ index }) => (index < 2 ? "Faulty." : "Sound."));
  const children = [
    { id: "find", task: "Find." },
    { id: "check", task: "Check.", dependsOn: ["find"] },
  ];
  const answers = async (task) =>
    (await lead(chat, children, { task, children: { model: child.model } })).records.map(({ text }) => text);
  expect(await answers("Review it.")).toEqual(["Faulty.", "Faulty."]);
  expect(await answers("I mended it.")).toEqual(["Sound.", "Sound."]);
  await answers("Once more.");
  expect(child.requests).toHaveLength(6);
});

test("so does a child that one tool call starts again", async () => {
  const { chat } = await openChat();
  const { model } = await endpoint(inOrder("Red.", "Green."));
  const agent = await endpoint(inOrder(calling("mend"), "Done."));
  const mend = tool("mend", async (_, { runChildren }) => {
    const test = async () => (await runChildren([{ id: "test", task: "Test.", model }]))[0].text;
    return `${await test()} ${await test()}`;
  });
  await chat.run({ model: agent.model, task, tools: [mend] });
  expect(resultsIn(agent.requests.at(-1).reading)).toEqual(["Red. Green."]);
});

test("while another is unfinished, a child works again only if its task or a prerequisite's answer has changed", async () => {
  const { chat } = await openChat();
  const child = await endpoint(({ text }) => text.match(/fault_\d/g).at(-1));
  const down = await endpoint(() => ({ status: 400 }));
  async function answers(fault, turn) {
    const children = [
      { id: "find", task: `Find ${fault}.` },
      { id: "check", task: "Check.", dependsOn: ["find"] },
      { id: "mend", task: "Mend.", model: down.model },
    ];
    const { records } = await lead(chat, children, { task: `Turn ${turn}.`, children: { model: child.model } });
    return [...records.slice(0, 2).map(({ text }) => text), child.requests.length];
  }
  expect(await answers("fault_1", 1)).toEqual(["fault_1", "fault_1", 2]);
  expect(await answers("fault_1", 2)).toEqual(["fault_1", "fault_1", 2]);
  expect(await answers("fault_2", 3)).toEqual(["fault_2", "fault_2", 4]);
  expect(await answers("fault_1", 4)).toEqual(["fault_1", "fault_1", 6]);
});

test("a tool that threw after its child completed gets the same answer again, for nothing", async () => {
  const { chat } = await openChat();
  const child = await endpoint(() => "Shipped.");
  const agent = await endpoint(inOrder(calling("ship"), calling("ship"), "Done."));
  let tries = 0;
  const ship = tool("ship", async (_, { runChildren }) => {
    const [{ text }] = await runChildren([{ id: "ship", task: "Ship.", model: child.model }]);
    if (tries++ === 0) throw new Error("No receipt");
    return text;
  });
  await chat.run({ model: agent.model, task, tools: [ship] });
  expect(resultsIn(agent.requests.at(-1).reading).at(-1)).toBe("Shipped.");
  expect(child.requests).toHaveLength(1);
});

test.runIf(LONG)("waiting for a prerequisite is neither the child's time nor the parent's silence", async () => {
  const { chat } = await openChat();
  const child = await endpoint(inOrder({ text: "word ".repeat(100), trickleMs: 40 }, "Done."));
  const children = [
    { id: "slow", task: "First." },
    { id: "next", task: "Second.", dependsOn: ["slow"], timeoutMs: 1000 },
  ];
  const running = lead(chat, children, { idleTimeoutMs: 600, children: { model: child.model } });
  await vi.waitUntil(async () => (await chat.runs()).some(({ waitingFor }) => waitingFor === "run: lead/slow"), 5000);
  const { run, records } = await running;
  expect([run, ...records].map(({ status }) => status)).toEqual(Array(3).fill("completed"));
});

const after = (id, ...dependsOn) => ({ id, task: "Go.", dependsOn });
test.each([
  [[after("a", "b"), after("b", "a"), after("c", "a"), after("d")], /cycle: a, b$/],
  [[after("a", "a")], /cycle: a$/],
  [[after("a", "z")], /names "z"/],
  [[after("a"), after("a")], /Two children/],
  [[{ id: "a" }], /children\[0\].*task/],
])("refuses a list that cannot run, and starts none of it (%#)", async (children, message) => {
  const { chat } = await openChat();
  const { agent } = await lead(chat, children);
  expect(resultsIn(agent.requests[1].reading)[0]).toMatch(message);
  expect(await chat.runs()).toHaveLength(1);
});

test.runIf(LONG)("a child's deadline leaves its parent time to use the partial result", async () => {
  const { chat } = await openChat();
  const child = await endpoint(handingOver(inOrder(calling("look"), { fault: "stall" })));
  const children = [{ task: "Dig.", model: child.model, tools: [look], timeoutMs: 60_000 }];
  const { run, records, agent } = await lead(chat, children, { timeoutMs: 3000 });
  expect(records).toMatchObject([{ status: "stopped", reason: "deadline" }]);
  expect(resultsIn(agent.requests[1].reading)[0]).toContain(HANDOVER);
  expect(run.status).toBe("completed");
});

test("cancelling a parent cancels its children, and a second start continues only the unfinished", async () => {
  const { chat } = await openChat();
  const child = await endpoint(inOrder("First done.", { fault: "stall" }, "Second done."));
  const stop = new AbortController();
  const children = [after("a"), after("b", "a")];
  const running = lead(chat, children, { signal: stop.signal, children: { model: child.model } });
  await vi.waitUntil(() => child.requests.length === 2, 5000);
  stop.abort();
  await running;
  expect((await chat.runs()).map(({ status }) => status)).toEqual(["cancelled", "completed", "cancelled"]);

  const { records } = await lead(chat, children, { children: { model: child.model } });
  expect(records).toMatchObject([
    { text: "First done.", attempt: 1 },
    { text: "Second done.", attempt: 2 },
  ]);
});

test("deleting a conversation deletes its children's and theirs, and deleting a fork does not", async () => {
  const { chat, engine } = await openChat();
  const child = await endpoint(inOrder(calling("nest"), "Done."));
  const nest = tool("nest", (_, { runChildren }) => runChildren([{ task: "Deeper." }]));
  await lead(chat, [{ task: "Go.", model: child.model, tools: [nest] }]);
  expect(await chat.runs()).toHaveLength(3);
  const { ids } = await chat.append([{ role: "user", content: "Thanks." }]);
  await (await chat.fork({ at: ids[0], id: "copy" })).delete();
  expect(await stored(engine)).toHaveLength(3);
  expect(await engine.list()).toMatchObject([{ id: "job" }]);
  await engine.delete("job");
  expect(await stored(engine)).toEqual([]);
});

test.each([
  ["fork", (chat, _, at) => chat.fork({ at, id: "copy" })],
  ["export", async (chat, engine) => engine.import(JSON.parse(JSON.stringify(await chat.export())), { id: "copy" })],
])("a %s keeps its children's conversations, and theirs, when its source is deleted", async (_, copyOf) => {
  const { chat, engine } = await openChat();
  const child = await endpoint(inOrder(calling("nest"), "Done."));
  const nest = tool("nest", (_, { runChildren }) => runChildren([{ task: "Deeper." }]));
  await lead(chat, [{ task: "Go.", model: child.model, tools: [nest] }]);
  const { ids } = await chat.append([{ role: "user", content: "Thanks." }]);
  const copy = await copyOf(chat, engine, ids[0]);
  await chat.delete();

  const tasks = [];
  for (const { conversationId } of (await copy.runs()).filter(({ role }) => role === "child")) {
    tasks.push((await (await engine.conversation(conversationId)).history())[0].content);
  }
  expect(tasks).toEqual(["Go.", "Deeper."]);
  await copy.delete();
  expect(await stored(engine)).toEqual([]);
});
