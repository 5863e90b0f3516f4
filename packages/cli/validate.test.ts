import { expect, it, onTestFinished, vi } from "vitest";
import { jsonLines, scratch, story } from "../../test/validate/story.ts";
import { runValidate } from "./validate.ts";

const { archive, requests } = await story();

async function validate(file, flags = {}) {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => {
    log.mockRestore();
    process.exitCode = undefined;
  });
  await runValidate(file, flags);
  return log.mock.lastCall[0];
}

it("tells a store, an export and a trace by their content", async () => {
  const db = scratch("a.jsonl");
  await story({ db });
  const files = [db, scratch("b.db", JSON.stringify(archive, null, 2)), scratch("c.json", jsonLines(requests))];
  for (const file of files) {
    expect(JSON.parse(await validate(file, { json: true }))).toMatchObject({ ok: true, steps: requests.length });
  }
  expect(process.exitCode).toBeUndefined();
});

it("checks every namespace unless one is chosen", async () => {
  const db = scratch("agent.db");
  for (const namespace of ["default", "tenant"]) await story({ db, namespace });
  expect(await validate(db)).toContain("No findings in 2 conversations");
  expect(await validate(db, { namespace: "tenant", conversation: "story" })).toContain("in 1 conversation,");
  await expect(validate(db, { conversation: "other" })).rejects.toThrow('There is no conversation "other"');
});

it("names the step and the rule, says what was not shown, and exits with 2", async () => {
  const orphan = { messages: [{ role: "tool", tool_call_id: "c\u001b[2J", content: "Found." }] };
  const text = await validate(scratch("trace.jsonl", jsonLines([orphan])));
  expect(text).toMatch(/^step 1 \(.*trace.jsonl:1\): rule 14.3, unpaired-call/);
  expect(text).toMatch(/3.1 +window-leak +not shown: needs/);
  expect(text).not.toContain("\u001b");
  expect(process.exitCode).toBe(2);
});
