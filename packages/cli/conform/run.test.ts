import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compare } from "../../../conformance/model/report/compare.ts";
import { SCENARIOS } from "../../../conformance/model/scenarios/index.ts";
import { VARIANTS } from "../../../conformance/model/switches.ts";
import { casement } from "../../../test/cli.ts";
import { conform, serveScripted } from "../../../test/conform/harness.ts";
import { scriptedModels } from "../../../test/conform/scripted-models.ts";
import { LONG } from "../../../test/long.ts";
import { scratchFolder } from "../../../test/scratch.ts";
import { SCENARIO_NAMES, VARIANT_NAMES } from "./command.ts";
import { readResults, saveReport } from "./files.ts";
import { reportPage } from "./page.ts";
import { reportText } from "./text.ts";

const env = { CASEMENT_API_KEY: "key-for-the-mock" };

const conformCommand = (args, started?) => casement(["conform", ...args], { env, started });

const scenarios = ["resume"];

test("the flags offer the suite's scenarios and variants", () => {
  expect([SCENARIO_NAMES, VARIANT_NAMES]).toEqual([Object.keys(SCENARIOS), Object.keys(VARIANTS)]);
});

test.runIf(LONG)("a killed suite resumes, and its key goes to the endpoint and into no report", async () => {
  const out = scratchFolder();
  let child = { kill: (_signal) => false };
  const mock = await serveScripted({
    reply(request) {
      if (request.index === 4) child.kill("SIGKILL");
      return scriptedModels(request);
    },
  });
  const args = ["--base-url", mock.url, "--model", "scripted-correct", "--scenarios", "resume", "--out", out, "--json"];
  await conformCommand(args, (started) => {
    child = started;
  });
  const { status, out: stdout, err: stderr } = await conformCommand(args);
  expect(stderr).toContain("with 1 of its trials");
  expect(status).toBe(0);
  expect(JSON.parse(stdout).checks.map(({ passed }) => passed)).toEqual([5, 5, 5]);
  expect(mock.requests[0].headers.authorization).toBe("Bearer key-for-the-mock");
  for (const file of ["report.json", "report.html", "trials.db"]) {
    expect(readFileSync(join(out, file), "latin1")).not.toContain("key-for-the-mock");
  }
});

test("the exit status tells the model's failure from the endpoint's", async () => {
  const statusWith = async ({ url }) => {
    const args = ["--base-url", url, "--model", "scripted-stale-to-do", "--scenarios", "resume", "--trials", "1"];
    return (await conformCommand([...args, "--out", scratchFolder()])).status;
  };
  const mocks = [await serveScripted(), await serveScripted({ reply: () => ({ status: 401 }) })];
  expect(await Promise.all(mocks.map(statusWith))).toEqual([2, 3]);
});

test("a comparison calls a check worse only when its trials show that", async () => {
  const mock = await serveScripted();
  const both = async (trials) => [
    await conform(mock, "correct", { scenarios, trials }),
    await conform(mock, "stale-to-do", { scenarios, trials }),
  ];
  expect(compare(...(await both(1))).changes.map(({ finding }) => finding)).toEqual(["unclear", "same", "same"]);

  const [reports, folders] = [await both(5), [scratchFolder(), scratchFolder()]];
  await Promise.all(folders.map((folder, at) => saveReport(folder, reports[at])));
  const { status, out: stdout } = await conformCommand(["--compare", ...folders]);
  expect(stdout).toMatch(/resume\.right-window \(standard\) +5\/5 +0\/5 +-100 .* worse/);
  expect(status).toBe(2);
});

test("a file that is no report is named as such", async () => {
  const file = join(scratchFolder(), "notes.json");
  writeFileSync(file, "{}");
  await expect(readResults(file)).rejects.toThrow(`${file}: is not a report of casement conform`);
});

test("what an endpoint says stays text, in the terminal and in the page", async () => {
  const message = "<img src=x> \u001b[2J";
  const mock = await serveScripted({ reply: () => ({ status: 400, body: { error: { message } } }) });
  const report = await conform(mock, "<b>correct");
  expect(report.stop.message).toContain("<img");
  expect(reportText(report)).not.toContain("\u001b");
  expect(reportPage(report, "trials.db")).not.toMatch(/<img|<b>correct/);
});
