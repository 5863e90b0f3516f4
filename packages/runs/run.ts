import type * as Effect from "effect/Effect";
import type { Handle } from "../engine/handle.ts";
import type { Ledger } from "../engine/ledger/ledger.ts";
import type { Model } from "../engine/model/model.ts";
import type { ConversationOptions } from "../engine/options.ts";
import type { Workspace } from "../engine/workspace.ts";
import type { InvalidInput, RunInProgress, StoreFailure } from "../protocol/errors.ts";
import type { RunRecord } from "../protocol/runs.ts";
import type { Claim } from "./claim.ts";
import type { Child, RunOptions } from "./options.ts";

/** Why a run could not start, or its end could not be stored. */
export type RunError = InvalidInput | RunInProgress | StoreFailure;

/** The conversation that a run works on, with the workspace and options from which its children's are opened. */
export interface RunContext {
  readonly workspace: Workspace;
  readonly handle: Handle;
  readonly tuning: ConversationOptions<string>;
}

/** What a child run gets from its parent. */
export interface Inherited {
  readonly parent: Ledger;
  readonly deadline: number | undefined;
  /** Its last answer has been used, so the same task is to be done again. */
  readonly askedAnew: boolean;
  /** If it has prerequisites: waits for them, and gives the lines that go before its task. */
  readonly prerequisites?: (ledger: Ledger) => Effect.Effect<string[], unknown>;
}

export type Start = (
  context: RunContext,
  options: RunOptions,
  inherited?: Inherited,
) => Effect.Effect<RunRecord, RunError>;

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
export const aheadOf = (deadline: number | undefined, now: number): number | undefined =>
  deadline && deadline - Math.min(LONGEST_MARGIN_MS, Math.max(0, deadline - now) * MARGIN_SHARE);
