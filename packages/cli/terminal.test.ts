import { expect, it } from "vitest";
import { table } from "./terminal.ts";

it("aligns a table of as many rows as a large store has conversations", () => {
  const rows = Array.from({ length: 200_000 }, (_, at) => [`chat-${at}`, `${at}`]);
  const lines = table(rows).split("\n");
  expect([lines[0], lines.at(-1)]).toEqual(["chat-0             0", "chat-199999   199999"]);
});
