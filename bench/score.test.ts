import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { transcriptOf } from "../test/transcripts.ts";
import { batchedTrimming, clearingResults, fullHistory } from "./baselines.ts";
import { casement } from "./casement.ts";
import { recordingOf } from "./recording.ts";
import { score } from "./score.ts";

const round = (id, args, content) => [
  {
    role: "assistant",
    tool_calls: [{ id, type: "function", function: { name: "run", arguments: JSON.stringify(args) } }],
  },
  { role: "tool", tool_call_id: id, content },
];
const user = { role: "user", content: "Fix it." };
const withView = (pick) => ({
  name: "test",
  run: ({ transcript, steps, send }) => {
    for (const index of steps) send({ messages: pick(transcript.messages.slice(0, index)) });
  },
});
const newestRound = withView((past) => [user, ...past.slice(1).slice(-2)]);
const scoreOf = (messages, policy) => score(recordingOf(transcriptOf({ messages })), policy, { budget: 1000 });

describe("starved steps", () => {
  const reusing = (text) => [
    user,
    ...round("a", {}, `see ${text} here`),
    ...round("b", {}, "ok"),
    ...round("c", { text }, "ok"),
  ];

  it.each(["src/app.ts", "getUserName", "北京大学", 'a line that says "so" at some length'])(
    "counts a hidden %s",
    async (text) => {
      expect(await scoreOf(reusing(text), newestRound)).toMatchObject({ needySteps: 1, starvedSteps: 1 });
      expect(await scoreOf(reusing(text), fullHistory)).toMatchObject({ needySteps: 1, starvedSteps: 0 });
    },
  );

  it("needs neither plain words nor what is new", async () => {
    expect((await scoreOf(reusing("ordinary"), newestRound)).needySteps).toBe(0);
    expect((await scoreOf([user, ...round("a", { path: "new_file.ts" }, "new_file.ts")], newestRound)).needySteps).toBe(
      0,
    );
  });

  it("accepts the text from a stub", async () => {
    const stubbed = withView(() => [{ role: "user", content: "Fix it. You read src/app.ts." }]);
    expect((await scoreOf(reusing("src/app.ts"), stubbed)).starvedSteps).toBe(0);
  });
});

describe("faults", () => {
  const messages = [
    user,
    ...round("a", {}, "a result that is long enough to count"),
    { role: "assistant", content: "Done." },
  ];
  it.each([
    ["a result has no call", (past) => past.filter(({ role }) => role !== "assistant")],
    ["a call has no result", (past) => past.map((m) => (m.role === "tool" ? { role: "user", content: m.content } : m))],
    ["it ends on a reply", (past) => past.slice(0, 2)],
    ["it has no user message", (past) => past.slice(1)],
    ["the user's latest message is missing", (past) => past.with(0, { role: "user", content: "Go." })],
    ["the newest round is missing", () => [user]],
  ])("reports that %s", async (fault, pick) => {
    expect((await scoreOf(messages, withView(pick))).faults.at(-1)).toBe(`run.json:messages[3]: ${fault}`);
  });

  it("refuses a policy that skips a step", async () => {
    await expect(scoreOf(messages, { name: "idle", run() {} })).rejects.toThrow("idle sent 0 requests for the 2 steps");
  });
});

const shared = join(import.meta.dirname, "../../shared");

describe.skipIf(!existsSync(shared))("beside an independent scorer", () => {
  it.each(["cc-log-viewer", "harbor-zh-widesearch-claude", "holmes-k8s"])(
    "agrees within a fiftieth on %s",
    async (name) => {
      const witness = await import(join(shared, "tools/score.mjs"));
      const file = join(shared, `transcripts/long/${name}.json`);
      const recording = recordingOf(transcriptOf(JSON.parse(readFileSync(file, "utf8"))));
      const loaded = witness.load(file);
      for (const policy of [fullHistory, batchedTrimming, clearingResults, casement({ contextLimit: 200_000 })]) {
        const requests = [];
        const send = (trial) => (request) => {
          requests.push(request);
          trial.send(request);
        };
        const watched = { ...policy, run: (trial) => policy.run({ ...trial, send: send(trial) }) };
        const ours = await score(recording, watched, { budget: 32_000 });
        const theirs = await witness.score(loaded, requests);
        expect(Math.abs(ours.bill / theirs.bill - 1)).toBeLessThan(0.02);
        expect(Math.abs(ours.starvedSteps / ours.needySteps - theirs.starved)).toBeLessThanOrEqual(
          0.02 * theirs.starved,
        );
      }
    },
  );
});
