import { describe, expect, test } from "vitest";
import { statusIn } from "../../packages/policy/status-fields.ts";
import { digestsOf } from "./digests.ts";

const REPO = { owner: "acme", repo: "shop" };
const links = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, at) => [`link${at}_url`, `https://example.test/api/${at}/f3a9c`]),
  );
const bash = (command, output) => ["bash", { command }, output];

const OPENED = { ...links(20), id: 991_204, number: 7, state: "open" };
const CREATE = ["create_pull_request", { ...REPO, head: "tax" }, OPENED];
const MERGE = [
  "merge_pull_request",
  { ...REPO, pull_number: 7, title: "Round the tax" },
  { ...links(60), merged: true },
];
const OTHERS = [
  ["merge_pull_request", { ...REPO, base: "next", pull_number: 8 }, { merged: true }],
  ["add_comment", { ...REPO, issue_number: 7 }, "Posted"],
  ...Array.from({ length: 12 }, (_, order) => ["ship", { order: 100 + order }, "Shipped"]),
];

describe("an entry is not shown without a later action of another tool on the same thing", () => {
  test.each([
    ["a merge", [CREATE, MERGE], /"?state"?: ?"?open/, "pull_number=7"],
    [
      "a merge after a retry",
      [["create_pull_request", { ...REPO, head: "tx" }, "Error: no such branch"], CREATE, MERGE],
      /"?state"?: ?"?open/,
      "pull_number=7",
    ],
    [
      "a merge after a creation that is listed only for its excerpts",
      [["create_pull_request", CREATE[1], JSON.stringify({ ...OPENED, ...links(60) }, null, 1)], MERGE],
      /"?state"?: ?"?open/,
      "pull_number=7",
    ],
    [
      "a merge in the shell",
      [
        bash("gh pr create --fill", "https://example.test/acme/shop/pull/7"),
        bash("cd shop && gh pr merge 7 --squash --delete-branch --subject 'Round the tax'", "Squashed and merged it"),
        bash("gh pr comment 7 -b Done", "Posted"),
      ],
      /pull\/7/,
      "pr merge 7",
    ],
    [
      "a cancellation after a look-up",
      [
        ["get_order", { id: "A-17" }, { status: "pending" }],
        ["cancel_order", { order: "A-17", reason: "The customer no longer needs it" }, links(60)],
      ],
      /pending/,
      "cancel_order",
    ],
    [
      "a deletion by name",
      [
        ["start_service", { name: "mailer" }, { state: "running" }],
        ["delete_service", { service: "mailer" }, links(60)],
      ],
      /running/,
      "delete_service",
    ],
  ])("%s", (_, steps, older, newer) => {
    const showingOlder = digestsOf([...steps, ...OTHERS]).filter((digest) => older.test(digest));
    expect(showingOlder.length).toBeGreaterThan(0);
    expect(showingOlder.filter((digest) => !digest.includes(newer))).toEqual([]);
  });
});

describe("a status and its reason come before a record's flags, any of which may take it back", () => {
  const FLAGS = { user: { site_admin: false }, locked: false, draft: false, rebaseable: false, pinned: false };
  test.each([
    [{ ...FLAGS, state: "processed", approved: false }, expect.stringMatching(/^state: processed, .*approved: false/)],
    [
      { livemode: false, status: "declined", reason: "No funds" },
      "status: declined, reason: No funds, livemode: false",
    ],
    [{ status: "processed", livemode: false, refunded: false }, "status: processed, livemode: false, refunded: false"],
    [{ ...FLAGS, refunded: false }, expect.stringContaining("refunded: false")],
    [{ id: 7, booked: false }, "booked: false"],
  ])("%j", (result, line) => expect(statusIn(JSON.stringify(result))?.line).toEqual(line));

  test("but they come before a bare success", () => {
    const result = { success: true, ...FLAGS, refund: { issued: false } };
    expect(statusIn(JSON.stringify(result))?.line).toMatch(/refund.issued: false, success: true$/);
  });
});
