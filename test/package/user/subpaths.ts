import assert from "node:assert";
import { casementDriver, checkEngine, validateStore } from "casement/conformance";
import { Casement } from "casement/effect";
import * as Effect from "effect/Effect";

const history = Effect.gen(function* () {
  const chat = yield* (yield* Casement).conversation("ticket-42");
  return yield* chat.history();
});
const layer = Casement.layer({ db: "agent.db", contextLimit: 128_000 });
assert.equal((await Effect.runPromise(Effect.provide(history, layer))).length, 4);
assert((await validateStore("agent.db")).ok);

const { passed, checks } = await checkEngine(casementDriver, { only: ["7.1"] });
assert(passed, JSON.stringify(checks));
