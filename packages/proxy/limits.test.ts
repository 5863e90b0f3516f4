import { once } from "node:events";
import { createServer } from "node:http";
import * as Effect from "effect/Effect";
import { expect, onTestFinished, test } from "vitest";
import { assumedContextLimit, LimitFinder } from "./limits.ts";

test("a server that tells its size only once the model is loaded is asked again", async () => {
  let models = [];
  const server = createServer(({ url }, response) => {
    response.writeHead(url === "/api/ps" ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify({ models }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const finder = new LimitFinder(`http://127.0.0.1:${server.address().port}/v1`, {});
  const find = () => Effect.runPromise(finder.find({ namespace: "", model: "m:1", credentials: {}, outputTokens: 96 }));

  expect((await find()).contextLimit).toBe(assumedContextLimit());
  models = [{ name: "m:1", model: "m:1", context_length: 4096 }];
  expect((await find()).contextLimit).toBe(4000);
});
