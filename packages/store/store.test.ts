import * as Effect from "effect/Effect";
import { expect, test } from "vitest";
import { at, describeStores, entries, failureOf, holding, opened, run, said } from "../../test/stores.ts";

const marked = (mark) => ({ type: "marked", mark });
const requested = { type: "checkpoint_requested", window: "main" };
const seqs = (found) => found.map(({ seq }) => seq);

describeStores((fresh) => {
  test("events read back exactly after a reopening, NUL and lone surrogates included", async () => {
    const db = await fresh();
    const events = [said("a\0b \ud800 \udfff 😀 '?' $1 \\u0000"), said("x".repeat(3e6)), marked("\0")];
    const { store, log } = await holding(db, events);
    await run(store.close);
    const again = await opened(db);
    expect(await run(again.find(at("chat")))).toEqual(log);
    expect(await run(again.read(log, {}))).toEqual(entries(events));
  });

  test("addresses never collide, whatever their characters or length", async () => {
    const store = await opened(await fresh());
    const names = ["", "a", "A", "a\0", "a\0b", "\ud800", "\ud801", "\ufffd", "a".repeat(10_000)];
    const addresses = names.flatMap((id) => names.map((namespace) => at(id, namespace)));
    for (const address of addresses) await run(store.create(address, "anthropic"));
    for (const address of addresses) expect(await run(store.find(address))).toMatchObject(address);
    expect(await run(store.list("\ud800"))).toHaveLength(names.length);
  });

  test("a taken address is refused and its log left alone", async () => {
    const { store, log } = await holding(await fresh(), [said("first")]);
    expect(await run(store.create(at("chat"), "anthropic", entries([said("a"), said("b")])))).toBeUndefined();
    expect(await run(store.fork(log, 1, at("chat")))).toBeUndefined();
    expect(await run(store.read(log, {}))).toEqual(entries([said("first")]));
  });

  test.for([
    [{ after: 4 }, [5, 6]],
    [{ after: 6 }, []],
    [{ through: 0 }, []],
    [{ limit: 0 }, []],
    [{ after: 1, through: 3 }, [2, 3]],
    [{ through: Infinity, limit: 2, newestFirst: true }, [6, 5]],
    [{ types: [] }, []],
    [{ types: ["message"], after: 1 }, [4, 6]],
    [{ types: ["marked", "checkpoint_requested", "marked"] }, [2, 3, 5]],
    [{ types: ["marked", "message"], newestFirst: true, limit: 3 }, [6, 5, 4]],
  ])("the span %j holds %j", async ([span, expected]) => {
    const events = [said("a"), marked("m"), requested, said("b"), marked("m"), said("c")];
    const { store, log } = await holding(await fresh(), events);
    await run(store.create(at("next"), "anthropic", entries(events)));
    expect(seqs(await run(store.read(log, span)))).toEqual(expected);
  });

  test("pick gives those that exist, once each and in order", async () => {
    const { store, log } = await holding(await fresh(), Array(200).fill(requested));
    await run(store.create(at("next"), "anthropic", entries([requested])));
    const all = Array.from({ length: 200 }, (_, index) => index + 1);
    expect(seqs(await run(store.pick(log, [...all.toReversed(), 7, 0, -1, 201, 2 ** 32 + 1])))).toEqual(all);
  });

  test("a commit that lost its place writes nothing, its snapshot included", async () => {
    const { store, log } = await holding(await fresh(), [said("a"), said("b")]);
    expect(await run(store.commit(log, entries([said("c"), said("d")], 2), { seq: 3, state: "{}" }))).toBe(false);
    expect(await run(store.read(log, {}))).toEqual(entries([said("a"), said("b")]));
    expect(await run(store.snapshot(log))).toBeUndefined();
  });

  test("a commit that would leave a gap fails whole", async () => {
    const { store, log } = await holding(await fresh(), []);
    const failure = await failureOf(store.commit(log, [...entries([said("a")]), ...entries([said("b")], 3)]));
    expect(failure.message).toContain("event 3 cannot follow event 1");
    expect(await run(store.read(log, {}))).toEqual([]);
  });

  test("of those that race to open, create and commit, exactly one wins each", async () => {
    const db = await fresh();
    const stores = await Promise.all(Array.from({ length: 6 }, () => opened(db)));
    const logs = (await Promise.all(stores.map((store) => run(store.create(at("a"), "anthropic"))))).filter(Boolean);
    expect(logs).toHaveLength(1);
    const won = await Promise.all(stores.map((store, n) => run(store.commit(logs[0], entries([said(`${n}`)])))));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await run(stores[0].read(logs[0], {}))).toEqual(entries([said(`${won.indexOf(true)}`)]));
  });

  test("only the latest snapshot is kept", async () => {
    const { store, log } = await holding(await fresh(), []);
    await run(store.commit(log, entries([said("a")]), { seq: 1, state: "[1]" }));
    await run(store.commit(log, entries([said("b")], 2), { seq: 2, state: "[2]" }));
    await run(store.commit(log, [], { seq: 1, state: "[1]" }));
    expect(await run(store.snapshot(log))).toEqual({ seq: 2, state: "[2]" });
  });

  test("a fork has the events, marks and snapshot up to its point, and outlives its source", async () => {
    const { store, log } = await holding(await fresh(), [said("early"), marked("m")]);
    await run(store.commit(log, entries([said("late")], 3), { seq: 3, state: "{}" }));
    const short = await run(store.fork(log, 2, at("short", "other")));
    const whole = await run(store.fork(log, 3, at("whole")));
    await run(store.delete(log));
    expect(await run(store.read(short, {}))).toEqual(entries([said("early"), marked("m")]));
    expect(await run(store.snapshot(short))).toBeUndefined();
    expect(await run(store.snapshot(whole))).toEqual({ seq: 3, state: "{}" });
    expect(await run(store.marks({ namespace: "other" }, ["m"], 9))).toMatchObject([{ log: short }]);
    expect(seqs(await run(store.search(short, "early late", { limit: 8 })))).toEqual([1]);
  });

  test("marks are the newest of each name, within one log or one namespace", async () => {
    const { store, log } = await holding(await fresh(), [marked("a"), marked("b"), marked("a")]);
    await run(store.create(at("later"), "anthropic", [{ seq: 1, at: 50, event: marked("a") }]));
    await run(store.create(at("foreign", "other"), "anthropic", [{ seq: 1, at: 99, event: marked("a") }]));
    const found = async (...args) => (await run(store.marks(...args))).map((m) => `${m.log.id} ${m.entry.seq}`);
    expect(await found(log, ["a", "absent", "b"])).toEqual(["chat 3", "chat 2"]);
    expect(await found({ namespace: "" }, ["a"], 2)).toEqual(["later 1", "chat 3"]);
  });

  test("the list puts the most recently changed first", async () => {
    const { store, log } = await holding(await fresh(), [said("a")]);
    await run(store.create(at("empty", "other"), "anthropic"));
    const later = Date.now() + 1000;
    await run(store.commit(log, [{ seq: 2, at: later, event: requested }]));
    expect(await run(store.list())).toMatchObject([
      { ...log, events: 2, updatedAt: later },
      { id: "empty", events: 0 },
    ]);
  });

  test("a deleted log's handle fails by name, and cannot reach its namesake", async () => {
    const { store, log } = await holding(await fresh(), [said("old"), marked("m")]);
    await run(store.delete(log));
    const namesake = await run(store.create(at("chat"), "openai-chat", entries([said("new")])));
    for (const call of [
      store.read(log, { after: 2 }),
      store.commit(log, entries([requested], 3)),
      store.fork(log, 1, at("copy")),
      store.search(log, "", { limit: 1 }),
    ]) {
      expect((await failureOf(call)).code).toBe("conversation_deleted");
    }
    await run(store.delete(log));
    expect(await run(store.read(namesake, {}))).toHaveLength(1);
    expect(await run(store.marks({ namespace: "" }, ["m"]))).toEqual([]);
  });

  test("a read-only store refuses writes, and still searches what is not indexed", async () => {
    const db = await fresh();
    const { store, log } = await holding(db, [said("needle one")]);
    await run(store.search(log, "needle", { limit: 8 }));
    await run(store.commit(log, entries([said("needle two")], 2)));
    const reader = await opened(db, { readOnly: true });
    expect(seqs(await run(reader.search(log, "needle", { limit: 8 })))).toEqual([2, 1]);
    expect((await failureOf(reader.commit(log, entries([requested], 3)))).code).toBe("store_read_only");
    expect((await failureOf(reader.delete(log))).code).toBe("store_read_only");
  });

  test("closing lets calls under way finish, and refuses later ones", async () => {
    const { store, log } = await holding(await fresh(), [said("a")]);
    const reads = Array.from({ length: 30 }, () => run(store.read(log, {})));
    await run(Effect.andThen(store.close, store.close));
    expect((await Promise.all(reads)).flat()).toHaveLength(30);
    expect((await failureOf(store.list())).code).toBe("store_closed");
  });
});
