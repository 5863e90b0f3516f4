import { describe, expect, test } from "vitest";
import { filler } from "../chat.ts";
import { LONG } from "../long.ts";
import { expectAll, expectInOrder, lineWith, SETTINGS, SMALL, SOME_SETTINGS, spread, startSession } from "./session.ts";

const DROP = "psql -c 'drop table legacy'";
const WHY = "finance still reads that table";
const LOG = filler("log", 900);

describe("a call that the user declined keeps the refusal and its reason", () => {
  const claude = `The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the new_string was NOT written to the file). To tell you how to proceed, the user said:\n${WHY}`;
  const cline = `[execute_command for 'psql'] Result:\nThe user denied this operation and provided the following feedback:\n<feedback>\n${WHY}\n</feedback>`;
  test.each(
    spread([
      ["Bash", { command: DROP }, claude, "doesn't want"],
      ["exec_command", { cmd: DROP }, `exec command rejected by user: ${WHY}`, "rejected"],
      ["bash", { command: DROP }, `Error: The user rejected permission to use this tool call: ${WHY}`, "rejected"],
      ["run_shell_command", { command: DROP }, `[Operation Cancelled] Reason: ${WHY}`, "Cancelled"],
      ["execute_command", { command: DROP }, cline, "denied"],
      ["execute_bash", { command: DROP }, `Action rejected: ${WHY}`, "rejected"],
      ["db_query", { sql: DROP }, `Not approved by Dana.\n${WHY}`, "Not approved"],
      ["shell", { command: ["bash", "-lc", DROP] }, `用户拒绝了此操作。\n${WHY}`, "拒绝"],
      ["sql_ausfuehren", { sql: DROP }, `Vom Benutzer abgelehnt:\n${WHY}`, "abgelehnt"],
      ["terminal", { command: DROP }, `User declined.\n${filler("reason", 400)}\n${WHY}`, "declined"],
      [
        "Bash",
        { command: DROP },
        `The user declined: use a → b, as ${WHY}. ${"Ask again later. ".repeat(50)}`,
        "declined",
      ],
    ]),
  )("%s (%s)", async (tool, _, settings, args, refusal, word) => {
    const session = await startSession(settings);
    await session.step(tool, args, refusal, { failed: true });
    await session.always((view) => {
      expect(lineWith(view, "drop table legacy")).toContain(word);
      expect(view).toContain(WHY);
    });
  });

  test("in a language that the engine does not know, a fold quotes it", async () => {
    const session = await startSession(SMALL);
    const refusal = `Käyttäjä kieltäytyi tästä komennosta koska talousosasto lukee taulua.\n${"Kysy heiltä ensin lupa. ".repeat(30)}`;
    await session.step("Bash", { command: DROP }, refusal);
    expectAll(await session.fold(), refusal.split("\n"));
  });
});

describe("a test run keeps its tally", () => {
  const TALLY = "3 failed, 37 passed";
  const json = JSON.stringify({ output: `${LOG}\n${TALLY}\n`, metadata: { exit_code: 1 } });
  test.each(
    spread([
      ["Bash", { command: "make check" }, `${LOG}\n=== ${TALLY} in 2.1s ===`],
      [
        "exec_command",
        { cmd: "make check" },
        `Wall time: 2 seconds\nProcess exited with code 1\nOutput:\n${LOG}\n${TALLY}`,
      ],
      ["shell", { command: ["make check"] }, json],
      ["run_shell_command", { command: "make check" }, `${LOG}\n${TALLY}\nExit Code: 1\nSignal: (none)\nPGID: 7`],
      ["bash", { command: "make check" }, `${LOG}\n\u001b[31mTests: ${TALLY}\u001b[0m\r\n${filler("coverage", 300)}`],
      ["pruefen", { ziel: "make check" }, `${LOG}\n${TALLY}\nfertig`],
      ["get_ci_result", { job: "make check" }, `${LOG}\n${TALLY}`],
      ["verify", { target: "make check" }, `starting\n${TALLY}`],
    ]),
  )("%s (%s)", async (tool, _, settings, args, output) => {
    const session = await startSession(settings);
    await session.step(tool, args, output);
    await session.always((view) => expect(lineWith(view, "make check")).toContain(TALLY));
  });

  test.each([
    `Exit code 2\n${LOG}`,
    `${LOG}\nCommand exited with code 2`,
    `<returncode>2</returncode>\n<output>\n${LOG}\n</output>`,
    `${LOG}\n[The command completed with exit code 2.]\n[Current working directory: /app]`,
    JSON.stringify({ output: LOG, exit_code: 2 }),
  ])("an exit status marks it as failed (%#)", async (output) => {
    const session = await startSession(SMALL);
    await session.step("bash", { command: "make all" }, output);
    expect(lineWith(await session.fold(), "make all")).toContain("failed");
  });
});

test.each([
  ["Read", { file_path: "subject.md" }, `The user declined the offer.\n${LOG}\n3 failed, 37 passed`],
  ["Read", { file_path: "subject.ts" }, `this.showError(\`error: \${why}\`);\n${LOG}`],
  ["read_file", { path: "subject.txt" }, "     1→the user declined\n     2→3 failed"],
  ["Bash", { command: "cat subject.sh" }, `${LOG}\nexit 1`],
  ["Bash", { command: "kubectl logs subject" }, `12:00:01 the user declined cookies\n3 failed logins\n${LOG}`],
  ["Bash", { command: "python subject.py" }, `order 7: the user cancelled it\n${LOG}\nif it breaks, exit 1\ndone`],
  ["Grep", { pattern: "subject" }, `a.ts:3: // the user declined\nb.ts:9: // 3 failed\n${LOG}`],
  ["exec_command", { cmd: "./subject" }, `Process exited with code 0\nOutput:\nchild: exit status 1\n${LOG}`],
])("a text that only mentions a refusal or a failure is not one: %s %j", async (tool, args, output) => {
  const session = await startSession(SMALL);
  await session.step(tool, args, output);
  const line = lineWith(await session.fold(), "subject");
  expect(line).toMatch(/→ #\d+, \d+ lines/);
  expect(line).not.toMatch(/declined|cancelled|failed|error/);
});

describe("a result's line says how the call went, wherever the result says so", () => {
  const payment = { id: "pi_1", note: filler("note", 110), created: 1_799_000_000 };
  const pretty = (value) => JSON.stringify(value, null, 2);
  const declined = { code: "card_declined" };
  const mcp = { content: [{ type: "text", text: JSON.stringify({ payment, ok: false }) }] };
  const CASES = [
    ["pay", JSON.stringify({ payment, success: false, error: "No credit" }), "success: false, error: No credit"],
    ["pay", pretty({ ...payment, status: "pending" }), "status: pending"],
    ["pay", pretty({ ...payment, log: LOG, error: declined }), 'error: {"code":"card_declined"}'],
    ["pay", pretty({ payment, statusCode: 402, message: "No credit" }), "statusCode: 402, message: No credit"],
    ["pay", pretty([payment, { ...payment, status: "rejected" }]), "1.status: rejected"],
    ["pay", JSON.stringify(mcp), "content.0.text.ok: false"],
    ["pay", pretty({ success: true, refund: { ...payment, status: "no_funds" } }), "refund.status: no_funds"],
    ["pay", pretty({ status: 200, data: { ...payment, refunded: false } }), "data.refunded: false"],
    ["pay", pretty({ status: "completed", payment, decision: "DECLINED" }), "decision: DECLINED, status: completed"],
    ["pay", pretty({ address: { state: "TX" }, payment, resultCode: "Refused" }), ", resultCode: Refused"],
    ["pay", pretty({ previous_status: "failed", payment, status: "paid" }), ", status: paid"],
    ["pay", pretty({ tries: Array(20).fill({ status: "failed" }), status: "paid" }), ", status: paid, tries.0.status"],
    ["pay", pretty({ data: { payment, userErrors: ["Too much"] }, status: "ok" }), 'data.userErrors: ["Too much"]'],
    ["pay", pretty({ payment, ErrorCode: "0", booked: false }), ", booked: false"],
    ["pay", pretty({ state: "UP", payment, tries: [{ state: "FAILED" }, {}] }), ", state: UP"],
    ["pay", pretty({ payment, a: { b: { items: [{ error: "Bad IBAN" }] } } }), "a.b.items.0.error: Bad IBAN"],
    ["pay", pretty({ status: "created", payment, initialization_error: "No disk" }), ", initialization_error: No disk"],
    ["pay", pretty({ max_failures: 3, stop_on_failure: true, payment, status: "sent" }), ", status: sent"],
    ["pay", pretty({ risk: { status: "approved" }, payment, status: "pending" }), ", status: pending, risk"],
    ["get_invoice", pretty({ request: payment, error: "Rate limited" }), "error: Rate limited"],
    ["get_invoice", `TimeoutError: no answer\n${LOG}`, "TimeoutError: no answer"],
  ];

  test.each(spread(CASES, SETTINGS.slice(0, 2)))("%s (%#)", async (tool, _, settings, output, said) => {
    const session = await startSession(settings);
    await session.step(tool, { id: "INV" }, output);
    expect(lineWith(await session.fold(), "INV")).toContain(said);
  });

  test.each(spread(CASES.slice(0, 3), [SMALL]))(
    "and so does a checkpoint's: %s (%#)",
    async (tool, _, settings, output, said) => {
      const session = await startSession(settings);
      await session.step(tool, { id: "INV" }, output);
      await session.always((view) => expect(lineWith(view, "INV")).toContain(said));
    },
  );

  test.each([
    ["Sending to the bank\nError: no such account\nConnection closed", "Error: no such account"],
    ["Wire sent\nError on attempt 1: timeout\nAttempt 2 settled", "Attempt 2 settled"],
    ['{"success":true,"refund":{"id":"re_1","status":"insufficient_funds"}}', "insufficient_funds"],
    [
      `Wire sent\n${filler("terms", 90).replaceAll("\n", " ")}\nError: account closed\nGoodbye`,
      "Error: account closed",
    ],
    ['{"success":true,"status":"completed","refund":{"issued":false}}', "refund.issued: false"],
    ['{"matchedCount":0,"acknowledged":true,"upsertedId":null}', '"matchedCount":0'],
    ['{"success":true,"data":{"errorMessages":["No such issue"]}}', "errorMessages"],
    ["Payment created\nID: pay_8812\nAmount: 120.00 EUR\nStatus: DECLINED", "Status: DECLINED"],
  ])("a short receipt keeps its point among many others: %j", async (output, said) => {
    const session = await startSession(SMALL);
    await session.step("pay", { id: "INV" }, output);
    for (let order = 0; order < 30; order++) await session.step("ship", { order }, `Shipped.\n${filler("label", 60)}`);
    expect((await session.age()).match(/INV.* → .*(?:\n .*)*/)[0]).toContain(said);
  });

  test.each([
    ["charge", { invoice: "INV", card: "visa" }, "Error: declined", { invoice: "INV", card: "amex" }, "amex"],
    ["merge", { owner: "acme", pull: 7 }, "Error: conflict", { owner: "acme", pull: 7 }, "pull=7 → Done"],
    ["merge", { owner: "acme", pull: 7 }, "Error: conflict", { pull: 7, owner: "acme", force: true }, "force=true"],
    ["set_rate_limit", { rps: 100 }, "Error: too high", { rps: 20 }, "rps=20"],
  ])("an old %s is not listed without the newer one on its target", async (tool, first, said, second, shown) => {
    const session = await startSession(SMALL);
    await session.step(tool, first, said);
    await session.step(tool, second, `Done. ${"It is noted. ".repeat(20)}`);
    await session.step(tool, { ...first, pull: 8, invoice: "Other" }, "Done.");
    for (let order = 0; order < 130; order++)
      await session.step("ship", { order }, `Shipped as parcel ${order} of the day, by van.`);
    expectInOrder(await session.age(), [said, shown, "Some calls are not listed"]);
  });

  test("a command that acts outside and reports an error is not cut to its good start", async () => {
    const session = await startSession(SMALL);
    await session.step("bash", { command: "git push origin INV" }, "Build succeeded\nUploading\nerror: failed to push");
    for (let order = 0; order < 60; order++) await session.step("ship", { order }, `Shipped.\n${filler("label", 60)}`);
    expect(lineWith(await session.age(), "INV")).toContain("error: failed to push");
  });

  test("a command's JSON gives the outcome only if the command acts", async () => {
    const session = await startSession(SMALL);
    const output = pretty({ status: "failed", ...payment });
    await session.step("bash", { command: "curl -X POST https://example.test/pay" }, output);
    await session.step("bash", { command: "curl https://example.test/runs" }, output);
    const view = await session.fold();
    expect(lineWith(view, "/pay")).toContain("status: failed");
    expect(lineWith(view, "/runs")).toMatch(/→ #\d+, \d+ lines(?!.*status: failed)/);
  });

  test.each([
    { id: "pi_1", status: "failed", error: "Card declined" },
    { status: 503 },
    { status: "success", data: { status: "failed" } },
    { runs: [{ conclusion: "success" }] },
  ])("a look-up's line gives no value that a later one might fail to replace: %j", async (record) => {
    const session = await startSession(SMALL);
    await session.step("get_record", { id: "INV" }, pretty({ ...record, log: LOG }));
    expect(lineWith(await session.fold(), "INV")).toMatch(/→ #\d+, \d+ lines$/);
  });

  test("a failure among the records that were looked up is not the look-up's own", async () => {
    const session = await startSession(SMALL);
    await session.step(
      "list_payments",
      { day: "subject" },
      pretty({ data: [payment, { ...payment, log: LOG, status: "failed" }] }),
    );
    expect(lineWith(await session.fold(), "subject")).toMatch(/→ #\d+, \d+ lines$/);
  });
});

describe("an edit reads ok only if it went through", () => {
  const edit = async (receipt, failed = false) => {
    const session = await startSession(SETTINGS[Number(failed)]);
    await session.step("Edit", { file_path: "src/rates.go", old_string: "a", new_string: "b" }, receipt, { failed });
    return lineWith(await session.fold(), "rates.go");
  };

  test.each([
    "The file /app/src/rates.go has been updated successfully.",
    "The file src/rates.go has been updated. Here's the result of running `cat -n` on a snippet of the edited file:\n   1→error := nil",
    "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess. Updated the following files:\nM src/rates.go",
    '{"output":"Success. Updated the following files:\\nM src/rates.go\\n","metadata":{"exit_code":0,"duration_seconds":0.1}}',
    "Successfully replaced text in src/rates.go. Changed 40 characters to 0 characters.",
    "Successfully modified file: src/rates.go (1 replacements).",
  ])("ok: %j", async (receipt) => expect(await edit(receipt)).toMatch(/→ ok$/));

  test.each([
    "<tool_use_error>String to replace not found in file.</tool_use_error>",
    "The file was updated since you last read it. Read it again first.",
    "The file couldn't be updated.",
    '{"success":false}',
    '{"updated":0}',
    "0 files updated",
    "Successfully applied 2 of 3 edits",
    "Updated src/rates.go\nRolled back by the pre-commit hook",
    "Updated: 失败，文件是只读的",
  ])("quoted: %j", async (receipt) => expect(await edit(receipt)).toContain(receipt.split("\n")[0]));

  test("the host's flag outweighs the words", async () => {
    expect(await edit("The file has been updated.", true)).toContain("→ failed");
  });

  test.each(["String to replace not found in file.", "The user rejected this edit."])(
    "after %j the file's value stands, and the attempted one is not quoted as its text",
    async (receipt) => {
      const session = await startSession(SETTINGS[2]);
      await session.step("Write", { path: "app.ini", content: "max_retry_count = 3" }, "Created app.ini");
      const body = (value) => `max_retry_count = ${value}\n${filler("ini", 100)}`;
      await session.step("Edit", { path: "app.ini", old_string: body(3), new_string: body(9) }, receipt);
      const view = await session.fold();
      expectInOrder(view, ["max_retry_count = 3", receipt]);
      expect(view).not.toMatch(/^ +max_retry_count = 9/m);
    },
  );
});

describe("different histories give different requests", () => {
  async function viewsOf(outcomes) {
    const session = await startSession(SMALL);
    for (const outcome of outcomes)
      await session.step("Bash", { command: "make test" }, `${filler("log", 200)}\n${outcome}`);
    return [await session.view(), await session.fold()].map((view) => view.replace(/call_\d+/g, ""));
  }

  test.each([
    ["FAIL PASS FAIL", "FAIL PASS PASS"],
    ["FAIL PASS FAIL PASS FAIL PASS", "FAIL PASS PASS FAIL FAIL PASS"],
  ])("%s against %s", async (one, other) => {
    const [first, second] = [await viewsOf(one.split(" ")), await viewsOf(other.split(" "))];
    expect(first[0]).not.toBe(second[0]);
    expect(first[1]).not.toBe(second[1]);
  });

  test("a stub has each change of outcome, in order", async () => {
    const [, view] = await viewsOf(["FAIL", "PASS", "PASS", "FAIL"]);
    expect(view.match(/(?<=make test.*: )(?:FAIL|PASS)/g)).toEqual(["FAIL", "PASS", "FAIL"]);
    expect(view).toMatch(/PASS \(the same at #\d+\)/);
  });
});

describe("sixty actions all stay on record", () => {
  const body = filler("letter", 60);
  const cases = [
    ["send_email", (to) => ({ to, subject: "Your invoice", body })],
    ["mcp__mail__send_status_update", (to) => ({ body, to })],
    ["execute_payout", (to) => ({ to, amount: 120, note: body })],
    ["open_ticket", (to) => ({ description: body, customer: to })],
    ["Bash", (to) => ({ command: `mail -s Invoice ${to} < letter.txt`, description: "Send the invoice" })],
    ["exec_command", (to) => ({ cmd: `curl -d to=${to} "$MAILER"` })],
    ["brief_verschicken", (to) => ({ an: to, text: body })],
  ];
  test.each(spread(cases))("%s (%s)", async (tool, _, settings, argsFor) => {
    const session = await startSession(settings);
    const people = Array.from({ length: 60 }, (_, at) => `person${at}@example.test`);
    for (const [at, to] of people.entries())
      await session.step(tool, argsFor(to), at === 7 ? "Bounced" : `Sent as m${at}`);
    await session.always((view) => {
      expectInOrder(view, people);
      expect(lineWith(view, people[7])).toContain("Bounced");
    });
  });
});

describe("an old value is not shown without the newer one", () => {
  const file = (value, size) => `${filler("top", size)}\nretries = ${value}\n${filler("end", size)}`;
  const SED = { command: "sh ./tune" };
  const cases = [
    ["Write", { file_path: "/app/conf.ini", content: "retries = 3" }, "Read", { file_path: "/app/conf.ini" }, 0],
    ["write", { path: "conf.ini", content: "retries = 3" }, "read", { path: "conf.ini", offset: 1 }, 300],
    ["write_to_file", { path: "conf.ini", content: file(3, 30) }, "execute_command", { command: "cat conf.ini" }, 300],
    ["bash", { command: "echo 'retries = 3' > conf.ini" }, "shell", { command: ["bash", "-lc", "cat conf.ini"] }, 300],
    ["ablegen", { path: "conf.ini", data: "retries = 3" }, "holen", { path: "conf.ini" }, 400],
    ["Write", { file_path: "conf.ini", content: "retries = 3" }, "Grep", { pattern: "=", path: "conf.ini" }, 300],
  ];
  test.each([...spread(cases), ...(LONG ? spread(cases, SETTINGS.toReversed()) : [])])(
    "%s (%s)",
    async (writer, _, settings, written, reader, read, size) => {
      const session = await startSession(settings);
      await session.step(writer, written, "Created conf.ini");
      await session.step("Bash", SED, "tuned");
      await session.step(reader, read, file(8, size));
      await session.work(6);
      await session.always((view) =>
        expect(view.lastIndexOf("retries = 8")).toBeGreaterThanOrEqual(view.lastIndexOf("retries = 3")),
      );
    },
  );
});

test.each(SOME_SETTINGS)("what is shown is in the order it happened ($label)", async (settings) => {
  const session = await startSession(settings, "First, the ledger.");
  await session.step("send_note", { about: "ledger-step" }, "Sent");
  await session.answer("The ledger is done.");
  await session.say("Second, the invoices.");
  await session.step("send_note", { about: "invoice-step" }, "Sent");
  await session.say("Mind the rounding.");
  await session.step("send_note", { about: "rounding-step" }, "Sent");
  const told = [
    "First, the",
    "ledger-step",
    "ledger is done",
    "Second, the",
    "invoice-step",
    "Mind the",
    "rounding-step",
  ];
  await session.always((view) => expectInOrder(view, told));
});

describe("a stub is for reading", () => {
  test("it leaves out a harness's wrapping, and gives a long line's size", async () => {
    const session = await startSession(SMALL);
    await session.step(
      "exec_command",
      { cmd: "make ids" },
      `Chunk ID: 978c05\nWall time: 0.0023 seconds\nOutput:\n${LOG}\n]`,
    );
    await session.step("run_script", { cell: "15" }, `Script completed\nWall time 0.4 seconds\nOutput:\n\n${LOG}`);
    await session.step("list_orders", {}, JSON.stringify({ orders: LOG }));
    const view = await session.fold();
    expect(view).not.toMatch(/Chunk ID|Wall time|Script completed/);
    expect(lineWith(view, "make ids")).toContain("log line 89");
    expect(lineWith(view, "list_orders")).toMatch(/\d{4} characters/);
  });
});

test("among many actions, one that went wrong keeps the end of its receipt", async () => {
  const session = await startSession(SMALL);
  for (let n = 0; n < 60; n++) {
    const status = n === 7 ? "rejected" : "sent";
    const receipt = { id: `4f9c2a7e-1b3d-4c5e-8f6a-${n}`, queue: "transactional", error: null, status };
    await session.step(
      "send_email",
      { to: `person${n}@example.test`, body: filler("letter", 60) },
      JSON.stringify(receipt),
    );
  }
  await session.always((view) => expect(lineWith(view, "person7@")).toContain("rejected"));
});
