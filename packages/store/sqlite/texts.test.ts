import { readFileSync, statSync } from "node:fs";
import Sqlite from "better-sqlite3";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { LONG, sized } from "../../../test/long.ts";
import { scratchDb } from "../../../test/scratch.ts";
import { at, entries, holding, opened, run, said } from "../../../test/stores.ts";

/** These tests make thousands of commits, and none is about durability. */
const unsynced = { sqlite: (path) => Object.assign(new Sqlite(path), { exec: withoutSync }) };
function withoutSync(text) {
  return Sqlite.prototype.exec.call(this, text.replace("synchronous = FULL", "synchronous = OFF"));
}

const bytesOf = (db) => ["", "-wal"].map((suffix) => readFileSync(db + suffix, "latin1")).join("");
const ownersIn = (db) => [...new Set(bytesOf(db).match(/qx\d+z/g))].sort();

/** Words that name their owner, and that no other text has. */
const textBy = (owner, step, words) => Array.from({ length: words }, (_, n) => `qx${owner}z${step}.${n};`).join("");

/** A stale copy of a live row is what would outlast that row's delete. */
function expectOnly(db, owners) {
  expect(ownersIn(db)).toEqual(owners.map((owner) => `qx${owner}z`).sort());
  const words = bytesOf(db).match(/qx\d+z\d+\.\d+;/g) ?? [];
  expect(words.length - new Set(words).size, "stale copies").toBe(0);
}

test("after each of many deletes, the files hold no word of a deleted family and no second copy of any", async () => {
  const db = scratchDb();
  const store = await opened(db, unsynced);
  const families = new Map();
  // With text in ordinary rows, `secure_delete` leaves stale copies at several points of this sequence.
  const choices = fc.sample(fc.noBias(fc.tuple(fc.nat(39), fc.nat(99), fc.nat(20))), {
    seed: 1,
    numRuns: sized({ short: 400, long: 1500 }),
  });
  for (const [step, [slot, action, words]] of choices.entries()) {
    if (!families.has(slot)) {
      families.set(slot, { owner: step, seq: 0, log: await run(store.create(at(`qx${step}z`), "openai-chat")) });
    }
    const family = families.get(slot);
    const { owner, log, seq } = family;
    const next = entries([said(textBy(owner, step, words))], seq + 1);
    if (action < 4) {
      await run(store.delete(log));
      families.delete(slot);
      expectOnly(
        db,
        [...families.values()].map((other) => other.owner),
      );
    } else if (action < 6) await run(store.search(log, "any", { limit: 1 }));
    else if (action < 12) await run(store.commit(log, [], { seq, state: textBy(owner, step, words) }));
    else {
      if (action < 16) family.log = await run(store.branch(log, seq, at(`qx${owner}z~${step}`), next));
      else await run(store.commit(log, next));
      family.seq++;
    }
  }
});

test("the space of deleted conversations is used again, and freeing it moves none of their neighbours", async () => {
  const db = scratchDb();
  const store = await opened(db, unsynced);
  const make = (owner, length) => {
    const events = Array.from({ length }, (_, step) => said(textBy(owner, step, (step * 7 + owner) % 23)));
    return run(store.create(at(`${owner}`), "openai-chat", entries(events)));
  };
  const pagesOf = (owner) =>
    Array.from(bytesOf(db).matchAll(RegExp(`qx${owner}z\\d+\\.0;`, "g")), ({ index }) => index >> 10);
  const sizes = [];
  for (let owner = 0; owner < 8; owner += 2) {
    const long = await make(owner, sized({ short: 3000, long: 6000 }));
    await make(owner + 1, 30);
    await run(store.delete());
    const pages = pagesOf(owner + 1);
    await run(store.delete(long));
    expect([pagesOf(owner), pagesOf(owner + 1)]).toEqual([[], pages]);
    sizes.push(statSync(db).size);
  }
  expect(sizes.at(-1) / sizes[0]).toBeLessThan(2);
});

test.runIf(LONG)("deleting a tiny conversation writes no more in a large store than in a small one", async () => {
  const written = [];
  for (const others of [200, 8000]) {
    const db = scratchDb();
    const { store, log } = await holding(db, [said("tiny")]);
    await run(store.search(log, "tiny", { limit: 1 }));
    await run(store.create(at("large"), "openai-chat", entries(Array(others).fill(said("text ".repeat(200))))));
    await run(store.delete());
    const before = readFileSync(db);
    await run(store.delete(log));
    const after = readFileSync(db);
    written.push(before.filter((byte, index) => byte !== after[index]).length);
  }
  expect(written[1]).toBeLessThan(2 * written[0]);
});

test("other calls go on while a long conversation is erased, and the next opening finishes a delete that was cut short", async () => {
  const db = scratchDb();
  const { store, log } = await holding(db, Array(3000).fill(said("qx1z")));
  const deleting = Effect.runFork(store.delete(log));
  await vi.waitFor(async () => expect(await run(store.list())).toEqual([]), { interval: 1 });
  await run(Fiber.interrupt(deleting));
  expect(await run(store.create(at("chat"), "openai-chat", entries([said("qx2z")])))).toBeDefined();
  expect(ownersIn(db)).toEqual(["qx1z", "qx2z"]);
  await opened(db);
  expect(ownersIn(db)).toEqual(["qx2z"]);
});
