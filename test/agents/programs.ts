/** Agent programs as published, each run in a throwaway home with its telemetry and updates off. */
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";

/** `contextWindow` is what the program believes of its model, and so where it would compact on its own. */
export const pi = (api) => ({
  name: `pi, ${api}`,
  command: (prompts) => ["pi", "--provider", "casement", "--model", "mock", "--print", ...prompts],
  env: { PI_OFFLINE: "1", PI_TELEMETRY: "0" },
  files: (origin, contextWindow) => ({
    ".pi/agent/models.json": JSON.stringify({
      providers: {
        casement: {
          baseUrl: api === "anthropic-messages" ? origin : `${origin}/v1`,
          api,
          apiKey: "test-key",
          models: [{ id: "mock", reasoning: true, contextWindow }],
        },
      },
    }),
  }),
  read: (path) => ({ name: "read", arguments: { path } }),
});

export const codex = {
  name: "Codex",
  command: (prompts) => ["codex", "exec", "--skip-git-repo-check", ...prompts],
  files: (origin, contextWindow) => ({
    ".codex/config.toml": `
      model = "mock"
      model_provider = "casement"
      model_context_window = ${contextWindow}
      check_for_update_on_startup = false

      [model_providers.casement]
      name = "Casement"
      base_url = "${origin}/v1"
      wire_api = "responses"

      [analytics]
      enabled = false

      [features]
      plugins = false
      apps = false
      remote_plugin = false
      daemon_auto_start = false
      daemon_updates = false
    `,
  }),
  read: (path) => ({ name: "exec_command", arguments: { cmd: `cat ${path}`, login: false } }),
};

/** Runs a program to its end in a new home that holds `files`, and gives what it printed. */
export async function runProgram({ command, env }, files, ...prompts) {
  const home = mkdtempSync(join(tmpdir(), "casement-agent-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }
  const [name, ...args] = command(prompts);
  const running = promisify(execFile)(join(import.meta.dirname, "node_modules/.bin", name), args, {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, ...env },
    maxBuffer: 2 ** 26,
  });
  onTestFinished(() => void running.child.kill());
  running.child.stdin.end();
  return (await running).stdout.trim();
}
