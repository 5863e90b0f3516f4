/** Paths that are removed when the running test ends. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "casement-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** In a folder of its own. Without `content`, the file does not exist yet. */
export function scratchFile(name: string, content?: string | Uint8Array): string {
  const file = join(scratchFolder(), name);
  if (content !== undefined) writeFileSync(file, content);
  return file;
}

export const scratchDb = (): string => scratchFile("store.db");
