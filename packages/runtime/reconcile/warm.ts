import * as Effect from "effect/Effect";
import type { Settings } from "../../core/scene.ts";
import type { Handle } from "../handle.ts";
import type { Branch } from "./branch.ts";
import { type Known, sizeOfAll } from "./history.ts";

const MOST_CONVERSATIONS = 256;
const MOST_CHARACTERS = 128_000_000;
/** Each of these has a database of its own. */
const MOST_UNSTORED = 16;

/** An open conversation, with the host's history as far as its log holds it. */
export interface Session {
  readonly branch: Branch;
  readonly handle: Handle;
  history: readonly Known[];
  /** The length of the history when the session was opened. */
  readonly openedWith: number;
  /** The log ends in rounds of the engine that no delivered reply has followed. */
  hasUndelivered?: boolean;
  /** For a branch in memory: how far into the history its excerpt reaches. */
  excerptedThrough?: number;
  /** The lower limits that an overflow has taught. */
  learned?: Settings;
}

/** The sessions used last. One is either here or with a single call, never both. */
export class WarmSessions {
  readonly #sessions = new Map<string, { readonly session: Session; readonly size: number }>();

  take(key: string): Session | undefined {
    const kept = this.#sessions.get(key);
    this.#sessions.delete(key);
    return kept?.session;
  }

  put(key: string, session: Session): Effect.Effect<void> {
    const dropped = [this.take(key)];
    this.#sessions.set(key, { session, size: sizeOfAll(session.history) });
    let [count, characters, unstored] = [0, 0, 0];
    for (const [older, kept] of [...this.#sessions].reverse()) {
      const isInMemory = !kept.session.branch.isStored;
      if (isInMemory) unstored++;
      const isSpare = isInMemory && unstored > MOST_UNSTORED;
      if (!isSpare) count++;
      characters += kept.size;
      if (isSpare || count > MOST_CONVERSATIONS || characters > MOST_CHARACTERS) dropped.push(this.take(older));
    }
    return closeAll(dropped);
  }

  readonly close = Effect.suspend(() => closeAll([...this.#sessions.keys()].map((key) => this.take(key))));
}

const closeAll = (sessions: readonly (Session | undefined)[]): Effect.Effect<void> =>
  Effect.forEach(sessions, (session) => session?.branch.close ?? Effect.void, { discard: true });
