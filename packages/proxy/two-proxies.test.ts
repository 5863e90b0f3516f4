import { expect, it } from "vitest";
import { mockFor } from "../../test/mocks.ts";
import { freshPostgres, hasPostgres } from "../../test/postgres.ts";
import { agent, logsIn, read, serve, WAYS } from "../../test/proxy.ts";

const CONVERSATIONS = 200;
const STEPS = 5;
const AT_ONCE = 16;

const ownersIn = (text) => new Set(text.match(/job\d+x/g));
const everyStep = (job) => Array.from({ length: STEPS }, (_, step) => `${job}/${step}`);

it.skipIf(!hasPostgres)("mixes up, loses and duplicates nothing while one of two proxies is killed", async () => {
  // The model has only its view to go by. Its memory is written in a round that the client never gets.
  const mock = await mockFor({
    reply: ({ text, turns }) => {
      const [job] = ownersIn(text);
      const step = Math.max(-1, ...[...text.matchAll(/job\d+x\/(\d)/g)].map(([, n]) => Number(n))) + 1;
      const note = { name: "memory_set", arguments: { expectedWindowId: "main", key: "job", value: job } };
      if (turns.length === 1) return { reasoning: "Note it.", calls: [note] };
      return step < STEPS ? { reasoning: "Next.", calls: [read(`${job}/${step}`)] } : `Finished ${job}.`;
    },
  });
  const db = await freshPostgres();
  const start = () => serve("--upstream", mock.url, "--port", 0, "--db", db, "--tools", "all", "--budget", 3500);
  const proxies = await Promise.all([start(), start()]);
  const jobs = Array.from({ length: CONVERSATIONS }, (_, n) => {
    const name = `job${n}x`;
    const client = agent("", { ...WAYS[n % WAYS.length], task: `Do ${name}.` });
    if (n % 4 === 0) client.options.defaultHeaders = { "x-casement-conversation": name };
    return { name, client, turn: n, retries: 0 };
  });

  const queue = [...jobs];
  let steps = 0;
  let restarted = Promise.resolve();
  async function work() {
    for (let job = queue.shift(); job; job = queue.shift()) {
      const proxy = proxies[job.turn++ % 2];
      job.client.options.baseURL = proxy.origin;
      const reply = await job.client.step().catch((error) => {
        if (!proxy.child.killed) throw error;
        job.retries++;
      });
      if (!reply || reply.calls.length > 0) queue.push(job);
      if (++steps !== CONVERSATIONS * 2) continue;
      proxies[0].child.kill("SIGKILL");
      restarted = start().then((again) => (proxies[0] = again));
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  expect(jobs.some(({ retries }) => retries > 0)).toBe(true);
  expect((await restarted).log()).toContain(" 200 ");
  expect(mock.refusals).toEqual([]);
  expect(mock.requests.filter(({ reading }) => ownersIn(reading.text).size !== 1)).toEqual([]);
  const logs = (await logsIn(db)).map(({ events }) => ({ events, text: JSON.stringify(events) }));
  expect(logs.filter(({ text }) => ownersIn(text).size > 1)).toEqual([]);
  expect(logs.filter(({ text }) => text.includes('"folded"')).length).toBeGreaterThanOrEqual(CONVERSATIONS);
  for (const { name, client, retries } of jobs) {
    expect(client.replies.at(-1).text).toBe(`Finished ${name}.`);
    const own = logs.filter(({ text }) => text.includes(name));
    // A reply that was stored and never arrived stays behind on a branch of its own.
    expect(own.length).toBeLessThanOrEqual(1 + Math.min(1, retries));
    const { events } = own.find(({ text }) => text.includes("Finished"));
    const results = events.filter(({ role, origin }) => role === "tool" && origin === "host");
    expect(results.map(({ raw }) => /job\d+x\/\d/.exec(JSON.stringify(raw))[0])).toEqual(everyStep(name));
    expect(events.filter(({ type }) => type === "memory_written")).toHaveLength(1);
  }
});
