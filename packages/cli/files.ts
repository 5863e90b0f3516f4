import { open, stat } from "node:fs/promises";
import * as Effect from "effect/Effect";
import { InvalidInput } from "../protocol/errors.ts";

const OWNER_ONLY = 0o600;

/** Writes a file that only its owner can read, even if it was there before. It never replaces `source`. */
export const writePrivate = Effect.fnUntraced(function* (path: string, text: string, source?: string) {
  if (source !== undefined && (yield* Effect.promise(() => isSameFile(path, source)))) {
    return yield* new InvalidInput({ place: path, problem: "is the file being read. Choose another for --out" });
  }
  yield* Effect.tryPromise({
    async try() {
      const file = await open(path, "w", OWNER_ONLY);
      try {
        if ((await file.stat()).isFile()) await file.chmod(OWNER_ONLY);
        await file.writeFile(text);
      } finally {
        await file.close();
      }
    },
    catch: (error) => new InvalidInput({ place: path, problem: `cannot be written (${(error as Error).message})` }),
  });
});

async function isSameFile(...paths: [string, string]): Promise<boolean> {
  const [a, b] = await Promise.all(paths.map((path) => stat(path, { bigint: true }).catch(() => undefined)));
  return a !== undefined && a.dev === b?.dev && a.ino === b.ino;
}
