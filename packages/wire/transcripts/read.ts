import * as Result from "effect/Result";
import type { InvalidInput } from "../../protocol/errors.ts";
import { objectIn, objectsIn } from "../../protocol/json.ts";
import { fieldOf, listAt, parseLog, placeOf, requireObjects } from "./records.ts";
import { NotALog, type Transcript } from "./transcript.ts";

export type { Transcript } from "./transcript.ts";

/** Reads the run in a log, recognising its kind by content. `name` labels it in errors. */
export function readTranscript(text: string, name: string): Result.Result<Transcript, InvalidInput> {
  return Result.gen(function* () {
    const { records, warnings } = yield* parseLog(text, name);
    const first = records[0];
    const top = objectIn(first?.value);
    if (!first || !("messages" in top || "role" in top))
      return yield* Result.fail(new NotALog({ place: name, problem: "holds no messages" }));
    const messages = yield* "messages" in top ? listAt(fieldOf(first, "messages")) : requireObjects(records);
    return {
      name,
      source: "openai-chat",
      messages: messages.map(({ value }) => value),
      ...(top.tools ? { tools: objectsIn(top.tools) } : {}),
      placeOf: (index) => placeOf(messages[index] ?? first),
      skipped: {},
      warnings: [...warnings],
    };
  });
}
