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
