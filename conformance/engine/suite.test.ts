import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { LONG, sized } from "../../test/long.ts";
import { casementDriver, checkEngine, engineChecks } from "../index.ts";
import { PROPERTY_CHECKS } from "./properties/run.ts";

const { CASEMENT_SEED = 1, CASEMENT_CASES = sized({ short: 8, long: 30 }) } = process.env;

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const notPassed = ({ checks }) => checks.filter(({ status }) => status !== "passed");
const properties = PROPERTY_CHECKS.map(({ id }) => id);

/** These take about a second each. */
const SLOW = ["activity-resets-silence", "child-ends-before-its-parent", "alike-messages-are-not-spent"];

describe("Casement conforms", () => {
  test.for(engineChecks().filter(({ id }) => !properties.includes(id) && (LONG || !SLOW.includes(id))))(
    "$id",
    async ({ id }) => {
      const report = await checkEngine(casementDriver, { only: [id] });
      expect(notPassed(report)).toEqual([]);
      expect(report).toMatchObject({ checks: [{ id, status: "passed" }] });
    },
  );

  test("under random interleavings", { timeout: 0 }, async () => {
    const options = { only: properties, seed: Number(CASEMENT_SEED), cases: Number(CASEMENT_CASES) };
    const report = await checkEngine(casementDriver, options);
    // It takes the full number of cases to reach every property.
    expect(notPassed(report).filter(({ status }) => LONG || status === "failed")).toEqual([]);
    if (LONG) expect(report.passed).toBe(true);
  });
});

/** What no driver can show, wholly or in part, and the test of this repository that shows it. */
const SHOWN_ELSEWHERE = {
  2.1: ["packages/store/processes.test.ts", "processes that open a new store at once lose no acknowledged write"],
  2.4: ["packages/store/sqlite/database.test.ts", "a full disk fails the commit whole"],
  5.7: ["test/hazards/provider-items.test.ts", "a later system message"],
  19.1: ["packages/runs/children.test.ts", "the agent, maintenance and a child each reach their own endpoint"],
  19.3: ["packages/engine/model/http-transport.test.ts", "is kept on failure without credentials"],
};

describe("the specification", () => {
  const rules = [...read("protocol-spec/README.md").matchAll(/^- \*\*(\d+\.\d+)\*\* (.*)$/gm)];
  const ids = rules.map(([, id]) => id);
  const cited = engineChecks().flatMap((check) => check.rules);

  test("has a check for every MUST", () => {
    const musts = rules.filter(([, , text]) => text.includes("MUST")).map(([, id]) => id);
    expect(musts.length).toBeGreaterThan(60);
    expect(musts.filter((id) => !cited.includes(id) && !SHOWN_ELSEWHERE[id])).toEqual([]);
  });

  test("has every rule that a check cites, and no id twice", () => {
    expect([...cited, ...Object.keys(SHOWN_ELSEWHERE)].filter((id) => !ids.includes(id))).toEqual([]);
    const all = [...ids, ...engineChecks().map(({ id }) => id)];
    expect(all.filter((id, at) => all.indexOf(id) < at)).toEqual([]);
  });

  test.for(Object.entries(SHOWN_ELSEWHERE))("rule %s cites a test that exists", ([, [file, name]]) => {
    expect(read(file)).toContain(`"${name}`);
  });
});

describe("a check that is not exercised does not pass", () => {
  test("when no case reaches it", async () => {
    const report = await checkEngine(casementDriver, { only: ["guard-lock"], cases: 0 });
    expect(report).toMatchObject({ passed: false, checks: [{ status: "not_exercised", exercised: 0 }] });
  });

  test("when the engine has no loop", async () => {
    async function open(settings) {
      const store = await casementDriver.open(settings);
      return { ...store, connect: async () => ({ ...(await store.connect()), run: undefined }) };
    }
    const report = await checkEngine({ ...casementDriver, open }, { only: ["20.2"] });
    expect(report).toMatchObject({ passed: false, checks: [{ status: "not_exercised" }] });
  });

  test("when its name is misspelt", async () => {
    await expect(checkEngine(casementDriver, { only: ["7.99"] })).rejects.toThrow(
      'No check has the id or the rule "7.99"',
    );
  });
});
