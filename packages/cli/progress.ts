import { SingleBar } from "cli-progress";
import * as Effect from "effect/Effect";

/** Shown on standard error, and only if that is a terminal. */
export function progressBar(total: number, unit: string): SingleBar {
  const bar = new SingleBar({ format: `{bar} {value}/{total} ${unit}`, clearOnComplete: true });
  bar.start(total, 0);
  return bar;
}

/** Shows a bar for as long as `work` runs. Each `tick` moves it on by one. */
export const withProgress = <A, E, R>(
  total: number,
  unit: string,
  work: (tick: () => void) => Effect.Effect<A, E, R>,
) =>
  Effect.acquireUseRelease(
    Effect.sync(() => progressBar(total, unit)),
    (bar) => work(() => bar.increment()),
    (bar) => Effect.sync(() => bar.stop()),
  );
