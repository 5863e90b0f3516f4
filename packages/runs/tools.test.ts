import * as Effect from "effect/Effect";
import { expect, test, vi } from "vitest";
import { inOrder } from "../../test/mock-provider/index.ts";
import { calling, endpoint, openChat, resultsIn, tool } from "../../test/runs.ts";

const parameters = {
  type: "object",
  properties: { amount: { type: "integer", minimum: 1 } },
  required: ["amount"],
  additionalProperties: false,
};

test.each([
  [{ amount: 5 }, [], /^paid$/],
  [{ amount: 5, expectedWindowId: "main" }, ["pay"], /^paid$/],
  [{ amount: "five" }, [], /^Not run.*amount.*integer/],
  [{ amount: -5 }, [], /^Not run.*amount.*less than 1/],
  [{}, [], /^Not run.*required.*amount/],
])("a tool runs only with arguments that fit its parameters: %j", async (args, guardedTools, told) => {
  const { chat } = await openChat({ guardedTools });
  const agent = await endpoint(inOrder({ calls: [{ name: "pay", arguments: args }] }, "Done."));
  const execute = vi.fn(() => "paid");
  await chat.run({ model: agent.model, task: "Pay.", tools: [{ name: "pay", description: "", parameters, execute }] });
  const [result] = resultsIn(agent.requests.at(-1).reading);
  expect(result).toMatch(told);
  expect(execute).toHaveBeenCalledTimes(result === "paid" ? 1 : 0);
});

test("a tool's effect is run, and its value or its error is the result", async () => {
  const { chat } = await openChat();
  const agent = await endpoint(inOrder(calling("pay", "refund"), "Done."));
  const tools = [
    tool("pay", () => Effect.sync(() => "paid")),
    tool("refund", () => Effect.fail(new Error("Too late"))),
  ];
  await chat.run({ model: agent.model, task: "Pay.", tools });
  expect(resultsIn(agent.requests.at(-1).reading)).toEqual(["paid", "The tool failed: Too late"]);
});

test("a tool's effect is interrupted with its run", async () => {
  const { chat } = await openChat();
  const agent = await endpoint(inOrder(calling("wait"), "Done."));
  const cancel = new AbortController();
  const interrupted = vi.fn();
  const waiting = Effect.sync(() => setImmediate(() => cancel.abort())).pipe(
    Effect.andThen(Effect.never),
    Effect.onInterrupt(() => Effect.sync(interrupted)),
  );
  await chat.run({ model: agent.model, task: "Wait.", tools: [tool("wait", () => waiting)], signal: cancel.signal });
  expect(interrupted).toHaveBeenCalledOnce();
});

const circular = { paid: true };
circular.self = circular;

test.each([
  ["a bigint", { id: 12345678901234567890n }, /^{"id":"12345678901234567890"}$/],
  [
    "a map, a set or an error",
    [new Map([["a", 1]]), new Set([2]), Object.assign(new Error("late"), { code: 3 })],
    /^\[\[\["a",1]],\[2],{"code":3,"message":"late"}]$/,
  ],
  ["itself", circular, /^The tool ran, but/],
])("a tool whose result holds %s has not failed", async (_, value, expected) => {
  const { chat } = await openChat();
  const agent = await endpoint(inOrder(calling("pay"), "Paid."));
  await chat.run({ model: agent.model, task: "Pay.", tools: [tool("pay", () => value)] });
  expect(resultsIn(agent.requests.at(-1).reading)).toEqual([expect.stringMatching(expected)]);
});
