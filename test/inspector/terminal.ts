import { vi } from "vitest";

/** The lines that a command's implementation prints. */
export async function printed(command: () => Promise<void>) {
  const spies = [vi.spyOn(console, "log"), vi.spyOn(console, "error")].map((spy) => spy.mockImplementation(() => {}));
  try {
    await command();
    const [out, err] = spies.map(({ mock }) => mock.calls.join("\n"));
    return {
      out,
      err,
      json: () =>
        out
          .split("\n")
          .filter(Boolean)
          .map((line) => JSON.parse(line)),
    };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}
