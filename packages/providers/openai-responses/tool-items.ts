/** Tools that come in an `additional_tools` item of the input, and not in `tools`. Codex sends all of its own so. */
import { type JsonObject, objectsIn, stringIn } from "../../protocol/json.ts";
import type { Items } from "../format.ts";
import { namesOf } from "../grammar.ts";

/** The namespace of the functions that are given none. */
export const DEFAULT_NAMESPACE = "functions";

export const toolsIn = ({ type, tools }: JsonObject): JsonObject[] =>
  type === "additional_tools" ? objectsIn(tools) : [];

const isDefaultNamespace = ({ type, name }: JsonObject): boolean => type === "namespace" && name === DEFAULT_NAMESPACE;

/** A function in the default namespace is called by its bare name. */
export const toolNames = (tool: JsonObject): string[] =>
  (isDefaultNamespace(tool) ? objectsIn(tool.tools) : [tool]).flatMap(namesOf);

/** If a list defines the default namespace, more tools join that, since a bare function beside it is refused. */
function joined(tools: readonly JsonObject[], more: readonly JsonObject[]): JsonObject[] {
  const at = tools.findIndex(isDefaultNamespace);
  const namespace = tools[at];
  if (!namespace) return [...tools, ...more];
  return tools.with(at, { ...namespace, tools: [...objectsIn(namespace.tools), ...more] });
}

/** Undoes `joined`, for the functions that have these names. */
export const withoutTools = (tools: Items, names: readonly string[]): JsonObject[] =>
  tools.flatMap((tool): JsonObject[] => {
    if (isDefaultNamespace(tool)) return [{ ...tool, tools: withoutTools(objectsIn(tool.tools), names) }];
    return tool.type === "function" && names.includes(stringIn(tool.name)) ? [] : [tool];
  });

/** Puts the engine's tools where the host's functions are: in an item of the system prompt, or else in `tools`. */
export function withEngineTools(system: Items, hostTools: Items, more: Items): { system: Items; tools: Items } {
  const holds = (tools: Items): boolean => (hostTools.length === 0 ? tools.length > 0 : tools.some(isDefaultNamespace));
  const at = system.map(toolsIn).findIndex(holds);
  const holder = system[at];
  if (!holder) return { system, tools: joined(hostTools, more) };
  return { system: system.with(at, { ...holder, tools: joined(toolsIn(holder), more) }), tools: hostTools };
}
