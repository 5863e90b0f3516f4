import { sum } from "../packages/core/tokens.ts";

export const mean = (values: readonly number[]): number => sum(values) / Math.max(1, values.length);

/** The value that this share of the values lie below. */
export const quantile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? 0;

export const median = (values: readonly number[]): number => quantile(values, 0.5);

/** To two decimal places, for a table. */
export const rounded = (value: number): number => Number(value.toFixed(2));
