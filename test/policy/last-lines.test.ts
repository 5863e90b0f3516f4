import { describe, expect, test } from "vitest";
import { filler } from "../chat.ts";
import { lineWith, SMALL, startSession } from "./session.ts";

const LOG = filler("log", 900);

async function outcomeOf(output, options = {}) {
  const session = await startSession(SMALL);
  await session.step("bash", { command: "gh issue view 12" }, output, options);
  return lineWith(await session.fold(), "issue view").replace(/.* → #\d+, /, "");
}

describe("a command's last line is called that, and does not pass for its verdict", () => {
  test.each([
    [`${LOG}\nBest regards!`, /^\d+ lines; last line: Best regards!$/],
    [JSON.stringify({ body: LOG, url: "https://example.test/12" }), /^\d+ characters; last line: url: https:/],
    [`${LOG}\nAll done\nExit code 1`, /^\d+ lines, failed; last line: All done$/],
    [`gh: not found\n${LOG}\nAll done\nExit code 1`, /^\d+ lines, failed: gh: not found; last line: All done$/],
    ["Starting\nAll done\nExit code 1", /^failed; last line: All done$/],
  ])("%#", async (output, expected) => expect(await outcomeOf(output)).toMatch(expected));

  test("in a checkpoint too", async () => {
    const session = await startSession(SMALL);
    await session.step("bash", { command: "git push origin main" }, `${LOG}\nBest regards!`);
    expect(lineWith(await session.age(), "git push")).toContain("; last line: Best regards!");
  });
});

test.each([
  [`${LOG}\n37 passed\nBye`, /^\d+ lines: 37 passed$/],
  [`${LOG}\nerror: no such issue`, /^\d+ lines: error: no such issue$/],
  [JSON.stringify({ state: "OPEN", labels: Array(200).fill("bug") }), /^\d+ characters: \{"state":"OPEN"/],
])("a tally, an error and the start of an only line need no such label (%#)", async (output, expected) => {
  expect(await outcomeOf(output)).toMatch(expected);
});
