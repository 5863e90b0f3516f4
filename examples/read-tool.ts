// The task and the one tool that the examples share.
import { readdir, readFile } from "node:fs/promises";
import { z } from "zod";

export const task = process.argv[2] ?? "Read the files here, and say what they are for.";

const entries = await readdir(".", { withFileTypes: true });
const names = entries.filter((entry) => entry.isFile() && !entry.name.startsWith(".")).map(({ name }) => name);

export const description = `Reads one of these files: ${names.join(", ")}`;
export const parameters = z.object({ path: z.string() });
export const read = async ({ path }: z.infer<typeof parameters>): Promise<string> =>
  names.includes(path) ? readFile(path, "utf8") : "There is no such file.";
