import { expect, onTestFinished } from "vitest";
import { startEngine } from "./chat.ts";
import { startMock } from "./mock-provider/index.ts";

/** A strict mock for one test, which fails if the mock refuses anything. */
export async function endpoint(reply, model = {}) {
  const mock = await startMock({ reply });
  onTestFinished(async () => {
    await mock.close();
    expect(mock.refusals.map(({ message }) => message)).toEqual([]);
  });
  const spent = () => mock.requests.reduce((sum, { inputTokens, outputTokens }) => sum + inputTokens + outputTokens, 0);
  return { ...mock, spent, model: { baseUrl: mock.url, model: "scripted", ...model } };
}

export async function openChat(options = {}, own = {}) {
  const engine = await startEngine(options);
  return { engine, chat: await engine.conversation("job", own) };
}

export const tool = (name, execute) => ({ name, description: name, parameters: { type: "object" }, execute });
export const calling = (...names) => ({ calls: names.map((name) => ({ name, arguments: {} })) });
export const resultsIn = ({ turns }) => turns.flatMap(({ results }) => results.map(({ text }) => text));
export const never = () => new Promise(() => {});

export const HANDOVER = "Done and verified: a. Not done: b. Next step: c.";
/** A script that hands over when it is asked to, and otherwise follows `script`. */
export const handingOver = (script) => (request) =>
  request.text.includes("This run must stop now") ? HANDOVER : script(request);
