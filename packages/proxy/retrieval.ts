/** Reads of a reply's id. The upstream keeps a view and one round under it, which is not what the client sent or got. */
import { isDeepStrictEqual } from "node:util";
import * as Effect from "effect/Effect";
import { printExact } from "../protocol/exact-json.ts";
import { isObject, type JsonObject } from "../protocol/json.ts";
import type { Items } from "../providers/format.ts";
import { parseExactObject } from "../providers/stream/parse.ts";
import { sendWhole, type WholeResponse } from "./delivery.ts";
import { askUpstream, isFailure, type KeptReply } from "./kept-reply.ts";
import { Rejection, rejectionOf } from "./rejection.ts";
import { type Inbound, passThrough } from "./upstream.ts";

const responseIn = ({ status, bytes }: WholeResponse): JsonObject | undefined =>
  status < 300 ? parseExactObject(bytes.toString()) : undefined;

/** The upstream's copy of each item of the reply, where it has one. The rounds that a reply leaves out are the first. */
function copiesOf(reply: Items, responses: Items, { provider, chaining }: KeptReply): (JsonObject | undefined)[] {
  const isSame = chaining.isSameItem ?? isDeepStrictEqual;
  const left = responses.flatMap((response) => provider.read(response)?.items ?? []);
  const take = (item: JsonObject): JsonObject | undefined => {
    const at = left.findLastIndex((copy) => isSame(item, copy));
    return at < 0 ? undefined : left.splice(at)[0];
  };
  return reply.toReversed().map(take).reverse();
}

/**
 * The log says which items the client got, and the upstream gives them in the detail that this request asks for. So the
 * upstream also decides who may read them: the log fills a gap only for the caller that was given the reply.
 */
export const retrieve = Effect.fnUntraced(function* (
  kept: KeptReply,
  inbound: Inbound,
): Effect.fn.Return<void, Rejection> {
  const named = yield* askUpstream(inbound);
  if (!responseIn(named)) return sendWhole(inbound.response, named);
  const ask = (round: string) => (round === kept.id ? Effect.succeed(named) : askUpstream(inbound, round));
  const answers = yield* Effect.forEach(kept.rounds, ask, { concurrency: 4 });
  // The upstream need not keep a round that broke off. Otherwise only the last says how the reply ended.
  const ending = answers.findLast(({ status }) => !(kept.failed && status === 404)) ?? named;
  const answer = answers.find(isFailure) ?? ending;
  const response = responseIn(answer);
  if (!response) return sendWhole(inbound.response, answer);

  const { reply: stored, prompt, engineTools } = yield* Effect.mapError(kept.read, rejectionOf);
  const copies = copiesOf(stored, answers.map(responseIn).filter(isObject), kept);
  if (!kept.isOwn && !copies.every(isObject)) {
    const message = "The upstream shows only part of this response. Use the credentials that it was created with";
    return yield* new Rejection({ status: 403, code: "other_credentials", message });
  }
  const { id, previousId, failed } = kept;
  const reply = stored.map((item, at) => copies[at] ?? item);
  const shown = kept.chaining.withReply(response, { id, reply, previousId, failed, prompt, engineTools });
  sendWhole(inbound.response, { ...answer, bytes: printExact(shown) });
});

const notAsSent = (message: string): Rejection => new Rejection({ status: 400, code: "not_as_sent", message });

export const replay = Effect.fnUntraced(function* (
  { rounds, read }: KeptReply,
  inbound: Inbound,
): Effect.fn.Return<void, Rejection> {
  const isAsSent = rounds.length === 1 && (yield* Effect.mapError(read, rejectionOf)).isVerbatim;
  if (isAsSent) return yield* passThrough(inbound, "");
  return yield* notAsSent(
    "The upstream's stream of this response is not the one that you got. Retrieve it without `stream`",
  );
});

export const listInput = (): Effect.Effect<never, Rejection> =>
  Effect.fail(
    notAsSent("The upstream holds what the model was shown, not the input that you sent. `casement export` gives that"),
  );
