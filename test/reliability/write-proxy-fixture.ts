// Writes a store as a release's proxy does. Run it once for each format version, with that release's command:
// npx tsx test/reliability/write-proxy-fixture.ts dist/packages/cli/main.js
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { FORMAT_VERSION } from "../../packages/store/tables.ts";
import { startMock } from "../mock-provider/index.ts";
import { askEach, REMEMBERED } from "./proxied-story.ts";

const folder = join(import.meta.dirname, "fixtures", `format-${FORMAT_VERSION}`);
const db = join(folder, "proxy.sqlite");
// This fails if the file exists: a fixture is never written again.
writeFileSync(db, "", { flag: "wx" });
const remember = { name: "memory_set", arguments: { expectedWindowId: "main", key: "gate", value: REMEMBERED } };
const mock = await startMock({ reply: ({ text }) => (text.includes(REMEMBERED) ? "Noted." : { calls: [remember] }) });
const flags = ["--upstream", mock.url, "--port", "0", "--db", db, "--tools", "all"];
const proxy = spawn(process.execPath, [process.argv[2], "serve", ...flags]);
const [origin] = /http:\/\/[\d.:]+/.exec(await once(proxy.stdout, "data"));
writeFileSync(join(folder, "proxy.json"), `${JSON.stringify(await askEach(origin, "Remember the gate code."))}\n`);
proxy.kill();
await Promise.all([once(proxy, "exit"), mock.close()]);
