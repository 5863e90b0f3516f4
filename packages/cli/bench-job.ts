import * as Effect from "effect/Effect";
import type { RunSettings } from "../../bench/casement.ts";
import { sum } from "../core/tokens.ts";
import { stepsOf } from "../runtime/replay.ts";
import type { Transcript } from "../wire/transcripts/transcript.ts";
import type { BenchFlags } from "./commands/bench.ts";
import { progressBar, thousands } from "./terminal.ts";

/** What each of the command's measurements starts from. */
export interface Job {
  readonly transcripts: readonly Transcript[];
  readonly settings: RunSettings;
  readonly flags: BenchFlags;
}

/** The same findings, for programs and for people. */
export interface Report {
  readonly json: object;
  readonly text: string;
  readonly chart?: string;
}

export const stepsIn = ({ transcripts }: Job): number => sum(transcripts.map((one) => stepsOf(one).length));

export const counted = (count: number, noun: string): string => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;

export const withProgress = <A, E>(total: number, unit: string, work: (tick: () => void) => Effect.Effect<A, E>) =>
  Effect.acquireUseRelease(
    Effect.sync(() => progressBar(total, unit)),
    (bar) => work(() => bar.increment()),
    (bar) => Effect.sync(() => bar.stop()),
  );
