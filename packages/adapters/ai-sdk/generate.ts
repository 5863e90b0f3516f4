import type { Manage } from "../manage.ts";
import { Prose } from "../prose.ts";
import {
  answerOf,
  type CallOptions,
  type Content,
  type Generated,
  isClientCall,
  type Model,
  totalUsage,
  withOriginal,
} from "./form.ts";
import { optionsFor, stepOf } from "./step.ts";

export async function generate(manage: Manage, model: Model, options: CallOptions): Promise<Generated> {
  const { responses, last, hides } = await manage({
    ...stepOf(options),
    send: async (round) => answerOf(await model.doGenerate(optionsFor(options, round))),
  });
  const prose = new Prose();
  const shown = (part: Content): Content[] => {
    if (part.type === "text") return [{ ...part, text: prose.next(part.text) }];
    if (!isClientCall(part)) return [part];
    return hides({ id: part.toolCallId, name: part.toolName }) ? [] : [withOriginal(part)];
  };
  const content = responses.flatMap((response) => {
    prose.startRound();
    return response.content.flatMap(shown);
  });
  return { ...last, content, usage: totalUsage(responses) };
}
