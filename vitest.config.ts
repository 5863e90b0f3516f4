import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["**/*.test.ts"],
    exclude: ["**/node_modules/**", "dist/**", "bench/peers/**", "test/{agents,live,package}/**"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
