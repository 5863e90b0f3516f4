/** LangChain's OpenAI models may mark every tool as strict, whatever the tool says, and OpenAI then checks its schema. */

import type { ModelRequest } from "langchain";
import { type JsonObject, objectIn, stringIn } from "../../protocol/json.ts";
import { bindingOf } from "./binding.ts";

/** Whether this call's model is one of those, and was told to be strict or is asked for structured output. */
export function mayBeStrict({ model, modelSettings, responseFormat }: ModelRequest): boolean {
  const { model: bound, config, byName } = bindingOf(model);
  const { defaultOptions } = objectIn(bound);
  const { supportsStrictToolCalling, modelProvider } = objectIn(byName ?? bound);
  const isOpenai = "supportsStrictToolCalling" in bound || stringIn(modelProvider).endsWith("openai");
  const wasTold = [modelSettings, config, defaultOptions].some((fields) => objectIn(fields).strict === true);
  return isOpenai && (wasTold || supportsStrictToolCalling === true || Boolean(responseFormat));
}

/** Every field is required, and one that was optional may be null. The engine takes null for a field left out. */
function strictSchema(schema: JsonObject): JsonObject {
  if (schema.type === "array") return { ...schema, items: strictSchema(objectIn(schema.items)) };
  if (schema.type !== "object") return schema;
  const fields = Object.entries(objectIn(schema.properties)).map(([name, field]) => {
    const strict = strictSchema(objectIn(field));
    const isRequired = Array.isArray(schema.required) && schema.required.includes(name);
    return [name, isRequired ? strict : { anyOf: [strict, { type: "null" }] }] as const;
  });
  const required = fields.map(([name]) => name);
  return { ...schema, properties: Object.fromEntries(fields), required, additionalProperties: false };
}

/** One of the engine's tools, with a schema that passes that check. */
export function strictTool(tool: JsonObject): JsonObject {
  const definition = objectIn(tool.function);
  return { ...tool, function: { ...definition, parameters: strictSchema(objectIn(definition.parameters)) } };
}
