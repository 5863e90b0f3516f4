import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";
import * as Effect from "effect/Effect";
import { InvalidInput } from "../protocol/errors.ts";
import { readTranscript, type Transcript } from "../wire/transcripts/read.ts";

/** Reads the runs in files, and in standard input for `-`. */
export const loadTranscripts = (paths: readonly string[]): Effect.Effect<Transcript[], InvalidInput> =>
  Effect.forEach(paths, (path) =>
    Effect.tryPromise({
      try: () => text(path === "-" ? process.stdin : createReadStream(path)),
      catch: (cause) => new InvalidInput({ place: path, problem: String(cause) }),
    }).pipe(Effect.flatMap((saved) => Effect.fromResult(readTranscript(saved, path)))),
  );
