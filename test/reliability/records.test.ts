import { expect, test } from "vitest";
import { startChat } from "../chat.ts";

test("state records do not pile up in a window that is only passed through", async () => {
  const { chat } = await startChat({ contextLimit: 4000 });
  for (let at = 0; at < 120; at++) {
    await chat.enterWindow({ windowId: `w${at}`, goal: "Settle it" });
    await chat.completeWindow({ expectedWindowId: `w${at}`, result: `Order ${at} is settled` });
    expect(JSON.stringify(await chat.request())).toContain(`Order ${at} is settled`);
  }
});
