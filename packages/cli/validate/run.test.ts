import { expect, it } from "vitest";
import { printed } from "../../../test/cli.ts";
import { scratchFile } from "../../../test/scratch.ts";
import { jsonLines, story } from "../../../test/validate/story.ts";
import { runValidate } from "./run.ts";

const { archive, requests } = await story();

const validate = async (file, flags = {}) => (await printed(() => runValidate(file, flags))).out;

it("tells a store, an export and a trace by their content", async () => {
  const db = scratchFile("a.jsonl");
  await story({ db });
  const files = [db, scratchFile("b.db", JSON.stringify(archive, null, 2)), scratchFile("c.json", jsonLines(requests))];
  for (const file of files) {
    expect(JSON.parse(await validate(file, { json: true }))).toMatchObject({ ok: true, steps: requests.length });
  }
  expect(process.exitCode).toBeUndefined();
});

it("checks every namespace unless one is chosen", async () => {
  const db = scratchFile("agent.db");
  for (const namespace of ["default", "tenant"]) await story({ db, namespace });
  expect(await validate(db)).toContain("No findings in 2 conversations");
  expect(await validate(db, { namespace: "tenant", conversation: "story" })).toContain("in 1 conversation,");
  await expect(validate(db, { conversation: "other" })).rejects.toThrow('There is no conversation "other"');
});

it("names the step and the rule, says what was not shown, and exits with 2", async () => {
  const orphan = { messages: [{ role: "tool", tool_call_id: "c\u001b[2J", content: "Found." }] };
  const text = await validate(scratchFile("trace.jsonl", jsonLines([orphan])));
  expect(text).toMatch(/^step 1 \(.*trace.jsonl:1\): rule 14.3, unpaired-call/);
  expect(text).toMatch(/3.1 +window-leak +not shown: needs/);
  expect(text).not.toContain("\u001b");
  expect(process.exitCode).toBe(2);
});
