import { readFileSync } from "node:fs";
import { build } from "esbuild";

// Every page carries a copy of these libraries, and so must carry their notices.
const notices = ["preact", "uplot"].map((name) => `${name}\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);

await build({
  entryPoints: ["packages/inspector/page/main.tsx"],
  outdir: "dist/packages/inspector/page",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  // A browser hashes the script with its line ends normalised, so the policy's hash must see the same.
  banner: { js: `/*\n${notices.join("\n").replaceAll("\r", "")}*/` },
});
