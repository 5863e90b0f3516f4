import { Command } from "commander";
import { expect, test } from "vitest";
import { maintenanceOf, policyOf, withMaintenanceFlags, withPolicyFlags } from "./flags.ts";

function parsed(...words: string[]) {
  const command = withMaintenanceFlags(withPolicyFlags(new Command()))
    .exitOverride()
    .configureOutput({ writeErr() {} })
    .action(() => {});
  return command.parse(words, { from: "user" }).opts();
}

test("keep rules add up, and only the prices that are given are set", () => {
  const flags = parsed("--keep", "Skill=all", "--keep", "todo=latest", "--read-price", "0", "--cache-seconds", "300");
  expect(policyOf(flags)).toStrictEqual({
    keep: { Skill: "all", todo: "latest" },
    prices: { read: 0, cacheSeconds: 300 },
  });
});

test("narratives are the agent's own unless they are turned off", () => {
  expect(maintenanceOf(parsed())).toBeUndefined();
  expect(maintenanceOf(parsed("--no-maintenance"))).toBe(false);
});

test.each([
  ["--keep Skill", "TOOL=all"],
  ["--keep Skill=some", "TOOL=all"],
  ["--write-price 0", "above 0"],
  ["--read-price cheap", "Expected a number"],
  ["--no-maintenance --maintenance-model local", "cannot be used"],
])("%s is refused", (words, reason) => {
  expect(() => parsed(...words.split(" "))).toThrow(reason);
});
