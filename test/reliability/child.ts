import { once } from "node:events";

/** The child's side of `started`. */
export async function awaitJob() {
  console.log("loaded");
  await once(process.stdin, "data");
  return JSON.parse(process.argv[2]);
}

export const report = (fields) => console.log(JSON.stringify(fields));
