import * as Effect from "effect/Effect";
import { startProxy } from "../proxy/server.ts";
import type { ServeFlags } from "./commands/serve.ts";
import { maintenanceOf } from "./flags.ts";
import { printable } from "./terminal.ts";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Only the first signal is caught, so that a second one ends the process at once. */
const firstSignal = (): Promise<void> =>
  new Promise((resolve) => {
    const stop = (): void => {
      for (const signal of SIGNALS) process.off(signal, stop);
      resolve();
    };
    for (const signal of SIGNALS) process.on(signal, stop);
  });

export function runServe(flags: ServeFlags): Promise<void> {
  const log = (line: string): void => console.error(printable(line));
  const serving = Effect.gen(function* () {
    const origin = yield* startProxy({
      ...flags,
      allowedHosts: flags.allowHost,
      maintenance: maintenanceOf(flags),
      log,
    });
    const stopped = firstSignal();
    console.log(`Listening on ${origin}/v1 (for Anthropic's clients, leave off /v1)`);
    yield* Effect.promise(() => stopped);
  });
  return Effect.runPromise(Effect.scoped(serving));
}
