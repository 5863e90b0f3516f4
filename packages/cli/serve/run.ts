import { once } from "node:events";
import * as Effect from "effect/Effect";
import type { ToolMode } from "../../protocol/commands.ts";
import { startProxy } from "../../proxy/server.ts";
import { type MaintenanceFlags, maintenanceOf, type PolicyFlags, policyOf } from "../flags.ts";
import { interruptible } from "../interruption.ts";
import { tell } from "../terminal.ts";

export interface ServeFlags extends MaintenanceFlags, PolicyFlags {
  readonly upstream: string;
  readonly port: number;
  readonly host: string;
  readonly allowHost?: readonly string[];
  readonly db: string;
  readonly contextLimit?: number;
  readonly budget?: number;
  readonly tools: ToolMode;
  readonly dialect?: string;
}

export const runServe = (flags: ServeFlags): Promise<void> =>
  Effect.gen(function* () {
    const maintenance = maintenanceOf(flags);
    const origin = yield* startProxy({
      ...flags,
      ...policyOf(flags),
      allowedHosts: flags.allowHost,
      maintenance,
      log: tell,
    });
    // Whoever reads the line below may send a signal at once.
    const stopped = interruptible((signal) => once(signal, "abort"));
    console.log(`Listening on ${origin}/v1 (for Anthropic's clients, leave off /v1)`);
    yield* Effect.promise(() => stopped);
  }).pipe(Effect.scoped, Effect.runPromise);
