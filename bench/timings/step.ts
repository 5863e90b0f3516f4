// Times one durable step (append a reply, append its result, build the request) as the log grows.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Conversation, open } from "../../packages/library/index.ts";
import { mean, median, rounded } from "../statistics.ts";
import { syntheticTurns, SYNTHETIC_TOOLS as tools } from "../synthetic.ts";
import { fill, type Turns } from "./growing.ts";

const SIZES = [100, 1000, 10_000, 100_000];
const TIMED_STEPS = 300;

async function timeStep(chat: Conversation<string>, turns: Turns): Promise<number> {
  const messages = turns.next().value;
  const start = performance.now();
  for (const message of messages) await chat.append([message]);
  await chat.request({ tools });
  return performance.now() - start;
}

const folder = mkdtempSync(join(tmpdir(), "casement-step-"));
const subjects = [];
for (const size of SIZES) {
  const times: number[] = [];
  /** The reason for each rewrite, by its step. */
  const rewrites = new Map<number, string>();
  const onRewrite = ({ reason }: { reason: string }) => void rewrites.set(times.length, reason);
  const engine = await open({ db: join(folder, `${size}.db`), contextLimit: 128_000, onRewrite });
  const [chat, turns] = [await engine.conversation<string>("bench"), syntheticTurns()];
  await fill(chat, turns, size);
  rewrites.clear();
  subjects.push({ size, engine, chat, turns, times, rewrites });
}
// The sizes take turns, so that a busy moment on the machine slows them all alike.
for (let step = 0; step < TIMED_STEPS; step++) {
  for (const { chat, turns, times } of subjects) times.push(await timeStep(chat, turns));
}

const inSteps = (times: readonly number[], isCounted: (step: number) => boolean): number =>
  rounded(median(times.filter((_, at) => isCounted(at))) / median(times));
const reference = median(subjects.find(({ size }) => size === 1000)?.times ?? []);
console.table(
  subjects.map(({ size, times, rewrites }) => ({
    "messages at the start": size,
    "median ms": rounded(median(times)),
    "mean ms": rounded(mean(times)),
    "median against 1,000": rounded(median(times) / reference),
    rewrites: rewrites.size,
    "a fold, in median steps": inSteps(times, (at) => rewrites.get(at) === "budget"),
    "a checkpoint": inSteps(times, (at) => rewrites.get(at) === "checkpoint"),
  })),
);
await Promise.all(subjects.map(({ engine }) => engine.close()));
rmSync(folder, { recursive: true });
