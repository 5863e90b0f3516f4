import { parse } from "node:path";
import * as Effect from "effect/Effect";
import { type EngineError, InvalidInput, StoreFailure } from "../protocol/errors.ts";
import type { Log } from "../store/store.ts";
import type { Transcript } from "../wire/transcripts/transcript.ts";
import type { Handle } from "./handle.ts";
import { DEFAULT_NAMESPACE } from "./options.ts";
import { append } from "./step/append.ts";
import { type BuiltRequest, request } from "./step/request.ts";
import { openHandle, type Workspace } from "./workspace.ts";

export interface ReplayStep extends BuiltRequest {
  /** The index of the recorded reply that this request would have led to. */
  readonly index: number;
}

/** The indexes of a transcript's replies. */
export const stepsOf = ({ messages }: Pick<Transcript, "messages">): number[] =>
  messages.flatMap((message, index) => (message.role === "assistant" ? [index] : []));

/** A log named after the file. A replay never continues an earlier one. */
const newLog = Effect.fnUntraced(function* ({ store }: Workspace, { name }: Transcript) {
  let log: Log | undefined;
  for (let copy = 1; !log; copy++) {
    const id = copy === 1 ? parse(name).name : `${parse(name).name}-${copy}`;
    log = yield* store.create({ namespace: DEFAULT_NAMESPACE, id }, "openai-chat");
  }
  return log;
});

/** Appends a stretch of the transcript. A fault is named by its place in the file. */
const appendRange = (handle: Handle, transcript: Transcript, from: number, to?: number) =>
  Effect.catchTag(append(handle, transcript.messages.slice(from, to)), "InvalidInput", ({ place, problem }) => {
    const index = from + Number(/\[(\d+)/.exec(place)?.[1] ?? 0);
    return Effect.fail(new InvalidInput({ place: transcript.placeOf(index), problem }));
  });

/** A disk that is full may have no room even to delete. */
const discard = ({ store }: Workspace, log: Log) =>
  Effect.catch(store.delete(log), ({ code, message, cause }) => {
    const left = new StoreFailure({
      code,
      cause,
      message: `${message}. The unfinished replay "${log.id}" is left in it`,
    });
    return Effect.flatMap(
      Effect.orElseSucceed(store.find(log), () => log),
      (found) => (found ? Effect.fail(left) : Effect.void),
    );
  });

/**
 * Runs a recording through the engine as its agent would have, showing `onStep` the request before each reply.
 * The engine sees only the past. A replay that fails leaves nothing in the store, or says what it left.
 */
export const replay = Effect.fnUntraced(function* <E>(
  workspace: Workspace,
  transcript: Transcript,
  onStep: (step: ReplayStep) => Effect.Effect<void, E>,
): Effect.fn.Return<Handle, E | EngineError> {
  const log = yield* newLog(workspace, transcript);
  const steps = Effect.gen(function* () {
    const handle = yield* openHandle(workspace, log, {});
    let appended = 0;
    for (const index of stepsOf(transcript)) {
      yield* appendRange(handle, transcript, appended, index);
      appended = index;
      yield* onStep({ ...(yield* request(handle, { tools: transcript.tools })), index });
    }
    yield* appendRange(handle, transcript, appended);
    return handle;
  });
  return yield* Effect.tapError(steps, () => discard(workspace, log));
});
