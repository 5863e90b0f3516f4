import * as Effect from "effect/Effect";
import { windowOf } from "../../packages/core/state.ts";
import { type Handle, transact } from "../../packages/runtime/handle.ts";
import { stepsOf } from "../../packages/runtime/replay.ts";
import { execute } from "../../packages/runtime/step/execute.ts";
import { request } from "../../packages/runtime/step/request.ts";
import type { Transcript } from "../../packages/wire/transcripts/transcript.ts";
import { batchedTrimming } from "../baselines.ts";
import { type RunSettings, scratchReplay } from "../casement.ts";
import { type Piece, shows } from "../pieces.ts";
import { type Recording, recordingOf } from "../recording.ts";
import { score } from "../score.ts";
import { type Question, queryOf, questionsOn } from "./questions.ts";

/** What an answer can be drawn from: batched trimming's view, Casement's, or Casement's and one search. */
export const CONDITIONS = ["trimming", "view", "search"] as const;
export type Condition = (typeof CONDITIONS)[number];
export type Marks = Readonly<Record<Condition, boolean>>;

export interface MarkedQuestion extends Question {
  /** What `history_search` tells a model that asks by the words around the fact. */
  readonly searchResult: string;
  /** Whether the answer is there to be read. */
  readonly present: Marks;
}

/** The questions on one transcript, and the two views at its last step. */
export interface Paper {
  readonly transcript: string;
  readonly view: readonly Piece[];
  readonly trimmed: readonly Piece[];
  readonly questions: readonly MarkedQuestion[];
}

export interface ExamSettings extends RunSettings {
  /** The most for each transcript. */
  readonly questions: number;
  readonly seed: number;
}

/** The tool's own result. No round is stored, so one question cannot help or hinder the next. */
const search = (handle: Handle, query: string) =>
  transact(handle, (draft) => Effect.map(execute(draft, { tool: "history_search", query }, {}), ({ text }) => text));

async function trimmedView(recording: Recording, budget: number): Promise<readonly Piece[]> {
  let last: readonly Piece[] = [];
  const onStep = (view: readonly Piece[]): void => {
    last = view;
  };
  await score(recording, batchedTrimming, { budget, onStep });
  return last;
}

/** Replays a transcript up to its last step, and sets questions on what is then hidden. */
export const setPaper = Effect.fnUntraced(function* (transcript: Transcript, settings: ExamSettings) {
  const recording = recordingOf(transcript);
  const steps = stepsOf(transcript);
  const end = steps.pop();
  const past = { ...transcript, messages: transcript.messages.slice(0, end) };
  const handle = yield* scratchReplay(past, settings);
  const view = recording.pieces.view((yield* request(handle, { tools: transcript.tools })).body);
  const trimmed = yield* Effect.promise(() => trimmedView(recording, settings.budget));
  settings.onStep?.();

  const liveRounds = windowOf(handle.journal.state).items.filter(({ kind }) => kind === "round").length;
  const hiddenCount = liveRounds < steps.length ? (steps[steps.length - liveRounds] ?? past.messages.length) : 0;
  const asked = questionsOn(recording.history.slice(0, end), hiddenCount, settings.questions, settings.seed);
  const questions = yield* Effect.forEach(asked, (question) =>
    Effect.map(search(handle, queryOf(question)), (searchResult): MarkedQuestion => {
      const { answer } = question;
      const inView = shows(view, answer);
      const present = {
        trimming: shows(trimmed, answer),
        view: inView,
        search: inView || searchResult.includes(answer),
      };
      return { ...question, searchResult, present };
    }),
  );
  return { transcript: transcript.name, view, trimmed, questions } satisfies Paper;
}, Effect.scoped);
