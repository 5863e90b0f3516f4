import { defineConfig } from "vitest/config";

/** These need modules that no other test has used. The rest share theirs, which saves loading them for each file. */
const ISOLATED = [
  "packages/adapters/silent-narratives.test.ts",
  "packages/cli/serve/environment.test.ts",
  "packages/engine/model/http.test.ts",
  "test/docs/shell.test.ts",
  "test/telemetry.test.ts",
];

const ELSEWHERE = ["**/node_modules/**", "dist/**", "bench/peers/**", "test/{agents,live,package}/**"];

/** Node 20 spends a quarter of its time optimising code that a test soon leaves. Later versions lack this flag. */
const OPTIMISE_LATER = process.version.startsWith("v20.") ? ["--interrupt-budget=1000000"] : [];

const common = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  // The tests make much short-lived garbage.
  execArgv: ["--max-semi-space-size=64", ...OPTIMISE_LATER],
};

export default defineConfig({
  test: {
    globalSetup: "test/bundle.ts",
    maxWorkers: "100%",
    projects: [
      {
        test: {
          ...common,
          name: "shared",
          include: ["**/*.test.ts"],
          exclude: [...ELSEWHERE, ...ISOLATED],
          isolate: false,
        },
      },
      { test: { ...common, name: "isolated", include: ISOLATED } },
    ],
  },
});
