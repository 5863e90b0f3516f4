import type { Scenario } from "../scenario.ts";
import { business } from "./business.ts";
import { constraint } from "./constraint.ts";
import { checkpoint, fold, longResult, pressure } from "./hidden-history.ts";
import { interleaved, isolation, noRedo, resume } from "./windows.ts";

export const SCENARIOS = {
  isolation,
  fold,
  checkpoint,
  pressure,
  resume,
  "no-redo": noRedo,
  constraint,
  "long-result": longResult,
  interleaved,
  business,
} satisfies Record<string, Scenario>;
export type ScenarioName = keyof typeof SCENARIOS;
