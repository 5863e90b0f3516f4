import type { Fact } from "../protocol/items.ts";

/** How much each kind of entry matters when not all fit. What cannot be read again from the world comes first. */
export const WEIGHTS = {
  decision: 200,
  summary: 200,
  failedAction: 120,
  report: 40,
  action: 30,
  answer: 25,
  failure: 9,
  change: 5,
  remark: 7,
  command: 3,
  lookUp: 1.5,
  spent: 0.5,
};

/** Whether an entry is of a call that acted on the world, or failed to. */
export const isAction = ({ weight }: Fact): boolean => weight === WEIGHTS.action || weight === WEIGHTS.failedAction;
