import { copyFileSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { casement } from "../../test/cli.ts";
import { scratchDb } from "../../test/scratch.ts";
import { runImport } from "./conversations/run.ts";
import { runReplay } from "./replay/run.ts";

const LOG = join(import.meta.dirname, "../wire/transcripts/fixtures/openai-chat.json");
const SETTINGS = { contextLimit: 200_000, tools: "all", json: true };

it.each([
  ["replay", /^casement: missing required argument 'files'\nSee casement replay --help\n$/],
  ["conform --base-url nowhere --model m", /^casement: option '--base-url <url>'.* Expected a URL/],
  ["replay missing.json", /^casement: missing.json: no such file or directory\n$/],
])("refuses `%s` in the one form, with status 1", async (line, err) => {
  expect(await casement(line.split(" "))).toEqual({ status: 1, out: "", err: expect.stringMatching(err) });
});

it("never writes the requests over the log or the store", async () => {
  const db = scratchDb();
  const log = join(dirname(db), "run.json");
  copyFileSync(LOG, log);
  await runReplay([log], { ...SETTINGS, db });
  for (const requests of [log, db]) {
    const before = readFileSync(requests);
    await expect(runReplay([dirname(log)], { ...SETTINGS, db, requests })).rejects.toThrow("is the file being read");
    expect(readFileSync(requests).equals(before)).toBe(true);
  }
});

it("names the right command for a store given as a log, and for a log given as an export", async () => {
  const db = scratchDb();
  await runReplay([LOG], { ...SETTINGS, db });
  await expect(runReplay([db], SETTINGS)).rejects.toThrow("casement inspect");
  await expect(runImport(db, LOG, {})).rejects.toThrow("replay --db");
});
