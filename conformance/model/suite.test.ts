import { join } from "node:path";
import { expect, test } from "vitest";
import { checksThat, conform, serveScripted } from "../../test/conform/harness.ts";
import { scriptedModels } from "../../test/conform/scripted-models.ts";
import { scratchFolder } from "../../test/scratch.ts";

const scenarios = ["resume", "no-redo"];
const billed = ({ requests }) => requests.reduce((sum, each) => sum + each.inputTokens + each.outputTokens, 0);
const afterProbe = (reply) => ({ reply: (request) => (request.index === 0 ? scriptedModels(request) : reply) });

test("a refused probe ends the suite before any trial", async () => {
  const mock = await serveScripted({ reply: () => ({ status: 401 }) });
  const report = await conform(mock, "correct");
  expect(report).toMatchObject({ outcome: "endpoint", stop: { code: "rejected" }, trials: [] });
  expect(mock.requests).toHaveLength(1);
});

test.for(["standard", "neither"])("a failing endpoint is not held against the model (%s)", async (variant) => {
  const report = await conform(await serveScripted(afterProbe({ status: 500 })), "correct", { variants: [variant] });
  expect(report).toMatchObject({ outcome: "endpoint", stop: { code: "server_error" } });
  expect(report.trials).toHaveLength(3);
  expect([...checksThat("failed", report), ...checksThat("passed", report)]).toEqual([]);
  expect(report.recommendation.tools).toBeUndefined();
});

test("reasoning that uses up the output is an exhausted budget", async () => {
  const report = await conform(await serveScripted(afterProbe({ fault: "length" })), "correct", { scenarios });
  expect(report.outcome).toBe("budget");
  expect(checksThat("failed", report)).toEqual([]);
});

test("going in circles is the model's failure", async () => {
  const mock = await serveScripted(afterProbe({ calls: [{ name: "read_file", arguments: { path: "x" } }] }));
  const report = await conform(mock, "correct", { scenarios: ["long-result"] });
  expect(report.outcome).toBe("model");
  expect(report.trials[0].runs).toMatchObject([{ status: "stopped", reason: "agent_loop_step_limit_exceeded" }]);
});

test("the token cap holds, and raising it resumes the suite", async () => {
  const [mock, db] = [await serveScripted(), join(scratchFolder(), "trials.db")];
  const earlier = await conform(mock, "correct", { scenarios, trials: 3, maxTokens: 9000, options: { db } });
  expect(earlier.outcome).toBe("budget");
  expect(billed(mock)).toBeLessThanOrEqual(9000);
  expect(checksThat("failed", earlier)).toEqual([]);

  const report = await conform(mock, "correct", { scenarios, trials: 3, options: { db, earlier } });
  expect(report.outcome).toBe("passed");
  expect(report.trials).toHaveLength(6);
  expect(report.tokens).toBe(billed(mock));
});

test("an interrupted suite resumes without repeating a finished trial", async () => {
  const [interruption, db] = [new AbortController(), join(scratchFolder(), "trials.db")];
  const mock = await serveScripted({
    reply(request) {
      if (request.index === 4) interruption.abort();
      return scriptedModels(request);
    },
  });
  const earlier = await conform(mock, "correct", { scenarios, options: { db, signal: interruption.signal } });
  expect(earlier.outcome).toBe("interrupted");

  const sent = mock.requests.length;
  const report = await conform(mock, "correct", { scenarios, options: { db, earlier } });
  expect(report.outcome).toBe("passed");
  expect(report.trials[0]).toEqual(earlier.trials[0]);
  expect(mock.requests.slice(sent).map(({ reading }) => reading.tools[0])).toEqual(["read_file", "run_job", "run_job"]);
});

test("trials under other settings are never mixed into a report", async () => {
  const mock = await serveScripted();
  const earlier = await conform(mock, "correct", { scenarios });
  await expect(conform(mock, "only-chats", { options: { earlier } })).rejects.toThrow(/model: "scripted-correct" →/);
});

test("a context too small for the trials is refused", async () => {
  const mock = await serveScripted({ server: "llama.cpp", contextLimit: 2048 });
  await expect(conform(mock, "correct")).rejects.toThrow("Its context is 2048 tokens, and the trials need 4000");
});

test("passing some scenarios is no ground for advice", async () => {
  const report = await conform(await serveScripted(), "correct", { scenarios });
  expect(report.outcome).toBe("passed");
  expect(report.recommendation.tools).toBeUndefined();
});
