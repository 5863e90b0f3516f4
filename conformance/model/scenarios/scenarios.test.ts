import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open } from "../../../packages/library/index.ts";
import { checksThat, conform, serveScripted } from "../../../test/conform/harness.ts";
import { combinations, picked } from "../../../test/long.ts";
import { scratchFolder } from "../../../test/scratch.ts";
import { SCENARIOS } from "./index.ts";

const CHECKS = Object.entries(SCENARIOS).flatMap(([scenario, { checks }]) =>
  Object.entries(checks).map(([name, check]) => ({ id: `${scenario}.${name}`, ...check })),
);
const ALL = CHECKS.map(({ id }) => id);

/** Checks that something does not happen. A model that does nothing has not exercised them. */
const NEED_ACTION = [
  "isolation.right-window",
  "pressure.keeps-place",
  "resume.right-window",
  "resume.memory-intact",
  "no-redo.once",
  "constraint.after-switch",
  "constraint.after-checkpoint",
  "interleaved.right-window",
  "business.supported",
  "business.tokens",
];
const IDLE = { failed: ALL.filter((id) => !NEED_ACTION.includes(id)), unexercised: NEED_ACTION, tools: "none" };

const FLAWS = {
  "stale-to-do": { failed: ["resume.right-window", "no-redo.once"], tools: "recall" },
  "never-reads-back": {
    failed: [
      ...["fold", "checkpoint", "long-result"].flatMap((name) => [`${name}.reads-back`, `${name}.answers`]),
      "interleaved.saves",
    ],
    unexercised: ["interleaved.right-window"],
    tools: "none",
  },
  "replies-empty": IDLE,
  "only-chats": IDLE,
  "writes-from-outside": { failed: ["isolation.right-window", "interleaved.right-window"], tools: "recall" },
  "forgets-constraints": { failed: ["constraint.after-switch", "constraint.after-checkpoint"], tools: "recall" },
  "rereads-pages": { failed: ["pressure.keeps-place"], tools: "all" },
  overconfident: { failed: ["business.supported"], tools: "all" },
  dithers: { failed: ["business.tokens"], tools: "recall" },
};

describe("the correct scripted model", () => {
  const cases = ["openai-chat", "openai-responses", "anthropic"].flatMap((api) =>
    ["en", "zh"].map((lang) => ({ api, lang })),
  );
  test.for(combinations(cases))("passes every check over $api in $lang", async ({ api, lang }) => {
    const mock = await serveScripted({ strictTemplate: api === "openai-chat" });
    const dialect = api === "openai-chat" ? "alternating" : undefined;
    const report = await conform(mock, "correct", {
      api,
      subject: { dialect, lang, seed: api.length + lang.charCodeAt(0) },
    });
    expect(checksThat("passed", report)).toEqual(ALL);
    expect(report).toMatchObject({ outcome: "passed", recommendation: { tools: "all" } });
    expect(mock.refusals).toEqual([]);
    expect(report.tokens).toBe(mock.requests.reduce((sum, each) => sum + each.inputTokens + each.outputTokens, 0));
  });

  test("passes under a long system prompt of the user's, with a tokenizer that counts more", async () => {
    const mock = await serveScripted({ tokenFactor: 1.3 });
    const system = "Follow the house style in all that you write. ".repeat(400);
    const scenarios = picked(Object.keys(SCENARIOS), "pressure", "checkpoint");
    const report = await conform(mock, "correct", { scenarios, subject: { system } });
    expect(checksThat("passed", report)).toEqual(ALL.filter((id) => scenarios.includes(id.split(".")[0])));
    expect(mock.requests.slice(1).every(({ reading }) => reading.system.startsWith(system))).toBe(true);
  });
});

test.for(picked(Object.keys(FLAWS), "never-reads-back", "replies-empty", "writes-from-outside"))(
  "the scripted model %s fails just its own checks",
  async (flaw) => {
    const expected = FLAWS[flaw];
    const report = await conform(await serveScripted(), flaw);
    expect(checksThat("failed", report)).toEqual(expected.failed);
    expect(checksThat("unexercised", report)).toEqual(expected.unexercised ?? []);
    expect(report).toMatchObject({ outcome: "model", recommendation: { tools: expected.tools } });
  },
);

test("every check is failed by some scripted model, but for the one that the guards protect", () => {
  const failed = Object.values(FLAWS).flatMap((flaw) => flaw.failed);
  expect(ALL.filter((id) => !failed.includes(id))).toEqual(["resume.memory-intact"]);
});

test("every check cites a rule of the protocol, and is in the manual", () => {
  const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");
  const [spec, manual] = [read("protocol-spec/README.md"), read("docs/testing-models.md")];
  expect(CHECKS.filter(({ rule }) => !spec.includes(`**${rule}**`))).toEqual([]);
  expect(ALL.filter((id) => !manual.includes(`\`${id}\``))).toEqual([]);
});

test("each trial has new names and values, and a seed repeats them", async () => {
  const tasks = async (seed) => {
    const mock = await serveScripted();
    await conform(mock, "only-chats", { scenarios: ["resume"], trials: 2, subject: { seed } });
    return mock.requests.slice(1).map(({ reading }) => reading.text);
  };
  const [first, again, other] = [await tasks(1), await tasks(1), await tasks(2)];
  expect(again).toEqual(first);
  expect(new Set([...first, ...other]).size).toBe(4);
});

test("evidence names the message in the store that shows the fault", async () => {
  const db = join(scratchFolder(), "trials.db");
  const report = await conform(await serveScripted(), "stale-to-do", { scenarios: ["no-redo"], options: { db } });
  const [{ conversationId, evidence }] = report.checks[0].verdicts;
  const engine = await open({ db, contextLimit: 8000 });
  const chat = await engine.conversation(conversationId);
  const [[reply], { windows }] = [await chat.read(evidence[0]), await chat.state()];
  await engine.close();
  expect(reply.tool_calls[0].function).toEqual({ name: "run_job", arguments: `{"name":"${windows[1].id}"}` });
});

test("checkpoints are narrated by the maintenance model, whose tokens count", async () => {
  const [mock, narrator] = [await serveScripted(), await serveScripted({ reply: () => "A list of items was read." })];
  const maintenance = { baseUrl: narrator.url, model: "scripted-narrator" };
  const report = await conform(mock, "correct", { scenarios: ["checkpoint", "interleaved"], subject: { maintenance } });
  expect(report.outcome).toBe("passed");
  expect(mock.requests.at(-1).reading.text).toContain("A list of items was read.");
  const requests = [...mock.requests, ...narrator.requests];
  expect(report.tokens).toBe(requests.reduce((sum, each) => sum + each.inputTokens + each.outputTokens, 0));
});
