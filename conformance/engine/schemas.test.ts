import { readdirSync } from "node:fs";
import * as Schema from "effect/Schema";
import { expect, test } from "vitest";
import { Archive } from "../../packages/protocol/archive.ts";
import { COMMANDS } from "../../packages/protocol/commands.ts";
import { Event } from "../../packages/protocol/events.ts";
import { CallResult } from "../../packages/protocol/refusals.ts";
import { RunLimits, RunRecord } from "../../packages/protocol/runs.ts";
import { VectorFile } from "./vectors/vector.ts";

const FOLDER = `${import.meta.dirname}/../../protocol-spec/schemas`;

const SCHEMAS = {
  archive: Archive,
  event: Event,
  "call-result": CallResult,
  run: RunRecord,
  "run-limits": RunLimits,
  vectors: VectorFile,
  ...Object.fromEntries(Object.entries(COMMANDS).map(([tool, schema]) => [`tools/${tool}`, schema])),
};

test.for(Object.entries(SCHEMAS))("%s.json is what `npm run schemas` would write", async ([title, source]) => {
  const { schema, definitions } = Schema.toJsonSchemaDocument(source);
  const $defs = Object.keys(definitions).length > 0 ? definitions : undefined;
  const document = { $schema: "https://json-schema.org/draft/2020-12/schema", title, ...schema, $defs };
  await expect(`${JSON.stringify(document, null, 2)}\n`).toMatchFileSnapshot(`${FOLDER}/${title}.json`);
});

test("no schema outlives its source", () => {
  const files = readdirSync(FOLDER, { recursive: true }).filter((name) => name.endsWith(".json"));
  expect(files.filter((name) => !SCHEMAS[name.replace(".json", "")])).toEqual([]);
});
