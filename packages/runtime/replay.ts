import { parse } from "node:path";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { type EngineError, InvalidInput } from "../protocol/errors.ts";
import type { Entry } from "../protocol/events.ts";
import type { Log, Store } from "../store/store.ts";
import type { Transcript } from "../wire/transcripts/transcript.ts";
import type { Handle } from "./handle.ts";
import { readRecording } from "./log/recording.ts";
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
const newLog = Effect.fnUntraced(function* (store: Store, { name }: Transcript, entries?: readonly Entry[]) {
  let log: Log | undefined;
  for (let copy = 1; !log; copy++) {
    const id = copy === 1 ? parse(name).name : `${parse(name).name}-${copy}`;
    log = yield* store.create({ namespace: DEFAULT_NAMESPACE, id }, "openai-chat", entries);
  }
  return log;
});

/** Appends a stretch of the transcript. A fault is named by its place in the file. */
const appendRange = (handle: Handle, transcript: Transcript, from: number, to?: number) =>
  Effect.catchTag(append(handle, transcript.messages.slice(from, to)), "InvalidInput", ({ place, problem }) => {
    const index = from + Number(/\[(\d+)/.exec(place)?.[1] ?? 0);
    return Effect.fail(new InvalidInput({ place: transcript.placeOf(index), problem }));
  });

/**
 * Runs a recording through the engine as its agent would have, showing `onStep` the request before each reply.
 * The engine sees only the past.
 */
export const replay = Effect.fnUntraced(function* <E>(
  workspace: Workspace,
  transcript: Transcript,
  onStep: (step: ReplayStep) => Effect.Effect<void, E>,
): Effect.fn.Return<Handle, E | EngineError> {
  const handle = yield* openHandle(workspace, yield* newLog(workspace.store, transcript), {});
  let appended = 0;
  for (const index of stepsOf(transcript)) {
    yield* appendRange(handle, transcript, appended, index);
    appended = index;
    yield* onStep({ ...(yield* request(handle, { tools: transcript.tools })), index });
  }
  yield* appendRange(handle, transcript, appended);
  return handle;
});

/** Copies a finished replay to `store` in one write, so that no fault, full disk or kill leaves a part of one there. */
export const keepReplay = Effect.fnUntraced(function* (store: Store, transcript: Transcript, handle: Handle) {
  const { journal, maintainer } = handle;
  // A sub-run that was copied in flight would never be recorded as ended.
  yield* Fiber.interruptAll([...(maintainer?.running.values() ?? [])].map(({ fiber }) => fiber));
  const { entries } = yield* readRecording(journal.store, journal.log);
  return yield* newLog(store, transcript, entries);
});
