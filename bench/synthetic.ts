import type { JsonObject } from "../packages/protocol/json.ts";
import { calling, toolCall, toolResult } from "./messages.ts";

const NOUNS = "order invoice ledger batch cursor tenant quota report parcel route audit token".split(" ");
const VERBS = "load merge check price split retry settle index parse flush".split(" ");
const FILES = 40;
const ROUNDS_PER_REQUEST = 30;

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
export function* syntheticTurns(seed = 1): Generator<JsonObject[], never> {
  let state = seed;
  const below = (limit: number): number => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  const pick = (words: readonly string[]): string => words[below(words.length)] ?? "";
  const symbol = (): string => `${pick(VERBS)}_${pick(NOUNS)}_${below(90) + 10}`;
  const line = (): string => `  const ${pick(NOUNS)} = await ${symbol()}(${pick(NOUNS)}, ${below(9000)});`;
  const files = Array.from({ length: FILES }, () => ({
    path: `src/${pick(NOUNS)}/${symbol()}.ts`,
    lines: Array.from({ length: 30 + below(120) }, line),
  }));
  let calls = 0;
  const round = (say: string, name: string, args: JsonObject, result: string): JsonObject[] => {
    const id = `call_${++calls}`;
    return [calling([toolCall(id, name, args)], say), toolResult(id, result)];
  };

  yield [{ role: "system", content: "You are a careful coding agent." }];
  for (;;) {
    yield [{ role: "user", content: `Make the ${pick(NOUNS)} tests pass. Do not rename ${symbol()}.` }];
    for (let left = ROUNDS_PER_REQUEST; left > 0; left -= 3) {
      const { path, lines } = files[below(FILES)] ?? { path: "", lines: [] };
      yield round(`The ${pick(NOUNS)} logic should be in ${path}.`, "read_file", { path }, lines.join("\n"));
      const at = below(lines.length);
      const edit = { path, old: lines[at] ?? "", new: line() };
      lines[at] = edit.new;
      yield round(`Line ${at + 1} calls the wrong helper.`, "edit_file", edit, `Edited ${path}.`);
      const report = Array.from({ length: 5 + below(20) }, () => `ok ${symbol()} (${below(400)} ms)`);
      yield round("Running its tests.", "run", { command: `npm test -- ${path}` }, report.join("\n"));
    }
    yield [{ role: "assistant", content: `The tests pass. The cause was in ${symbol()}.` }];
  }
}

/** At least `length` messages of the scripted agent's work. */
export function syntheticTranscript(length: number, seed = 1): { messages: JsonObject[]; tools: JsonObject[] } {
  const turns = syntheticTurns(seed);
  const messages: JsonObject[] = [];
  while (messages.length < length) messages.push(...turns.next().value);
  return { messages, tools: SYNTHETIC_TOOLS };
}
