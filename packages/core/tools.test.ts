import { expect, test } from "vitest";
import { TOOL_NAMES } from "../protocol/commands.ts";
import { defaultTexts } from "./texts.ts";
import { toolSpecs } from "./tools.ts";

test("no schema has a list of types, and a memory value can still be null", () => {
  expect(JSON.stringify(toolSpecs(defaultTexts, TOOL_NAMES))).not.toContain('"type":[');
  const [{ parameters }] = toolSpecs(defaultTexts, ["memory_set"]);
  expect(parameters.properties.value).toEqual({ anyOf: [{ type: "string" }, { type: "null" }] });
});
