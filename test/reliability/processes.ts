import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { build } from "esbuild";
import { onTestFinished } from "vitest";

/** One file that Node runs as it is, which starts several times sooner than the sources do. */
export async function bundled(source) {
  const outfile = join(import.meta.dirname, "../../node_modules/.cache", `casement-${crypto.randomUUID()}.mjs`);
  const entryPoints = [join(import.meta.dirname, source)];
  const external = ["better-sqlite3", "pg", "undici", "vitest"];
  const banner = { js: `const require = (await import("node:module")).createRequire(import.meta.url);` };
  await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm", external, banner });
  onTestFinished(() => rmSync(outfile));
  return outfile;
}

/** Starts a script that prints a line once it is loaded, then waits for `go`. Each later line is a JSON report. */
export async function started(script, job, flags = []) {
  const child = spawn(process.execPath, [...flags, script, JSON.stringify(job)], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const closed = once(child, "close");
  const lines = createInterface(child.stdout);
  await Promise.race([once(lines, "line"), closed]);
  const reports = [];
  lines.on("line", (line) => reports.push(JSON.parse(line)));
  return { child, lines, reports, closed, go: () => child.stdin.end("go\n") };
}
