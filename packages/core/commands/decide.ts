import type { Command, HostFold } from "../../protocol/commands.ts";
import { isWorthCompressing } from "../compaction/compact.ts";
import type { Scene } from "../scene.ts";
import { windowOf } from "../state.ts";
import { accept, type Caller, type Decision, refuse } from "./decision.ts";
import { fold } from "./fold.ts";
import { staleRevision, windowMismatch } from "./guards.ts";
import { patchMemory, writeMemory } from "./memory.ts";
import { completeWindow, enterWindow, readWindow } from "./windows.ts";

/** The commands that the state alone can answer. The others read the log. */
export type StateCommand =
  Exclude<Command, { tool: "fold_list" | "fold_read" | "history_search" }> | ({ readonly tool: "fold" } & HostFold);

export function decide(scene: Scene, command: StateCommand, caller: Caller): Decision {
  if (command.tool === "window_enter") return enterWindow(scene, command, caller);
  if (command.tool === "window_read") return readWindow(scene, command.windowId);

  const { state, settings } = scene;
  const owner = "scope" in command && command.scope === "shared" ? null : state.active;
  const refusal = windowMismatch(scene, command.expectedWindowId) ?? staleRevision(scene, caller, owner);
  if (refusal) return refusal;

  switch (command.tool) {
    case "window_complete":
      return completeWindow(scene, command.result, caller);
    case "memory_set": {
      const values = new Map([[command.key, command.value]]);
      return writeMemory(scene, { owner, replace: command.replace ?? false, values }, caller);
    }
    case "memory_patch":
      return patchMemory(scene, { owner, replace: command.replace ?? false }, command.patch, caller);
    case "fold":
      return fold(scene, command, caller);
    case "compress":
      return isWorthCompressing(windowOf(state))
        ? accept(settings.texts.checkpointed, { type: "checkpoint_requested", window: state.active })
        : refuse("nothing_to_compress", settings.texts.nothingToCompress);
  }
}
