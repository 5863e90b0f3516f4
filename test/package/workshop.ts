/** A clone of the last commit, its tarball, and empty projects that install one or the other. */
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";

export const ROOT = join(import.meta.dirname, "../..");
export const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

/** Runs a program. A failure's message holds all that it printed. */
export const run = (file, args, options) =>
  promisify(execFile)(file, args, { maxBuffer: 2 ** 26, ...options }).catch((error) => {
    error.message += error.stdout;
    throw error;
  });

export const folder = realpathSync(mkdtempSync(join(tmpdir(), "casement-package-")));
export const clone = join(folder, "clone");
const prebuilds = join(folder, "prebuilds");

/** Offers this checkout's build of better-sqlite3 as the prebuilt binary that its installer would download. */
async function offerSqliteBuild() {
  const cwd = join(ROOT, "node_modules/better-sqlite3");
  const { version } = readJson(cwd, "package.json");
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  mkdirSync(prebuilds);
  await run("tar", ["-czf", join(prebuilds, name), "build/Release/better_sqlite3.node"], { cwd });
}

function emptyProject(name) {
  const cwd = join(folder, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module" }));
  return cwd;
}

/** The environment of a shell whose `node` is of this major version. */
export async function shellWithNode(major) {
  let prefix = dirname(dirname(realpathSync(process.execPath)));
  if (Number.parseInt(process.versions.node, 10) !== major) {
    const cwd = emptyProject(`node-${major}`);
    await run("npm", ["install", `node@${major}`], { cwd });
    prefix = join(cwd, `node_modules/node/node_modules/node-${process.platform}-${process.arch}`);
  }
  // `npm run` puts this checkout's programs on the path, where a user has none.
  const path = process.env.PATH.split(delimiter).filter((entry) => !entry.includes("node_modules"));
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_registry)|NODE_PATH)/.test(name));
  return {
    ...Object.fromEntries(inherited),
    PATH: [join(prefix, "bin"), ...path].join(delimiter),
    npm_config_nodedir: prefix,
    npm_config_better_sqlite3_local_prebuilds: prebuilds,
  };
}

/** Installs a fresh clone, leaves a stale file in its build, and packs it. */
export async function packClone(env) {
  await offerSqliteBuild();
  await run("git", ["clone", "--quiet", ROOT, clone]);
  const { stderr: warnings } = await run("npm", ["install"], { cwd: clone, env });
  writeFileSync(join(clone, "dist/packages/core/stale.js"), "");
  await run("npm", ["pack", "--pack-destination", folder], { cwd: clone, env });
  const { name, version } = readJson(clone, "package.json");
  return { tarball: join(folder, `${name}-${version}.tgz`), warnings };
}

/** A project with the programs of `user/`, and nothing installed. */
export function userProject(name) {
  const cwd = emptyProject(name);
  cpSync(join(import.meta.dirname, "user"), cwd, { recursive: true });
  return cwd;
}
