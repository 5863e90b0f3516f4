import { describe, expect, test } from "vitest";
import { call, filler } from "../chat.ts";
import { expectAll, expectInOrder, SETTINGS, SMALL, spread, startSession } from "./session.ts";

const ALL = SETTINGS.filter(({ tools }) => tools === "all");

describe.each([SMALL, SETTINGS[1]])("reading back ($label)", (settings) => {
  async function withFold() {
    const session = await startSession(settings);
    const ids = [];
    for (const name of ["alpha", "beta", "gamma"]) {
      ids.push(await session.step("Bash", { command: `make ${name}` }, `${name}-output\n${filler(name, 200)}`));
    }
    await session.fold();
    const [{ folds }] = await session.chat.rewrites();
    return { ...session, ids, foldId: folds[0] };
  }

  test("one call reads a range, or a list", async () => {
    const { use, ids } = await withFold();
    expectInOrder(await use("fold_read", { id: `${ids[0]}-${ids[2]}` }), ["alpha-output", "make beta", "gamma-output"]);
    const listed = await use("fold_read", { id: `${ids[0]}, ${ids[2]}` });
    expectInOrder(listed, ["alpha-output", "gamma-output"]);
    expect(listed).not.toContain("beta");
  });

  test("a fold's number as a message's id is refused with the right id, and the other way round", async () => {
    const { use, ids, foldId } = await withFold();
    expect(await use("fold_read", { id: foldId.replace("f", "#") })).toContain(`Perhaps you mean ${foldId}`);
    expect(await use("fold_read", { id: ids[0].replace("#", "f") })).toContain(`Perhaps you mean ${ids[0]}`);
    expect(await use("fold_read", { id: foldId })).toContain("alpha-output");
  });

  test("search gives the hidden text, and not the model's own look-ups", async () => {
    const { use, ids } = await withFold();
    await use("history_search", { query: "beta-output" });
    const hits = await use("history_search", { query: "beta-output" });
    expect(hits.startsWith(`${ids[1]} `)).toBe(true);
    expect(hits).not.toContain("history_search");
  });

  test("an attachment comes back with fold_read", async () => {
    const session = await startSession(settings);
    const id = await session.say([
      { type: "text", text: "The floor plan." },
      session.form.image("plan-a"),
      session.form.image("plan-b"),
    ]);
    await session.answer("Seen.");
    await session.say("Now the costs.");
    expect(await session.age()).not.toContain("plan-a.png");
    await session.use("fold_read", { id });
    expectAll(await session.view(), ["plan-a.png", "plan-b.png"]);
  });
});

describe("an attachment that was just read back", () => {
  const copies = (view) => view.split("plan-a.png").length - 1;
  async function withHiddenPlans(settings, count) {
    const session = await startSession(settings);
    const images = [..."abcdef"].slice(0, count).map((name) => session.form.image(`plan-${name}`));
    const id = await session.say([{ type: "text", text: "The floor plans." }, ...images]);
    await session.answer("Seen.");
    await session.say("Now the costs.");
    await session.work(2);
    await session.chat.compress({ expectedWindowId: "main" });
    expect(copies(await session.view())).toBe(0);
    return { ...session, id };
  }

  test.each([SMALL, SETTINGS[1]])(
    "outlasts the rewrite that it causes, and may go once seen ($label)",
    async (settings) => {
      const session = await withHiddenPlans(settings, 6);
      await session.work(2);
      const before = await session.rewrites();
      await session.use("fold_read", { id: session.id });
      expect(copies(await session.view())).toBe(1);
      expect(await session.rewrites()).toBeGreaterThan(before);
      await session.work(3);
      expect(copies(await session.view())).toBe(0);
    },
  );

  test("outlasts a checkpoint that the host asks for", async () => {
    const session = await withHiddenPlans(SMALL, 2);
    await session.work(2);
    await session.use("fold_read", { id: session.id });
    await session.chat.compress({ expectedWindowId: "main" });
    expect(copies(await session.view())).toBe(1);
  });

  /** Two answered messages of 60 images each, of which the limit on files has hidden the first. */
  async function overFileLimit() {
    const session = await startSession({ contextLimit: 1_000_000, budget: 500_000, tools: "recall" });
    const ids = [];
    for (const name of ["plan", "photo"]) {
      const images = Array.from({ length: 60 }, (_, at) => session.form.image(`${name}-${at || "a"}`));
      ids.push(await session.say([{ type: "text", text: `The ${name}s.` }, ...images]));
      await session.answer("Seen.");
    }
    return { ...session, ids };
  }

  test("outlasts the limit on files, while older attachments can go", async () => {
    const session = await overFileLimit();
    await session.say("Now the costs.");
    expect(copies(await session.view())).toBe(0);
    await session.use("fold_read", { id: session.ids[0] });
    const view = await session.view();
    expect([copies(view), view.includes("photo-a.png")]).toEqual([1, false]);
  });

  test("is said not to fit, beside files that must stay", async () => {
    const session = await overFileLimit();
    expect(await session.use("fold_read", { id: session.ids[0] })).toContain("do not fit");
    expect(copies(await session.view())).toBe(0);
  });
});

describe("when the host answers a second read with a mere notice, the text or its id is near", () => {
  const TEXT = filler("rates", 900);
  test.each(
    spread([
      ["Read", { file_path: "rates.go" }, "File unchanged since last read. Refer to the earlier result."],
      ["read_file", { path: "rates.go" }, '{"status":"unchanged"}'],
      ["exec_command", { cmd: "cat rates.go" }, "文件未更改，请使用之前的结果。"],
      ["holen", { pfad: "rates.go" }, "Unverändert."],
    ]),
  )("%s (%s)", async (tool, _, settings, args, notice) => {
    const session = await startSession(settings);
    const id = await session.step(tool, args, TEXT);
    await session.work(8);
    await session.fold();
    for (const hide of [() => session.view(), () => session.age()]) {
      expect(await hide()).not.toContain(TEXT);
      await session.step(tool, args, notice);
      const view = await session.view();
      expect(view.slice(view.lastIndexOf(notice))).toContain(`fold_read ${id}`);
    }
  });
});

describe.each(ALL)("folds and windows say what they hold ($label)", (settings) => {
  test("fold_list gives each fold's tools and last words", async () => {
    const session = await startSession(settings);
    await session.step("Bash", { command: "make ledger" }, filler("log", 400), {
      text: "The ledger is off by one cent.",
    });
    await session.fold();
    expectAll(await session.use("fold_list"), ["make ledger", "search_docs", "off by one cent"]);
  });

  test("window_read gives the ids of a window's reports", async () => {
    const session = await startSession(settings);
    await session.use("window_enter", { windowId: "audit", goal: "Audit the refunds" });
    await session.answer("Refunds round twice.");
    await session.say("Thanks. Go on.");
    await session.use("window_complete", { expectedWindowId: "audit", result: "Audited." });
    const [id] = (await session.use("window_read", { windowId: "audit" })).match(/#\d+/);
    expect(await session.use("fold_read", { id })).toContain("Refunds round twice.");
  });

  test("the newest window's result returns whole, and is still there after later folds", async () => {
    const session = await startSession(settings);
    const result = filler("finding", 600);
    await session.use("window_enter", { windowId: "audit", goal: "Audit the refunds" });
    await session.work();
    await session.use("window_complete", { expectedWindowId: "audit", result });
    expectAll(await session.view(), result.split("\n"));
    await session.always((view) => expectAll(view, result.split("\n")));
  });
});

test("search finds what the model said beside a search, and not a search that it only made", async () => {
  const { chat, form, use, fold } = await startSession(SETTINGS[1]);
  await use("history_search", { query: "Axolotl" });
  await chat.append([form.calling(call("history_search", { query: "names" }), "I would call it Quetzalcoatl.")]);
  await fold();
  expect(await use("history_search", { query: "Quetzalcoatl" })).toContain("I would call it");
  expect(await use("history_search", { query: "Axolotl" })).toContain("Nothing matches");
});
