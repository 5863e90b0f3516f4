import type { JsonObject } from "../packages/protocol/json.ts";
import { calling, toolCall, toolResult } from "./messages.ts";

const NOUNS = "order invoice ledger batch cursor tenant quota report parcel route audit token".split(" ");
const VERBS = "load merge check price split retry settle index parse flush".split(" ");
const SECONDS_PER_MESSAGE = 5;

export interface Shape {
  readonly files: number;
  /** A file has from one to five times this many. */
  readonly leastLines: number;
  readonly roundsPerRequest: number;
  /** The share of its edits that go back to a file that it read some rounds ago, without reading it again. */
  readonly returns: number;
}

const USUAL_SHAPE: Shape = { files: 40, leastLines: 30, roundsPerRequest: 30, returns: 0 };
/** How many files back a return may reach, and how many lines it quotes. */
const RETURN = { files: 6, lines: 4 };

const tool = (name: string, description: string, ...fields: string[]): JsonObject => ({
  type: "function",
  function: {
    name,
    description,
    parameters: { type: "object", properties: Object.fromEntries(fields.map((field) => [field, { type: "string" }])) },
  },
});

export const SYNTHETIC_TOOLS = [
  tool("read_file", "Read a source file.", "path"),
  tool("edit_file", "Replace text in a file.", "path", "old", "new"),
  tool("run", "Run a shell command.", "command"),
];

/** A scripted coding agent at work on a made-up project, without end: a request or a whole round at a time. */
export function* syntheticTurns(seed = 1, shape: Partial<Shape> = {}): Generator<JsonObject[], never> {
  const { files: fileCount, leastLines, roundsPerRequest, returns } = { ...USUAL_SHAPE, ...shape };
  let state = seed;
  const below = (limit: number): number => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  const pick = (words: readonly string[]): string => words[below(words.length)] ?? "";
  const symbol = (): string => `${pick(VERBS)}_${pick(NOUNS)}_${below(90) + 10}`;
  const line = (): string => `  const ${pick(NOUNS)} = await ${symbol()}(${pick(NOUNS)}, ${below(9000)});`;
  const files = Array.from({ length: fileCount }, () => ({
    path: `src/${pick(NOUNS)}/${symbol()}.ts`,
    lines: Array.from({ length: leastLines + below(4 * leastLines) }, line),
  }));
  const read: typeof files = [];
  let calls = 0;
  const round = (say: string, name: string, args: JsonObject, result: string): JsonObject[] => {
    const id = `call_${++calls}`;
    return [calling([toolCall(id, name, args)], say), toolResult(id, result)];
  };

  yield [{ role: "system", content: "You are a careful coding agent." }];
  for (;;) {
    yield [{ role: "user", content: `Make the ${pick(NOUNS)} tests pass. Do not rename ${symbol()}.` }];
    for (let left = roundsPerRequest; left > 0; left -= 3) {
      const file = files[below(fileCount)] ?? { path: "", lines: [] };
      const { path, lines } = file;
      yield round(`The ${pick(NOUNS)} logic should be in ${path}.`, "read_file", { path }, lines.join("\n"));
      const at = below(lines.length);
      const edit = { path, old: lines[at] ?? "", new: line() };
      lines[at] = edit.new;
      yield round(`Line ${at + 1} calls the wrong helper.`, "edit_file", edit, `Edited ${path}.`);
      const earlier = returns > 0 && below(100) < returns * 100 ? read.at(-1 - below(RETURN.files)) : undefined;
      if (earlier) {
        const from = below(earlier.lines.length);
        const replacement = line();
        const old = earlier.lines.splice(from, RETURN.lines, replacement).join("\n");
        const fix = { path: earlier.path, old, new: replacement };
        yield round("A caller needs the same change.", "edit_file", fix, `Edited ${earlier.path}.`);
      }
      read.push(file);
      const report = Array.from({ length: 5 + below(20) }, () => `ok ${symbol()} (${below(400)} ms)`);
      yield round("Running its tests.", "run", { command: `npm test -- ${path}` }, report.join("\n"));
    }
    yield [{ role: "assistant", content: `The tests pass. The cause was in ${symbol()}.` }];
  }
}

/** At least `length` messages of the scripted agent's work. */
export function syntheticTranscript(length: number, seed = 1, shape: Partial<Shape> = {}) {
  const turns = syntheticTurns(seed, shape);
  const messages: JsonObject[] = [];
  while (messages.length < length) messages.push(...turns.next().value);
  return { messages, tools: SYNTHETIC_TOOLS };
}

/** The same with times: the agent takes some seconds over each message, and the user `pauseSeconds` over each of theirs. */
export function timedTranscript(length: number, seed: number, shape: Partial<Shape>, pauseSeconds: number) {
  const transcript = syntheticTranscript(length, seed, shape);
  let seconds = 0;
  const times = transcript.messages.map(({ role }) => {
    seconds += role === "user" ? pauseSeconds : SECONDS_PER_MESSAGE;
    return seconds;
  });
  return { ...transcript, times };
}
