/** For 95% confidence. */
const Z = 1.959964;

export interface Rate {
  readonly rate: number;
  readonly interval: readonly [low: number, high: number];
}

/** With Wilson's score interval, which stays honest for few trials and at 0% and 100%. */
export function rateOf(passed: number, trials: number): Rate {
  if (trials === 0) return { rate: 0, interval: [0, 1] };
  const centre = (passed + Z ** 2 / 2) / (trials + Z ** 2);
  const half = (Z * Math.sqrt((passed * (trials - passed)) / trials + Z ** 2 / 4)) / (trials + Z ** 2);
  return { rate: passed / trials, interval: [Math.max(0, centre - half), Math.min(1, centre + half)] };
}

/** `after` less `before`, with Newcombe's interval, which is built from the two Wilson intervals. */
export function changeOf(before: Rate, after: Rate): Rate {
  const below = ({ rate, interval }: Rate): number => rate - interval[0];
  const above = ({ rate, interval }: Rate): number => interval[1] - rate;
  const rate = after.rate - before.rate;
  return {
    rate,
    interval: [rate - Math.hypot(below(after), above(before)), rate + Math.hypot(above(after), below(before))],
  };
}
