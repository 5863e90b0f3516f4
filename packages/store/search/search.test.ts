import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import fc from "fast-check";
import { expect, test } from "vitest";
import { at, describeStores, entries, holding, opened, run, said } from "../../../test/stores.ts";

const call = (name, args) => ({ id: "c", type: "function", function: { name, arguments: JSON.stringify(args) } });
const reply = (fields) => said("", { role: "assistant", raw: [{ role: "assistant", content: null, ...fields }] });
const result = (content) => said("", { role: "tool", raw: [{ role: "tool", tool_call_id: "c", content }] });

describeStores((fresh) => {
  async function searching(messages) {
    const events = messages.map((message) => (typeof message === "string" ? said(message) : message));
    const { store, log } = await holding(await fresh(), events);
    const hits = (query, options) => run(store.search(log, query, { limit: 8, ...options }));
    return { store, log, hits, seqs: async (...args) => (await hits(...args)).map(({ seq }) => seq) };
  }

  test("identifiers, prose and every script are found, whole and by their parts", async () => {
    const queries = {
      "call parseHTTPResponse()": ["parseHTTPResponse", "parsehttpresponse", "parse_http_response", "http"],
      "set MAX_RETRY_COUNT": ["MAX_RETRY_COUNT", "retry", "maxRetryCount"],
      "see src/billing/ledger.ts:42": ["src/billing/ledger.ts", "ledger"],
      "The café was migrating its policies": ["CAFE", "migrated", "policy"],
      "Straße in Łódź, ISPARTA": ["STRASSE", "lodz", "Łódź", "ısparta"],
      "مُحَمَّد أحمد שָׁלוֹם": ["محمد", "احمد", "שלום"],
      明天在北京开会用Zoom: ["北京", "北", "会", "zoom"],
      東京タワーへ行く: ["タワー", "ﾀﾜｰ", "行"],
      "서울에서 만나요": ["서울"],
      ฉันชอบกินข้าว: ["ข้าว"],
      "\x1b[1;31mpanic\x1b[0m or \\u001b[32mpassed": ["panic", "passed"],
      "Привет, مرحبا, नमस्ते 🚀": ["ПРИВЕТ", "مرحبا", "नमस्ते", "🚀"],
      '{"out":"one\\nwombat \\u4e0a\\u6d77"}': ["wombat", "上海"],
    };
    const { seqs } = await searching(Object.keys(queries));
    for (const [index, list] of Object.values(queries).entries()) {
      for (const query of list) expect(await seqs(query), query).toEqual([index + 1]);
    }
  });

  test("reasoning, calls and results are searched, but not the engine's messages or a search's own query", async () => {
    const { hits, seqs } = await searching([
      reply({ reasoning_content: "quokka" }),
      reply({ tool_calls: [call("write_file", { text: 'first\n"quokka" C:\\new' })] }),
      result("quokka"),
      reply({ tool_calls: [call("history_search", { query: "quokka" })] }),
      said("quokka", { origin: "engine" }),
    ]);
    expect((await seqs("quokka")).sort()).toEqual([1, 2, 3]);
    expect((await hits("write_file"))[0].passage).toContain('first\n"quokka" C:\\new');
  });

  test("any query is plain text", async () => {
    const { seqs } = await searching(["cats AND dogs"]);
    for (const query of [
      '"cats',
      "cats*",
      "NOT cats",
      "a:cats",
      "NEAR(cats",
      "cats & !x:*",
      "'cats\\",
      "\0cats\ud800",
    ]) {
      expect(await seqs(query), query).toEqual([1]);
    }
    for (const query of ["", " ", '""', "*", "_", "㈀", "a".repeat(1e7), "字".repeat(1e6), "b ".repeat(1e6)]) {
      expect(await seqs(query)).toEqual([]);
    }
  });

  test("a message is found by its own text, whatever it holds", async () => {
    const texts = fc.sample(fc.string({ unit: "binary", maxLength: 60 }), { seed: 1, numRuns: 60 });
    const messages = texts.map((text, n) => `${text} n${n}`);
    const { hits } = await searching(messages);
    for (const text of messages) expect((await hits(text))[0].passage).toBe(text);
  });

  test("an exact phrase comes first, though newer messages have all its words", async () => {
    const scrambled = Array.from({ length: 200 }, (_, n) => `refused ${n}: was the connection`);
    const { seqs } = await searching(["the connection was refused", ...scrambled]);
    expect((await seqs("the connection was refused"))[0]).toBe(1);
  });

  test("more terms and rarer terms rank higher", async () => {
    const { seqs } = await searching(["rare or common", "rare", ...Array(5).fill("common")]);
    expect((await seqs("common rare absent")).slice(0, 3)).toEqual([1, 2, 7]);
  });

  test("the one old message that joins two common terms is found", async () => {
    const common = Array.from({ length: 1400 }, (_, n) => (n % 2 ? "apple" : "banana"));
    const { seqs } = await searching(["banana with apple", ...common]);
    expect((await seqs("apple banana"))[0]).toBe(1);
  });

  test("repeats of one passage do not crowd out another", async () => {
    const { seqs } = await searching(["build ok in 7s", ...Array(20).fill("build ok")]);
    expect(await seqs("build ok", { limit: 3 })).toEqual([21, 1, 20]);
  });

  test("a search stays in its log, and in its window if given one", async () => {
    const { store, hits, seqs } = await searching([said("needle", { window: "a" }), said("needle", { window: "b" })]);
    const other = await run(store.create(at("other"), "openai-chat", entries(Array(3).fill(said("needle")))));
    await run(store.search(other, "needle", { limit: 8 }));
    expect(await seqs("needle")).toEqual([2, 1]);
    expect(await hits("needle", { window: "a" })).toEqual([{ seq: 1, window: "a", passage: "needle" }]);
    expect(await seqs("needle", { window: "c" })).toEqual([]);
  });

  test("a passage is cut from the middle of megabytes, which hide no other message", async () => {
    const filler = "the invoice 😀 was filed and a total 😀 was sent. ".repeat(25_000);
    const text = `${filler}Acme invoice total: 4,217.50${filler}`;
    const { hits, seqs } = await searching(["an older invoice", result(text)]);
    for (const query of ["invoice total", "total for the acme invoice"]) {
      const [{ passage }] = await hits(query);
      expect(passage).toContain("4,217.50");
      expect(passage.isWellFormed() && text.includes(passage)).toBe(true);
      expect(passage.length).toBeCloseTo(500, -1);
    }
    expect(await seqs("invoice")).toEqual([2, 1]);
  });

  test("indexing a huge message lets other work in, and others can finish what it left half done", async () => {
    const db = await fresh();
    const { store, log } = await holding(db, []);
    const lines = Array.from({ length: 2000 }, (_, n) => `marker${n} ${". ".repeat(900)}`);
    await run(store.commit(log, entries([result(lines.join("\n"))])));
    const first = Effect.runFork(store.search(log, "marker0", { limit: 1 }));
    await run(store.find(at("chat")).pipe(Effect.andThen(Effect.yieldNow), Effect.repeat({ times: 4 })));
    expect(first.pollUnsafe()).toBeUndefined();
    await run(Fiber.interrupt(first));

    const others = [await opened(db), await opened(db)];
    await Promise.all(others.map((other) => run(other.search(log, "marker0", { limit: 1 }))));
    const reader = await opened(db, { readOnly: true });
    for (let n = 0; n < lines.length; n += 111) {
      expect((await run(reader.search(log, `marker${n}`, { limit: 1 })))[0].passage).toContain(`marker${n} `);
    }
  });

  test("a phrase is found wherever it falls among a message's chunks", async () => {
    const offsets = Array.from({ length: 45 }, (_, n) => 1700 + n * 9);
    const { hits } = await searching(offsets.map((n) => `${". ".repeat(n / 2)}left${n} is right ${". ".repeat(900)}`));
    for (const n of offsets) expect((await hits(`left${n} is right`))[0].passage).toContain(`left${n} is right`);
  });

  test("megabytes of one character, of base64 and of unbroken Chinese are indexed", async () => {
    const { seqs } = await searching(["a", "aGVsbG8Z", "汉字"].map((unit) => `${unit.repeat(1e6 / unit.length)} end`));
    expect(await seqs("end")).toEqual([3, 2, 1]);
  });
});
