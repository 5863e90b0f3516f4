import { createReadStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import { text } from "node:stream/consumers";
import * as Effect from "effect/Effect";
import { InvalidInput } from "../protocol/errors.ts";
import { checkArchive } from "../runtime/archives.ts";
import { readText } from "../runtime/transcript-files.ts";

const OWNER_ONLY = 0o600;
const HEAD_BYTES = 128;

/** What a path holds, by its content. Only a regular file is looked into, since a pipe can be read just once. */
export async function kindOf(path: string): Promise<"store" | "archive" | "log"> {
  if (URL.parse(path)?.protocol.startsWith("postgres")) return "store";
  const head = await headOf(path).catch(() => "");
  if (head.startsWith("SQLite format 3")) return "store";
  return /^\W*"casement"\s*:/.test(head.replaceAll("\0", "")) ? "archive" : "log";
}

async function headOf(path: string): Promise<string> {
  return (await stat(path)).isFile() ? text(createReadStream(path, { end: HEAD_BYTES })) : "";
}

/** Reads and checks what `export` wrote. */
export const readArchive = Effect.fnUntraced(function* (path: string) {
  const fault = (problem: string): InvalidInput => new InvalidInput({ place: path, problem });
  const saved = yield* readText(path);
  const json: unknown = yield* Effect.try({
    try: () => JSON.parse(saved),
    catch: (error) => fault(`is not an exported conversation: ${(error as Error).message}`),
  });
  return yield* Effect.mapError(Effect.fromResult(checkArchive(json)), ({ message }) => fault(message));
});

/** Writes a file that only its owner can read, even if it was there before. It never replaces `source`. */
export const writePrivate = Effect.fnUntraced(function* (path: string, content: string, source?: string) {
  if (source !== undefined && (yield* Effect.promise(() => isSameFile(path, source)))) {
    return yield* new InvalidInput({ place: path, problem: "is the file being read. Choose another for --out" });
  }
  yield* Effect.tryPromise({
    async try() {
      const file = await open(path, "w", OWNER_ONLY);
      try {
        if ((await file.stat()).isFile()) await file.chmod(OWNER_ONLY);
        await file.writeFile(content);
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
