import { COMMANDS, type ToolName } from "../packages/protocol/commands.ts";

/** Whether this is one of the protocol's writes: a tool that names its window. */
export const isWrite = (name: string): name is ToolName =>
  Object.hasOwn(COMMANDS, name) && "expectedWindowId" in COMMANDS[name as ToolName].fields;
