import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { casement } from "../../../test/cli.ts";
import { LONG } from "../../../test/long.ts";
import { mockFor } from "../../../test/mocks.ts";
import { scratchFile, scratchFolder } from "../../../test/scratch.ts";

const KEY = "sk-scripted-0123456789";
const call = (name, args) => ({ calls: [{ name, arguments: args }] });

/** Each arm's scripted model goes through `replies` in order, and answers any request for a summary. */
async function run(replies, turns, flags) {
  const folder = scratchFolder();
  mkdirSync(join(folder, "src"));
  writeFileSync(join(folder, "src/a.txt"), "one\ntwo\n");
  symlinkSync("src/a.txt", join(folder, "link.txt"));
  let step = 0;
  const summary = "The agent printed several long lists of numbers, and all of them came out well.";
  const reply = ({ turns }) =>
    /at most [\d,]+ words/.test(turns.at(-1).text) ? summary : replies[step++ % replies.length];
  const mock = await mockFor({ reply });
  const task = scratchFile("task.json", JSON.stringify({ folder: "A note.", system: "Be careful.", turns }));
  const args = ["bench", "--task", task, "--folder", folder, "--base-url", mock.url, "--model", "scripted", ...flags];
  const env = {
    TMPDIR: scratchFolder(),
    CASEMENT_API_KEY: KEY,
    CASEMENT_MAINTENANCE_KEY: "other",
    COPY: `Bearer ${KEY}`,
    PLAIN: "kept",
  };
  return { mock, folder, ...(await casement(args, { env })) };
}

const resultsIn = (mock) =>
  mock.requests.at(-1).reading.turns.flatMap(({ results }) => results.map(({ text }) => text));

it("works in a copy with its four tools, and keeps the keys from the model's commands", async () => {
  const replies = [
    call("edit_file", { path: "link.txt", old: "two", new: "$& three" }),
    call("read_file", { path: "src/a.txt", offset: 2, limit: 1 }),
    call("write_file", { path: "new/b.txt", content: "b" }),
    call("bash", { command: "env; sleep 600 & exit 3" }),
    call("edit_file", { path: "src/a.txt", old: "absent", new: "" }),
    call("write_file", { path: "../outside.txt", content: "" }),
    call("read_file", { file: 1 }),
    call("fly", {}),
    "Done.",
  ];
  const { mock, folder, out, err, status } = await run(replies, ["Go."], ["--arms", "full", "--json"]);
  const [arm] = JSON.parse(out).arms;
  expect([status, arm.steps, arm.answers]).toEqual([0, 9, ["Done."]]);
  expect(arm.calls).toEqual({ edit_file: 2, read_file: 2, write_file: 2, bash: 1, fly: 1 });
  expect(err).toContain("run on this machine");

  const [, read, , shell, ...failures] = resultsIn(mock);
  expect(read).toBe("2\t$& three\n[3 lines in all]");
  expect(shell).toMatch(/PLAIN=kept.*\[exit 3\]$/s);
  expect(shell).not.toMatch(new RegExp(`${KEY}|CASEMENT_\\w*KEY`));
  expect(failures).toEqual(Array(4).fill(expect.stringMatching(/^Error: /)));
  expect(readFileSync(join(arm.folder, "new/b.txt"), "utf8")).toBe("b");
  expect(existsSync(join(arm.folder, "../outside.txt"))).toBe(false);
  expect([readdirSync(folder).sort(), readFileSync(join(folder, "src/a.txt"), "utf8")]).toEqual([
    ["link.txt", "src"],
    "one\ntwo\n",
  ]);
  expect(mock.refusals).toEqual([]);
});

it.runIf(LONG)("bills each arm for all its calls, and holds the two that hide to the budget", async () => {
  const printing = Array.from({ length: 12 }, (_, at) => call("bash", { command: `seq ${at}000 ${at}400` }));
  const { mock, out } = await run([...printing, "Done."], ["Go.", "Again."], ["--budget", "9000", "--json"]);
  const [full, summary, ours] = JSON.parse(out).arms;
  for (const arm of [full, summary, ours])
    expect(arm).toMatchObject({ answers: ["Done.", "Done."], calls: { bash: 24 } });
  expect(full.steps).toBe(26);
  expect(summary.steps).toBeGreaterThan(26);
  expect(full.steps + summary.steps + ours.steps).toBe(mock.requests.length);
  expect(Math.max(summary.peak, ours.peak)).toBeLessThan(full.peak / 2);
  expect(ours.bill).toBeLessThan(full.bill);
  expect(mock.refusals).toEqual([]);
});

it.each([
  [call("bash", { command: "true" }), "stopped: turn 1 was not over after 3 steps"],
  [{ status: 401 }, /stopped: .*401/],
])("reports an arm that stops, with status 2 (%#)", async (reply, reason) => {
  const { out, status } = await run([reply], ["Go."], ["--arms", "casement", "--max-steps", "3"]);
  expect(out).toMatch(reason);
  expect(out).toMatch(/^Casement +0 of 1 /m);
  expect(status).toBe(2);
});

it.each([
  ["--task t.json", "--task needs --folder"],
  ["run.json --model m", "--model is only for --task"],
  ["--task t.json --arms full,best", "Expected some of full,summary,casement"],
  ["--json", "missing required argument 'files'"],
])("refuses `bench %s`", async (line, problem) => {
  expect(await casement(["bench", ...line.split(" ")])).toMatchObject({
    status: 1,
    err: expect.stringContaining(problem),
  });
});
