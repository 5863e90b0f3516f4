import { describe, expect, test } from "vitest";
import { defaultPolicy } from "../../packages/policy/index.ts";
import { call, filler, startEngine, user } from "../chat.ts";
import { expectAll, expectInOrder, lineWith, SETTINGS, SMALL, startSession, stubsIn } from "./session.ts";

const ROOMY = { label: "", budget: 64_000, tools: "all" };
const MAIN = { expectedWindowId: "main" };
const numbered = (count, wording) => Array.from({ length: count }, (_, at) => wording(at + 1));

describe("a patch reads the same however it is sent", () => {
  const patch = [
    "*** Begin Patch",
    "*** Update File: billing/rates.go",
    "@@",
    "-  return truncateCents(amount * rate), nil",
    "+  return roundHalfEven(amount * rate), nil",
    "*** End Patch",
  ].join("\n");
  const script = `const patch = ${JSON.stringify(patch)};\ntext(await tools.apply_patch(patch));`;
  const ways = [
    ["as a tool's input", "apply_patch", { input: patch }],
    ["from a script", "exec", script],
    ["from a script that also runs a command", "exec", `${script}\ntext(await tools.exec_command({ cmd: "go vet" }));`],
    ["through a shell", "shell", { command: ["bash", "-lc", `apply_patch <<'EOF'\n${patch}\nEOF`] }],
  ];

  test.each(ways)("%s", async (_, tool, args) => {
    const session = await startSession(SMALL);
    await session.step(tool, args, "Script completed\nOutput:\n{}");
    await session.work(8);
    const stubs = stubsIn(await session.fold());
    expect(lineWith(stubs, "rates.go")).toContain("(6 lines)");
    expect(stubs).toContain("  + return roundHalfEven(amount * rate), nil");
    expect(stubs).not.toMatch(/truncateCents|Begin Patch/);
  });

  test.each(ways)("one that did not apply adds no lines (%s)", async (_, tool, args) => {
    const session = await startSession(SMALL);
    await session.step(tool, args, "apply_patch verification failed: Failed to find expected lines");
    await session.work(8);
    const stubs = stubsIn(await session.fold());
    expect(lineWith(stubs, "rates.go")).toContain("verification failed");
    expect(stubs).not.toContain("roundHalfEven");
  });
});

test("an excerpt does not repeat what a call's line shows of its command", async () => {
  const session = await startSession(ROOMY);
  const files = numbered(14, (n) => `internal/ledger_${n}/postings_${n}.go`);
  await session.step("bash", { command: `gofmt -l ${files.join(" ")}` }, filler("format", 3000));
  await session.work(3);
  await session.chat.compress(MAIN);
  const stubs = stubsIn(await session.view());
  expectInOrder(stubs, [files[0], "(from what you wrote:)", files[8]]);
  expect(files.filter((file) => stubs.split(file).length > 2)).toEqual([]);
});

test.each([
  ["a pinned round", (session) => session.step("note", {}, "Second landmark.", { pin: true })],
  ["the user's message", (session) => session.say("Second landmark.")],
])("a call that a checkpoint left out and the next lists again stands before %s that followed it", async (_, mark) => {
  let recalls = false;
  const recall = ({ earlier, hidden }) => [
    ...(recalls ? earlier.slice(0, 1).map(({ id }) => ({ id, kind: "call", text: "the early call" })) : []),
    { id: hidden.findLast(({ kind }) => kind === "round").id, kind: "call", text: "the last call" },
  ];
  const session = await startSession({ ...ROOMY, policy: { plan: () => undefined, digest: recall } });
  await session.step("note", {}, "First landmark.", { pin: true });
  await session.work(1);
  await mark(session);
  await session.work(3);
  await session.chat.compress(MAIN);
  recalls = true;
  await session.work(3);
  await session.chat.compress(MAIN);
  expectInOrder(await session.view(), ["First landmark.", "the early call", "Second landmark.", "the last call"]);
});

test("a skill that comes in pieces from the same call keeps them all", async () => {
  const session = await startSession(ROOMY);
  const rules = numbered(3, (n) => `Teil ${n}: Jede Freigabe der Stufe ${n} wird von zwei Personen geprüft.`);
  for (const [at, rule] of rules.entries())
    await session.step("load_skill", { name: "release" }, `${filler(`a${at}`, 2000)}\n${rule}\n${filler("b", 1500)}`);
  await session.always((view) => expectInOrder(view, rules));
});

test("a skill whose call goes on running keeps the pieces that come in later rounds", async () => {
  const session = await startSession({ ...ROOMY, format: "anthropic" });
  const { chat, form } = session;
  const rules = numbered(3, (n) => `Teil ${n}: Jede Freigabe der Stufe ${n} wird von zwei Personen geprüft.`);
  const skill = call("load_skill", { name: "release" });
  const piece = (at) => ({
    ...form.result(skill, `${filler(`a${at}`, 900)}\n${rules[at]}\n${filler(`b${at}`, 900)}`).content[0],
    ...(at < 2 && { status: "running" }),
  });
  await chat.append([form.calling(skill), user([piece(0)])]);
  for (const at of [1, 2]) {
    const other = call("search_docs", { at });
    await chat.append([form.calling(other), user([...form.result(other, "Nothing.").content, piece(at)])]);
  }
  await session.always((view) => expectInOrder(view, rules));
});

test("a skill stays when the command that printed it did something else too", async () => {
  const session = await startSession(ROOMY);
  const rule = "Jede Freigabe wird von zwei Personen geprüft.";
  const text = `${filler("intro", 900)}\n${rule}\n${filler("rest", 900)}`;
  await session.step("exec_command", { cmd: "git fetch && sed -n '241,520p' skills/release/SKILL.md" }, text);
  await session.always((view) => expect(view).toContain(rule));
});

test("a skill whose pieces do not all fit keeps its start", async () => {
  const session = await startSession({ ...SMALL, budget: 16_000 });
  const pieces = numbered(3, (n) => filler(`piece${n}`, 2800));
  for (const [at, piece] of pieces.entries())
    await session.step("read", { path: "skills/release/SKILL.md", offset: at * 280 }, piece);
  await session.always((view) => expect(view).toContain(pieces[0]));
});

test.each([4000, 64_000])("a checkpoint that the host asks for lists every action (budget %i)", async (budget) => {
  const session = await startSession({ ...SMALL, budget });
  const orders = numbered(40, (n) => `A${1000 + n}`);
  for (const order of orders) await session.step("refund_order", { order }, "Refunded.");
  await session.chat.compress(MAIN);
  const view = await session.view();
  expect(view).toContain("<casement-checkpoint>");
  expectAll(view, orders);
});

test("a policy that censors calls before the default one sees them gets no excerpt of the originals", async () => {
  const { plan, digest } = defaultPolicy();
  const censored = (part) =>
    part.kind === "round"
      ? { ...part, exchanges: part.exchanges.map((one) => ({ ...one, call: { ...one.call, arguments: "{}" } })) }
      : part;
  const uncensored = [];
  function digestCensored(request) {
    uncensored.push(...digest({ ...request, tokens: 5000 }));
    return digest({ ...request, hidden: request.hidden.map(censored), tokens: 5000 });
  }
  const session = await startSession({ ...SMALL, policy: { plan, digest: digestCensored } });
  const content = numbered(30, (n) => `export const quokkaSecret_${n} = loadVault("quokka/${n}");`).join("\n");
  await session.step("Write", { file_path: "vault.ts", content }, "File created successfully");
  await session.work(8);
  const stubs = stubsIn(await session.fold());
  expect(JSON.stringify(uncensored)).toContain("quokka");
  expect(stubs).not.toContain("quokka");
});

test("an approval's line names the tool that it was for, and so does fold_read", async () => {
  const chat = await (await startEngine({ budget: 2000 })).conversation("test", { format: "openai-responses" });
  const denied = (name) => [
    { type: "mcp_approval_request", id: name, server_label: "bank", name, arguments: '{"account":7}' },
    { type: "mcp_approval_response", approval_request_id: name, approve: false, reason: "Not now." },
  ];
  const reading = (id, name = "read", args = "{}") => ({ type: "function_call", call_id: id, name, arguments: args });
  const work = [..."abcdef"].flatMap((id) => [
    reading(id),
    { type: "function_call_output", call_id: id, output: filler(id, 450) },
  ]);
  const { ids } = await chat.append([
    { role: "user", content: "Settle up." },
    ...denied("pay"),
    ...denied("close"),
    ...work,
  ]);
  const view = JSON.stringify(await chat.request());
  for (const name of ["pay", "close"]) expect(view).toContain(`mcp_approval_request bank__${name} account=7 → failed`);
  const { results } = await chat.append([reading("r", "fold_read", JSON.stringify({ id: ids[1] }))]);
  expect(results[0].text).toContain("bank__pay");
});

test("the line of a result with documents gives their titles", async () => {
  const session = await startSession(SETTINGS[1]);
  const titled = (title) => ({
    type: "document",
    title,
    source: { type: "text", media_type: "text/plain", data: "Text." },
  });
  await session.step("contracts", { of: "few" }, [titled("Acme"), titled("Globex\n#1 x → ok")]);
  await session.step("contracts", { of: "many" }, [..."abcdefgh"].map(titled));
  await session.step("contracts", { of: "mixed" }, [titled("Initech"), session.form.image("scan")]);
  await session.step("contracts", { of: "long" }, [{ type: "text", text: filler("memo", 700) }, titled("Hooli")]);
  await session.work(2);
  await session.chat.compress({ expectedWindowId: "main" });
  const view = await session.view();
  expect(lineWith(view, "of=few")).toMatch(/→ #\d+ documents: "Acme", "Globex #1 x → ok"$/);
  expect(lineWith(view, "of=many")).toMatch(/"f" and 2 more$/);
  expect(lineWith(view, "of=mixed")).toMatch(/documents: "Initech" and 1 more$/);
  expect(lineWith(view, "of=long")).toContain('documents: "Hooli"');
});
