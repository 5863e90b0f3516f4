import { describe, expect, it } from "vitest";
import { call, calling, filler, result, user } from "../../test/chat.ts";
import { scratchFile } from "../../test/scratch.ts";
import { jsonLines, story } from "../../test/validate/story.ts";
import { validateTrace } from "./trace.ts";

const validateFile = (content) => validateTrace(scratchFile("trace.jsonl", content));
const validate = (requests) => validateFile(jsonLines(requests));
const summary = ({ findings }) => findings.map(({ check, step }) => `${check} at ${step}`);
const held = ({ checks }) => checks.filter(({ status }) => status === "held").map(({ check }) => check);

const { requests } = await story();
const ALL =
  "coverage-gap window-leak missing-record stale-record wrong-window-write coverage-moved-back broken-prefix unpaired-call".split(
    " ",
  );

it.each([
  ["openai-chat", "portable"],
  ["openai-chat", "openai"],
  ["openai-chat", "mistral"],
  ["openai-responses", "portable"],
  ["anthropic", "portable"],
])("finds nothing in Casement's own %s requests, in the %s dialect", async (format, dialect) => {
  const validation = await validate((await story({ format, dialect })).requests);
  expect(validation.findings).toEqual([]);
  expect(held(validation)).toEqual(ALL);
});

describe("a damaged trace of Casement's", () => {
  const stepWith = (text) => requests.findIndex((request) => JSON.stringify(request).includes(text)) + 1;
  /** The trace up to a step, with that step's messages changed. */
  function damaged(step, change) {
    const trace = structuredClone(requests.slice(0, step));
    change(trace.at(-1).messages);
    return validate(trace).then(summary);
  }
  const replacing = (pattern, text) => (messages) => {
    const message = messages.findLast(({ content }) => content?.match(pattern));
    message.content = message.content.replace(pattern, text);
  };
  const RECORD = /<casement-state>.*/s;
  const [inBeta, folded, checkpointed] = ["Window: beta", "<casement-fold>", "<casement-checkpoint>"].map(stepWith);

  it("shows a round of another window", async () => {
    const round = requests[3].messages.slice(-2);
    expect(await damaged(inBeta, (messages) => messages.splice(2, 0, ...round))).toEqual([`window-leak at ${inBeta}`]);
  });

  it("shows an orphaned result, and a call with none", async () => {
    expect(await damaged(2, (messages) => messages.splice(-2, 1))).toEqual(["unpaired-call at 2"]);
    expect(await damaged(2, (messages) => messages.pop())).toEqual(["unpaired-call at 2"]);
  });

  it.each([inBeta, folded])("shows that step %i has no state record", async (step) => {
    expect(await damaged(step, replacing(RECORD, ""))).toEqual([`missing-record at ${step}`]);
  });

  it("shows a record for another window", async () => {
    const stale = replacing("Active window: beta", "Active window: alpha");
    expect(await damaged(inBeta, stale)).toEqual([`stale-record at ${inBeta}`]);
  });

  it("shows a record whose revision has gone back", async () => {
    const stale = replacing(/revision \d/, "revision 0");
    expect(await damaged(folded, stale)).toEqual([`stale-record at ${folded}`]);
  });

  it("shows a write for another window that was not refused", async () => {
    const step = stepWith("this is meant for alpha");
    const accepted = replacing(/Nothing was changed.*/, "Saved: price.");
    expect(await damaged(step, accepted)).toEqual([`wrong-window-write at ${step}`]);
  });

  it("shows an edit to what was already sent", async () => {
    expect(await damaged(5, replacing("alpha-prices line 3", "edited"))).toEqual(["broken-prefix at 5"]);
  });

  it("shows a checkpoint that does not reach the folds that it replaced", async () => {
    const short = replacing(/past through #\d+/, "past through #1");
    expect(await damaged(checkpointed, short)).toContain(`coverage-gap at ${checkpointed}`);
  });

  it("shows coverage that moved back", async () => {
    const last = requests.length - 1;
    const short = replacing(/past through #\d+/, "past through #1");
    expect(await damaged(last, short)).toContain(`coverage-moved-back at ${last}`);
  });
});

describe("another engine's trace", () => {
  const round = (topic) => {
    const made = call("lookup", { topic });
    return [calling(made), result(made, filler(topic, 30))];
  };
  const [task, a, b, c] = [user("Compare them."), round("a"), round("b"), round("c")];
  const line = (view, ...messages) => ({ messages: [task, ...messages.flat()], view });
  const plain = (...messages) => line(undefined, ...messages);

  it("shows only pairing and the prefix without notes, and takes a shrinking request for a rewrite", async () => {
    const validation = await validate([plain(), plain(a), plain(a, b), plain(c), plain(), plain(b)]);
    expect(validation).toMatchObject({ ok: true, rewrites: 1, conversations: 2 });
    expect(held(validation)).toEqual(["broken-prefix", "unpaired-call"]);
  });

  it("shows a change that made no room", async () => {
    const edited = { messages: [user("Compare them, at noon."), ...a, ...b] };
    expect(summary(await validate([plain(a), edited]))).toEqual(["broken-prefix at 2"]);
  });

  it("does not take a switch for a fault when no window is named", async () => {
    const tools = [{ type: "function", function: { name: "window_enter" } }];
    const validation = await validate([plain(a), plain(b, c)].map((request) => ({ ...request, tools })));
    expect(held(validation)).toEqual(["unpaired-call"]);
  });

  it("keeps interleaved conversations apart", async () => {
    const [x, y] = [{ conversation: "x" }, { conversation: "y" }];
    const validation = await validate([line(x, a), line(y, b), line(x, a, c), line(y, b, c)]);
    expect(validation).toMatchObject({ ok: true, conversations: 2, rewrites: 0 });
  });

  const inMain = { window: "main", rewrite: false, record: null };
  const inSide = { window: "side", rewrite: false, record: "Now in side, r2" };
  const record = user(inSide.record);
  const leaving = call("window_enter", { windowId: "side", goal: "Look" });
  const start = line({ ...inMain, rounds: [1, 2] }, a, b);
  const rewritten = { window: "main", rewrite: true, rounds: [3] };

  it.each([
    [[], line({ ...inSide, revision: 2 }, record)],
    [[], line({ ...rewritten, folds: [[2, 2]], coveredThrough: 1 }, c)],
    [["coverage-gap at 2"], line({ ...rewritten, coveredThrough: 1 }, c)],
    [["window-leak at 2"], line(inSide, a, record)],
    [["window-leak at 2"], line(inSide, calling(leaving), result(leaving, "Entered."), record)],
    [["missing-record at 2"], line(inSide, record, user("More."))],
    [["stale-record at 2"], line({ ...inSide, revision: 3 }, record)],
    [["broken-prefix at 2"], line(inMain, b)],
  ])("with notes shows %j", async (expected, next) => {
    expect(summary(await validate([start, next]))).toEqual(expected);
  });
});

describe("a trace as it was saved", () => {
  const few = requests.slice(0, 6);
  const text = jsonLines(few);

  it.each([
    ["CRLF, a BOM and blank lines", `\ufeff${text.replaceAll("\n", "\r\n\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["one indented list", JSON.stringify(few, null, 2)],
    ["requests inside a log's records", jsonLines(few.map((request) => ({ time: 1, request })))],
  ])("reads the same with %s", async (_, content) => {
    expect(await validateFile(content)).toEqual(await validateFile(text));
  });

  it("warns of a last line that is half written", async () => {
    expect(await validateFile(text.slice(0, -30))).toMatchObject({
      steps: 5,
      warnings: [expect.stringMatching(/:6:/)],
    });
  });

  it.each([
    ["", /holds no request/],
    [undefined, /trace.jsonl: no such file/],
    [Buffer.from('{"messages":"é"}', "latin1"), /save it as UTF-8/],
    [`${text}{"messages": [\n${text}`, /trace.jsonl:7: not valid JSON/],
    [`${text}{"type":"user"}`, /trace.jsonl:7: expected a request/],
    ['{"messages":[{"role":"tool"}]}', /trace.jsonl:1: messages\[0\]/],
    ['{"messages":[],"view":{"window":3}}', /trace.jsonl:1: view/],
    ['{"input":[],"previous_response_id":"resp_1"}', /not all here/],
  ])("names the place of bad input (%#)", async (content, message) => {
    await expect(validateFile(content)).rejects.toThrow(message);
  });
});
