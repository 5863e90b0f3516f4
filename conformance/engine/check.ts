import { objectIn } from "../../packages/protocol/json.ts";
import type { Driver, Settings, Store } from "./driver.ts";

export interface Check {
  /** Stable, and unique among all checks. */
  readonly id: string;
  /** The rules of the protocol that it tests, such as `7.1`. */
  readonly rules: readonly string[];
  readonly about: string;
}

export interface CheckResult extends Check {
  /** A check that never met its case is `not_exercised`, which is not a pass. */
  readonly status: "passed" | "failed" | "not_exercised";
  /** How many times it was put to the test. */
  readonly exercised: number;
  readonly evidence?: string;
}

export function resultOf({ id, rules, about }: Check, exercised: number, evidence?: string): CheckResult {
  if (evidence !== undefined) return { id, rules, about, exercised, status: "failed", evidence };
  return { id, rules, about, exercised, status: exercised > 0 ? "passed" : "not_exercised" };
}

/** The protocol's code for an error. Anything else is a crash, and is thrown on. */
export function codeOf(error: unknown): string {
  const { code } = objectIn(error);
  if (typeof code === "string") return code;
  throw error;
}

/** What a vector or a scenario runs with, except as it says. */
export const DEFAULT_SETTINGS = { contextLimit: 16_000, budget: 6000 };

export async function withStore<A>(driver: Driver, settings: Settings, use: (store: Store) => Promise<A>): Promise<A> {
  const store = await driver.open(settings);
  return use(store).finally(() => store.close());
}
