import * as Effect from "effect/Effect";
import { describe, onTestFinished } from "vitest";
import { openStore } from "../packages/store/open.ts";
import { freshPostgres, hasPostgres } from "./postgres.ts";
import { scratchDb } from "./scratch.ts";

export const run = Effect.runPromise;
export const failureOf = (effect) => run(Effect.flip(effect));

/** Declares the same tests for each kind of store. `fresh` gives the `db` of an empty one. */
export function describeStores(tests: (fresh: () => Promise<string>) => void): void {
  describe("SQLite", () => tests(async () => scratchDb()));
  describe.skipIf(!hasPostgres)("PostgreSQL", () => tests(freshPostgres));
}

/** A store that is closed when the running test ends. */
export async function opened(db: string, options?) {
  const store = await run(openStore(db, options));
  onTestFinished(() => run(store.close));
  return store;
}

export const at = (id: string, namespace = "") => ({ namespace, id });

export const said = (content, fields = {}) => ({
  type: "message",
  window: "main",
  origin: "host",
  role: "user",
  raw: [{ role: "user", content }],
  tokens: 1,
  ...fields,
});

export const entries = (events, first = 1) =>
  events.map((event, index) => ({ seq: first + index, at: first + index, event }));

/** A store with one log of `events`. */
export async function holding(db: string, events) {
  const store = await opened(db);
  return { store, log: await run(store.create(at("chat"), "openai-chat", entries(events))) };
}
