import type * as Effect from "effect/Effect";
import type { RunRecord } from "../../protocol/runs.ts";
import type { Handle } from "../handle.ts";
import type { Model } from "../model/model.ts";
import type { Claim } from "./claim.ts";
import type { Child, RunOptions } from "./options.ts";

/** One run under way. */
export interface Run extends Claim {
  readonly handle: Handle;
  readonly options: RunOptions;
  readonly model: Model;
  /** When work must end, to leave time for the handover. In epoch milliseconds. */
  workUntil?: number;
  runChildren(children: readonly Child[]): Effect.Effect<RunRecord[], unknown>;
}

const MARGIN_SHARE = 0.2;
const LONGEST_MARGIN_MS = 5 * 60_000;

/** A time early enough before a deadline for one more step. */
export const aheadOf = (deadline: number | undefined): number | undefined =>
  deadline && deadline - Math.min(LONGEST_MARGIN_MS, Math.max(0, deadline - Date.now()) * MARGIN_SHARE);
