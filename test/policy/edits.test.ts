import { describe, expect, test } from "vitest";
import { digestOf, digestsOf, roundsOf, stubOf, textOf } from "./digests.ts";

const ROOT = "/home/dana/projects/acme/billing-service/packages";
const body = (word) => Array.from({ length: 8 }, (_, at) => `const ${word}${at} = ${at};`);
const patch = (path) =>
  [
    "*** Begin Patch",
    `*** Update File: ${path}`,
    "@@",
    ...body("rate").map((line) => `+${line}`),
    "*** End Patch",
  ].join("\n");
const edit = (path, receipt = "The file has been updated.") => [
  "Edit",
  { file_path: path, old_string: body("old").join(" "), new_string: body("rate").join(" ") },
  receipt,
];
const CHATTER = Array.from({ length: 12 }, (_, at) => [
  "exec_command",
  { cmd: `git ls-tree main | rg v${at}` },
  "Process exited with code 1",
  `That is not it either. I will look for version ${at} next.`,
]);
const PATHS = [`${ROOT}/rates/index.ts`, `${ROOT}/taxes/index.ts`, `${ROOT}/taxes/round.ts`];
const NAMES = ["rates.ts", "taxes.ts", "round.ts"];

describe("each changed file is named before any remark or failed look-up", () => {
  test.each([
    ["an edit", edit],
    ["a write", (path) => ["Write", { content: body("rate").join("\n"), path }, `Created ${path}`]],
    ["a patch", (path) => ["apply_patch", patch(path), `Success. Updated the following files:\nM ${path}`]],
    ["a patch in the shell", (path) => ["shell", { command: `apply_patch <<'EOF'\n${patch(path)}\nEOF` }, "Done"]],
  ])("%s", (_, change) => {
    const chatty = digestsOf([...NAMES.map((name) => change(`${ROOT}/${name}`)), ...CHATTER]).filter((digest) =>
      /You said|ls-tree/.test(digest),
    );
    expect(chatty.length).toBeGreaterThan(50);
    expect(chatty.filter((digest) => !NAMES.every((name) => digest.includes(name)))).toEqual([]);
  });
});

test("the newest change of each file outlasts one small checkpoint after another", () => {
  let facts = digestOf(roundsOf([edit(PATHS[0]), edit(PATHS[1]), edit(PATHS[0]), ...CHATTER]), 10_000);
  for (const tokens of [200, 100, 45]) facts = digestOf([stubOf(facts)], tokens);
  expect(facts.filter(({ kind }) => kind !== "names").map(({ id, text }) => [id, text])).toEqual([
    [4, "Edit …/packages/taxes/index.ts → ok"],
    [6, "Edit …/packages/rates/index.ts → ok"],
  ]);
});

test("an edit that did not go through does not stand for its file's change", () => {
  const rounds = roundsOf([edit(PATHS[0]), edit(PATHS[0], "String to replace not found"), ...CHATTER]);
  expect(digestOf([stubOf(digestOf(rounds, 10_000))], 22)[0]).toMatchObject({
    id: 2,
    text: "Edit …/packages/rates/index.ts → ok",
  });
});

test("a command that patches and then fails keeps both in its shortest line", () => {
  const command = `apply_patch <<'EOF'\n${patch("src/rates.ts")}\nEOF\nnpm test -- ${PATHS.join(" ")}`;
  const rounds = roundsOf([["shell", { command }, "Done\n3 failed\nExit code 1"], ...CHATTER]);
  expect(textOf(digestOf(rounds, 35))).toContain("shell apply_patch src/rates.ts … → #3, failed: 3 failed");
});

const inShell = (text) => ({ command: `apply_patch <<'EOF'\n${text}\nEOF\ngit status` });

test.each([
  ["bash", inShell(patch("a.ts")), "Done\nreplicas: 3", "bash apply_patch a.ts … → #3"],
  [
    "apply_patch",
    "*** Begin Patch\n*** Delete File: a.ts\n*** End Patch",
    "Success. Updated the following files:\nD a.ts",
    "apply_patch delete:a.ts → ok",
  ],
  [
    "apply_patch",
    "*** Delete File: a.md\n*** Add File: a.md\n*** Update File: .env\n*** Delete File: .env.example",
    "Success.",
    "apply_patch a.md .env delete:.env.example → ok",
  ],
  ["bash", inShell(patch("a.ts")), "Failed to write file a.ts\nOn branch main", undefined],
  [
    "bash",
    { command: "cat > clean.sh <<'EOF'\ngit reset --hard\nEOF" },
    "",
    expect.stringMatching(/^bash command="cat > clean.sh/),
  ],
  ["bash", { command: "git checkout . && cat PORT" }, "8080", 'bash command="git checkout . && cat PORT" → #3'],
  ["bash", { command: "git stash pop" }, "CONFLICT\nExit code 1", 'bash command="git stash pop" → #3, failed'],
  ["bash", inShell(patch("a.ts")), "apply_patch: command not found\nOn branch main", undefined],
  ["bash", { command: "cd /tmp && sed -i 's/a/b/' a.py; echo done" }, "done", undefined],
  ["write_file", { path: "quota.yaml", content: "1" }, "Writing quota.yaml\nPermission denied", undefined],
  ["edit_file", { path: "a.ts", edits: [], dryRun: true }, "--- a.ts\n+++ a.ts\n@@\n-a\n+b", undefined],
])("a short line says no more than is plain: %s %j", (tool, args, output, line) => {
  expect(digestOf(roundsOf([[tool, args, output]]), 1000)[0].change?.line).toEqual(line);
});

test.each([
  "git checkout -- src/flag.ts",
  "git checkout -- src/a.ts src/flag.ts",
  "git reset origin/main --hard",
  "git checkout src/",
  "rm src/flag.ts",
  "sed -i 's/rate/old/' src/flag.ts",
])("an edit is not listed without a later %s", (command) => {
  const listing = digestsOf([edit("src/flag.ts"), ["bash", { command }, ""], ...CHATTER]).filter((digest) =>
    digest.includes("Edit "),
  );
  expect(listing).not.toEqual([]);
  expect(listing.filter((digest) => !digest.includes(command.slice(0, 6)))).toEqual([]);
});

test("a command that discards some other file's changes does not cost an edit its place", () => {
  const steps = [edit("src/flag.ts"), ["bash", { command: "git restore package-lock.json" }, ""], ...CHATTER];
  const digest = textOf(digestOf([stubOf(digestOf(roundsOf(steps), 10_000))], 80));
  expect(digest).toMatch(/flag.ts.* → ok.*git restore package-lock.json/s);
});

test("changed files take no room from an old refusal, or from what the agent told the user", () => {
  const refusal = ["bash", { command: "psql -c 'drop table legacy'" }, "The user declined: finance reads that table."];
  const edits = Array.from({ length: 300 }, (_, at) => edit(`src/m${at}.ts`));
  const answer = { kind: "round", id: 1000, tokens: 9, text: "The rates are rounded now.", exchanges: [] };
  const digest = textOf(digestOf([...roundsOf([refusal, ...edits, ...CHATTER]), answer], 200));
  expect(digest).toContain("The rates are rounded now.");
  expect(digest).toContain("finance reads that table");
  expect(digest).toContain("Edit src/m299.ts → ok");
});
