import { readFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, it } from "vitest";

const cwd = join(import.meta.dirname, "../..");
const sources = globSync(["packages/**/*.ts", "conformance/**/*.ts"], { cwd, ignore: ["**/*.test.ts"] });

it.each([
  ["ai-sdk", /"(ai|@ai-sdk\/.*|\..*\/ai-sdk\/.*)";/],
  ["langchain", /(from|import) "(langchain|@langchain\/.*|\..*\/langchain\/.*)";/],
  ["openai-agents", /"(@openai\/agents.*|\..*\/openai-agents\/.*)";/],
])("keeps the framework of %s, and its types, out of every other entry point", (adapter, imports) => {
  const users = sources.filter((path) => imports.test(readFileSync(join(cwd, path), "utf8")));
  expect(users).not.toEqual([]);
  expect(users.filter((path) => !path.startsWith(`packages/adapters/${adapter}/`))).toEqual([]);
});
