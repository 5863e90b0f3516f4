import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { priceOf } from "../../../bench/meter.ts";
import { syntheticTranscript } from "../../../bench/synthetic.ts";
import { printed } from "../../../test/cli.ts";
import { LONG, sized } from "../../../test/long.ts";
import { mockFor } from "../../../test/mocks.ts";
import { sum } from "../../core/tokens.ts";
import { DEFAULT_PRICES } from "../../protocol/prices.ts";
import { runReplay } from "../replay/run.ts";
import { runBench } from "./run.ts";

const folder = mkdtempSync(join(tmpdir(), "casement-bench-"));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name, log) {
  writeFileSync(join(folder, name), JSON.stringify(log));
  return join(folder, name);
}

const { messages, switches } = sized({ short: { messages: 80, switches: 8 }, long: { messages: 150, switches: 16 } });
const files = [1, 2].map((seed) => saved(`run-${seed}.json`, syntheticTranscript(messages, seed)));
const [file] = files;
const withFact = (message, at) =>
  message.role === "tool"
    ? {
        ...message,
        content: `${message.content}\nOn node n${at} the worker stopped with QuotaError: disk ${at} is over its limit`,
      }
    : message;
const factual = saved("facts.json", { messages: syntheticTranscript(150).messages.map(withFact) });
const usual = { budget: 8000, contextLimit: 200_000, tools: "all", sweep: [8000], visit: 10, questions: 6, seed: 1 };

const shown = async (run, input, flags) => (await printed(() => run(input, { ...usual, ...flags }))).out;

const json = async (run, input, flags) => JSON.parse(await shown(run, input, { ...flags, json: true }));

const mockThat = (reply) => mockFor({ reply });

it("prints every policy beside the usual compaction, and draws those that have a sweep", async () => {
  const chart = join(folder, "chart.svg");
  const text = await shown(runBench, sized({ short: [file], long: files }), { chart, sweep: [16_000] });
  expect(text).toMatch(/^full history +1\.000 +0\.0%/m);
  expect(text).toMatch(/^summary and tail +\d\.\d+ +\d+\.\d% /m);
  expect(text).toMatch(/^usual compaction, at 160,000 +1\.000 /m);
  const svg = readFileSync(chart, "utf8");
  expect(svg).toMatch(/^<svg .*>Casement<.*>16k<|^<svg .*>16k<.*>Casement</s);
  expect(svg).toContain("summary and tail");
  expect(svg).not.toContain("usual compaction");
});

it("gives the same bill as replay", async () => {
  const { points } = await json(runBench, [file]);
  expect(points.at(-1).transcripts[0]).toMatchObject((await json(runReplay, [file])).casement);
});

it("bills a maintenance model's calls as its provider counted them, in replay too", async () => {
  const mock = await mockThat(() => "The agent read and edited several files, and ran their tests, which pass.");
  const flags = { maintenanceUrl: mock.url, maintenanceModel: "scripted" };
  const { casement } = await json(runReplay, [file], flags);
  const spends = mock.requests.map((r) => ({ input: r.inputTokens, cached: r.cachedTokens, output: r.outputTokens }));
  expect(spends.length).toBeGreaterThan(0);
  expect(casement.maintenance).toBeCloseTo(sum(spends.map((spend) => priceOf(spend, DEFAULT_PRICES))));

  const [summary, ours] = (await json(runBench, [file], flags)).points.slice(-2);
  expect(summary.policy).toBe("summary and tail");
  expect(Math.min(summary.maintenance, ours.maintenance)).toBeGreaterThan(0);
  expect(mock.refusals).toEqual([]);
});

it("accounts for each fold and checkpoint", async () => {
  // Long enough for the first fold to have paid.
  const file = saved("paid.json", syntheticTranscript(150, 1));
  const [{ rewrites }] = (await json(runBench, [file], { rewrites: true })).transcripts;
  expect(rewrites).toHaveLength((await json(runReplay, [file])).rewrites);
  expect(rewrites[0].paidAt).toBeGreaterThanOrEqual(rewrites[0].step);
  expect(rewrites[0].digests[0].outputTokens).toBeLessThan(rewrites[0].digests[0].sourceTokens);
});

it.runIf(LONG)("charges windows for their switches, and judges every arm on the same steps", async () => {
  const [one, windows, scoped] = (await json(runBench, files, { windows: true })).totals;
  expect([one.switches, windows.switches, scoped.switches]).toEqual([0, switches, switches]);
  expect([windows.steps, scoped.steps]).toEqual([one.steps, one.steps]);
  await expect(runBench([file], { ...usual, windows: true })).rejects.toThrow("at least two transcripts");
});

it("marks a scripted reader right just where the answer is before it", async () => {
  const { questions } = await json(runBench, [factual], { exam: true });
  const mock = await mockThat(({ text, turns }) => {
    const asked = turns.findLast(({ role }) => role === "user").text;
    const { answer } = questions.find(({ before, after }) => asked.endsWith(`${before}____${after}`));
    return text.includes(answer) ? answer : "unknown";
  });
  const sat = await json(runBench, [factual], { exam: true, examUrl: mock.url, examModel: "scripted" });
  expect(sat.questions.some(({ present }) => present.search && !present.view)).toBe(true);
  for (const { present, answers } of sat.questions) {
    expect({ trimming: answers.trimming.correct, view: answers.view.correct, search: answers.search.correct }).toEqual(
      present,
    );
  }
  expect(mock.refusals).toEqual([]);
});

it("ends the exam when the endpoint refuses, and does not count that against a policy", async () => {
  const mock = await mockThat(() => ({ status: 401 }));
  const flags = { ...usual, exam: true, examUrl: mock.url, examModel: "scripted" };
  await expect(runBench([factual], flags)).rejects.toMatchObject({ code: "rejected" });
});

it("names the transcript that cannot fit the context limit", async () => {
  await expect(runBench([file], { ...usual, budget: 100, contextLimit: 100, sweep: [] })).rejects.toThrow("run-1.json");
});

it("refuses a transcript with nothing to score, and a sweep past the limit", async () => {
  const unanswered = saved("unanswered.json", { messages: [{ role: "user", content: "Hello?" }] });
  await expect(runBench([unanswered], usual)).rejects.toThrow("unanswered.json");
  await expect(runBench([file], { ...usual, sweep: [300_000] })).rejects.toThrow("over the context limit");
});
