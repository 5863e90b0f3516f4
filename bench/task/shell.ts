import { spawn } from "node:child_process";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { sliceText } from "../../packages/core/slice.ts";

export const SHELL_LIMITS = { seconds: 120, characters: 30_000 };
const OUR_KEY = /^CASEMENT_\w*KEY$/;

/** The environment without Casement's keys, nor any other variable that holds one of them. */
export function withoutKeys(environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const all = Object.entries(environment);
  const keys = all.flatMap(([name, value]) => (OUR_KEY.test(name) && value?.trim()) || []);
  // A local server's key may be a single letter, which would be found in every variable.
  const holds = (value: string, key: string): boolean => (key.length < 12 ? value.trim() === key : value.includes(key));
  return Object.fromEntries(all.filter(([, value = ""]) => !keys.some((key) => holds(value, key))));
}

/** Runs a command for its output. It gets a process group of its own, which ends with it. */
export const runCommand = (command: string, cwd: string): Effect.Effect<string> =>
  Effect.suspend(() => {
    const env = withoutKeys(process.env);
    const child = spawn("bash", ["-c", command], { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    const endGroup = (): void => void Result.try(() => child.pid && process.kill(-child.pid, "SIGKILL"));
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        if (output.length <= SHELL_LIMITS.characters) output += text;
      });
    }
    const ending = Effect.callback<string>((resume) => {
      child.on("error", ({ message }) => resume(Effect.succeed(`[${message}]`)));
      child.on("exit", endGroup);
      child.on("close", (status, signal) => resume(Effect.succeed(status === 0 ? "" : `[exit ${status ?? signal}]`)));
      return Effect.sync(() => {
        endGroup();
        for (const stream of [child.stdout, child.stderr]) stream.destroy();
      });
    });
    const tooLong = () => Effect.succeed(`[stopped after ${SHELL_LIMITS.seconds} seconds]`);
    return Effect.map(
      Effect.timeoutOrElse(ending, { duration: SHELL_LIMITS.seconds * 1000, orElse: tooLong }),
      (end) => {
        const cut = output.length > SHELL_LIMITS.characters ? "[output cut]" : "";
        return [sliceText(output, 0, SHELL_LIMITS.characters), cut, end].filter(Boolean).join("\n") || "[no output]";
      },
    );
  });
