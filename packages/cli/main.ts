#!/usr/bin/env node
import { program } from "./program.ts";
import { warn } from "./terminal.ts";

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  // Casement's errors and the system's carry a code and explain themselves. Anything else is a bug: show its stack.
  if (!(error instanceof Error && "code" in error)) throw error;
  warn(error.message);
  process.exitCode = 1;
}
