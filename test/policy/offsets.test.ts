import { describe, expect, test } from "vitest";
import { countTokens } from "../../packages/core/tokens.ts";
import { filler } from "../chat.ts";
import { ROOMY, startSession } from "./session.ts";

const PDF_TOKENS = 70_000;

describe.each(ROOMY)("what the provider counts beyond the text ($label)", (settings) => {
  /** Steps with true usage. Gives the largest. */
  async function work(session, steps) {
    let largest = 0;
    for (let step = 0; step < steps; step++) {
      const sent = JSON.stringify(await session.chat.request());
      const billed = countTokens(sent) + PDF_TOKENS * (sent.match(/\.pdf/g)?.length ?? 0);
      await session.step("search_docs", { step }, filler(`page${step}`, 300), { billed });
      largest = Math.max(largest, billed);
    }
    return largest;
  }

  test.each([false, true])("one figure past the limit does not fail later requests (image: %s)", async (hasImage) => {
    const session = await startSession(settings);
    await work(session, 2);
    if (hasImage) await session.say([session.form.image("chart")]);
    await session.step("search_docs", {}, "Nothing found.", { billed: 400_000 });
    await work(session, 8);
    expect(await session.rewrites()).toBe(0);
  });

  test("a wrong figure that was put down to an image is corrected by the next", async () => {
    const session = await startSession(settings, "");
    await session.say([session.form.image("chart")]);
    await session.step("search_docs", {}, "Nothing found.", { billed: 170_000 });
    await work(session, 8);
    await session.chat.compress({ expectedWindowId: "main" });
    expect((await session.chat.rewrites()).at(-1).after).toBeLessThan(10_000);
  });

  test("large PDFs leave once they are answered, and stay out", async () => {
    const session = await startSession(settings, "");
    for (let report = 1; report <= 6; report++) {
      await session.say([{ type: "text", text: `Check report ${report}.` }, session.form.pdf(`report${report}`)]);
      expect(await work(session, 3)).toBeLessThan(200_000);
      expect(await session.view()).toContain(`report${report}.pdf`);
      await session.answer("It is sound.");
    }
    expect(await session.view()).toContain("Check report 1.");
  });
});
