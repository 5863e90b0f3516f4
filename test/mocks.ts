import { onTestFinished } from "vitest";
import { startMock } from "./mock-provider/index.ts";

/** A strict mock provider that closes with the running test. */
export async function mockFor(options) {
  const mock = await startMock(options);
  onTestFinished(() => mock.close());
  return mock;
}

/** Variables that point the providers' clients at a mock, with tracing off. */
export const clientsOf = (mock) => ({
  OPENAI_API_KEY: "sk-test",
  OPENAI_BASE_URL: mock.url,
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  ANTHROPIC_API_KEY: "sk-test",
  ANTHROPIC_BASE_URL: mock.origin,
  LANGSMITH_TRACING: "false",
});
