import { describe, expect, test } from "vitest";
import type { Policy } from "../../packages/library/index.ts";
import { call, calling, filler } from "../chat.ts";
import { inOrder } from "../mock-provider/index.ts";
import { endpoint, tool } from "../runs.ts";
import { expectAll, SETTINGS, SMALL, SOME_SETTINGS, startSession, stubsIn } from "./session.ts";

describe("keep rules", () => {
  const report = (name) => filler(name, 700);

  test.each(SOME_SETTINGS)("all keeps every result whole, and latest the newest ($label)", async (settings) => {
    const session = await startSession({ ...settings, keep: { ledger: "all", gauge: "latest" } });
    for (const name of ["first", "second"]) {
      await session.step("ledger", { name }, report(`${name}-ledger`));
      await session.step("gauge", { name }, report(`${name}-gauge`));
      await session.work();
    }
    await session.always((view) => expectAll(view, ["first-ledger", "second-ledger", "second-gauge"].map(report)));
    expect(await session.view()).not.toContain(report("first-gauge"));
  });

  test("a call that failed does not replace the latest", async () => {
    const session = await startSession({ ...SETTINGS[1], keep: { gauge: "latest" } });
    await session.step("gauge", {}, report("good"));
    await session.step("gauge", {}, "Timed out", { failed: true });
    await session.always((view) => expectAll(view, [report("good"), "Timed out"]));
  });

  test("a failure is let go once a later call has succeeded", async () => {
    const session = await startSession({ ...SETTINGS[1], keep: { gauge: "latest" } });
    await session.step("gauge", {}, report("bad"), { failed: true });
    await session.step("gauge", {}, report("good"));
    expect(await session.age()).not.toContain(report("bad"));
  });

  test("nor does one that was interrupted, in a format with no flag for failure", async () => {
    const session = await startSession({ ...SMALL, keep: { gauge: "latest" } });
    await session.step("gauge", {}, report("good"));
    await session.chat.append([calling(call("gauge", {}))]);
    await session.always((view) => expect(view).toContain(report("good")));
  });

  test("nor does a run's tool that threw", async () => {
    const session = await startSession({ ...SMALL, keep: { gauge: "latest" }, maintenance: false });
    await session.step("gauge", {}, report("good"));
    const agent = await endpoint(inOrder({ calls: [{ name: "gauge", arguments: {} }] }, "It is down."));
    const tools = [tool("gauge", () => Promise.reject(new Error("Timed out")))];
    await session.chat.run({ model: agent.model, task: "Read the gauge.", tools });
    await session.always((view) => expectAll(view, [report("good"), "Timed out"]));
  });
});

describe("pins", () => {
  test.each(SOME_SETTINGS)("a pinned message and result stay until they are unpinned ($label)", async (settings) => {
    const session = await startSession(settings);
    const [message, output] = [filler("message", 900), filler("output", 900)];
    await session.say(message, { pin: true });
    const id = await session.step("Bash", { command: "make report" }, output, { pin: true });
    await session.answer("Done.");
    await session.say("Carry on.");
    await session.always((view) => expectAll(view, [message, output]));
    await session.chat.unpin([id]);
    const view = await session.age();
    expect(view).toContain(message);
    expect(view).not.toContain(output);
  });

  test("pinned text past the budget is sent, and not every step is a rewrite", async () => {
    const session = await startSession(SMALL);
    const contract = filler("contract", 12_000);
    await session.step("Read", { path: "contract.txt" }, contract, { pin: true });
    await session.work(30);
    expect(await session.view()).toContain(contract);
    expect(await session.rewrites()).toBeLessThanOrEqual(10);
  });

  test("past the limit the request fails, names the pins, and works again once they are off", async () => {
    const session = await startSession({ ...SMALL, contextLimit: 10_000 });
    const id = await session.step("Read", { path: "contract.txt" }, filler("contract", 14_000), { pin: true });
    const error = await session.view().catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "context_overflow", message: expect.stringMatching(/pinned \d{5}/) });
    await session.chat.unpin([id]);
    expect(await session.view()).toContain("contract line 0");
  });
});

describe("a host's own policy", () => {
  const lastTwoRounds: Policy = {
    plan({ parts }) {
      const rounds = parts.filter((part) => part.kind === "round");
      return rounds.length < 5 ? undefined : { hide: rounds.slice(0, -2).map(({ id }) => id), digestTokens: 200 };
    },
    digest: ({ hidden }) =>
      hidden
        .filter((part) => part.kind === "round")
        .map(({ id, exchanges }) => ({ id, kind: "call", text: `Used ${exchanges[0]?.call.name}` })),
  };

  test.each(SOME_SETTINGS)("decides what is hidden and what stubs say ($label)", async (settings) => {
    const session = await startSession({ ...settings, policy: lastTwoRounds });
    await session.work(5);
    const view = await session.view();
    expect(stubsIn(view).match(/#\d+ Used search_docs/g)).toHaveLength(3);
    expect([3, 4].map((page) => view.includes(`page${page} line`))).toEqual([false, true]);
  });

  test("cannot hide a pin, the request or the newest round", async () => {
    const policy = { plan: ({ parts }) => ({ hide: parts.map(({ id }) => id), digestTokens: 0 }), digest: () => [] };
    const session = await startSession({ ...SMALL, policy }, "The task.");
    await session.step("Bash", {}, "pinned output", { pin: true });
    await session.work(3);
    expectAll(await session.view(), ["The task.", "pinned output", "page3 line"]);
  });

  test("that hides nothing is still kept within the budget", async () => {
    const sizes = [];
    const policy = { plan: () => undefined, digest: () => [] };
    const session = await startSession({ ...SMALL, policy, onRewrite: ({ after }) => sizes.push(after) });
    await session.work(30);
    expect(sizes.length).toBeGreaterThan(0);
    expect(Math.max(...sizes)).toBeLessThan(SMALL.budget);
  });
});
