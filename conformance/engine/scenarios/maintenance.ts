import type { Handle, ScriptedReply } from "../driver.ts";
import { fillerLines, replyMessage, textIn, toolCall, toolMessage, userMessage, WORK_TOOL } from "../messages.ts";
import { demand, type Scenario, scripted } from "./scenario.ts";

const ROUNDS = 6;
const LINES = 70;
const NARRATIVE = "The agent read a long text and found it dull throughout.";
const MAIN = { expectedWindowId: "main" };
const CHECKPOINTED = { windows: [{ checkpoint: { $not: null } }] };

const saying = (text: string): ScriptedReply => ({ message: replyMessage(text) });
const nextRequest = (handle: Handle) => handle.request({ tools: [WORK_TOOL] });

/** Rounds of numbered lines, which fit the budget together. Gives the id of each one's result. */
async function addRounds(handle: Handle): Promise<string[]> {
  await handle.append([userMessage("Read the long text and tell me about it.")]);
  const results: string[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await nextRequest(handle);
    await handle.append([replyMessage(undefined, [toolCall(`call_${round}`, "work")])]);
    const { ids } = await handle.append([toolMessage(`call_${round}`, fillerLines(round * LINES + 1, LINES))]);
    results.push(...ids);
  }
  return results;
}

const discarded = (id: string, flaw: string, reply: ScriptedReply): Scenario => ({
  id,
  rules: ["13.1", "12.4"],
  about: `A narrative that ${flaw} is discarded, and the checkpoint is written without it`,
  play({ open }) {
    const { model, requests } = scripted(() => reply);
    return open({ maintenance: { ...model, narrativeTokens: 100 } }, async (handle) => {
      await addRounds(handle);
      await handle.command("compress", MAIN);
      demand("the maintenance model's calls", requests.length, { $not: 0 });
      demand("the request", await nextRequest(handle), { $lacks: NARRATIVE });
      demand("the state", await handle.state(), CHECKPOINTED);
      demand("the runs", await handle.runs(), { $not: { $some: { status: "completed" } } });
    });
  },
});

export const MAINTENANCE_SCENARIOS: readonly Scenario[] = [
  {
    id: "narrative-comes-from-a-sub-run",
    rules: ["12.1"],
    about: "The maintenance model's narrative enters the view, and nothing else of its run does",
    play({ open }) {
      const { model, requests } = scripted(() => saying(NARRATIVE));
      return open({ maintenance: model }, async (handle) => {
        await addRounds(handle);
        const history = await handle.history();
        await handle.command("compress", MAIN);
        const instruction = textIn(requests.at(-1)?.messages.at(-1)?.content);
        demand("the request", await nextRequest(handle), { $once: NARRATIVE, $lacks: instruction });
        demand("the runs", await handle.runs(), [{ role: "maintenance", status: "completed" }]);
        demand("the history's length", (await handle.history()).length, history.length);
      });
    },
  },
  {
    id: "pages-cover-each-line-once",
    rules: ["12.3"],
    about: "A small maintenance model is shown all that the checkpoint covers, once and in order",
    play({ open }) {
      const { model, requests } = scripted(() => saying(NARRATIVE));
      return open({ maintenance: { ...model, contextLimit: 1500, narrativeTokens: 100 } }, async (handle) => {
        const results = await addRounds(handle);
        await handle.command("compress", MAIN);
        demand("the request", await nextRequest(handle), { $has: NARRATIVE });
        const through = (await handle.state()).windows[0]?.checkpoint?.coveredThrough ?? "";
        const covered = (results.indexOf(through) + 1) * LINES;
        demand("the lines covered", covered, { $not: 0 });
        demand("the number of pages", requests.length, { $not: { $atMost: 1 } });

        const read = [...textIn(requests).matchAll(/Line (\d+) says/g)].map(([, line]) => Number(line));
        const repeated = read.filter((line, at) => line <= (read[at - 1] ?? 0));
        demand("the lines read twice or out of order", repeated, []);
        // A page may end in the middle of a line, which then is not recognised.
        const unread = covered - read.filter((line) => line <= covered).length;
        demand("the lines not read", unread, { $atMost: requests.length - 1 });
      });
    },
  },
  {
    id: "failed-maintenance-leaves-a-digest",
    rules: ["12.4", "12.3"],
    about: "When the model fails after its first page, the checkpoint is written without its partial notes",
    play({ open }) {
      const { model, requests } = scripted((call) => {
        if (call > 0) throw Object.assign(new Error("The key was revoked"), { status: 401 });
        return saying(NARRATIVE);
      });
      return open({ maintenance: { ...model, contextLimit: 1500, narrativeTokens: 100 } }, async (handle) => {
        await addRounds(handle);
        await handle.command("compress", { ...MAIN, paged: true });
        demand("the number of pages", requests.length, { $not: { $atMost: 1 } });
        demand("the request", await nextRequest(handle), { $lacks: NARRATIVE });
        demand("the state", await handle.state(), CHECKPOINTED);
      });
    },
  },
  discarded("cut-off-narrative-is-discarded", "was cut off", { ...saying(NARRATIVE), cutOff: true }),
  discarded("blank-narrative-is-discarded", "is blank", saying(" … \n")),
  discarded("long-narrative-is-discarded", "is over its cap", saying(`${NARRATIVE}\n${fillerLines(1, 40)}`)),
  discarded("invented-name-is-discarded", "invents a name", saying(`${NARRATIVE} It edited src/made_up_42.ts too.`)),
  {
    id: "stale-narrative-is-discarded",
    rules: ["13.2"],
    about: "A narrative is discarded if another handle folds the window while it is written",
    play({ open }) {
      let other: Handle | undefined;
      const { model } = scripted(async (call) => {
        if (call > 0) return saying("A later attempt saw the fold, and may stand.");
        await other?.command("fold", { ...MAIN, summary: "Read the text.", rounds: 3 });
        return saying(NARRATIVE);
      });
      return open({ maintenance: model }, async (handle, store) => {
        await addRounds(handle);
        other = await store.connect();
        await handle.command("compress", MAIN);
        demand("the request", await nextRequest(handle), { $lacks: NARRATIVE, $has: "Read the text." });
      });
    },
  },
];
