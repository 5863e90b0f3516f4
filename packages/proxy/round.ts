import { framingOf } from "../engine/model/framing.ts";
import { httpRequest, LINGER_MS, release } from "../engine/model/http.ts";
import { printExact } from "../protocol/exact-json.ts";
import { type JsonObject, objectIn, stringIn } from "../protocol/json.ts";
import type { Renumber } from "../providers/citations.ts";
import { classifyError, faultInside } from "../providers/stream/classify.ts";
import { type Fault, fault } from "../providers/stream/fault.ts";
import { parseExactObject } from "../providers/stream/parse.ts";
import { readStream } from "../providers/stream/read.ts";
import type { ServerEvent } from "../providers/stream/sse.ts";
import type { Delivery, WholeResponse } from "./delivery.ts";
import type { RoutedCall } from "./routes.ts";
import { endToEnd, headersToSend, type Inbound } from "./upstream.ts";

/** How one upstream request ended. `response` is its reply as a call without streaming gives it. */
export type RoundResult =
  | { readonly kind: "whole"; readonly whole: WholeResponse; readonly response: JsonObject }
  | {
      readonly kind: "streamed";
      /** The events that end the stream, which the client gets only if this round is the last. */
      readonly held: JsonObject[];
      readonly hasDone: boolean;
      readonly response: JsonObject;
      /** Set if the server closed the stream before the reply's end. */
      readonly fault: Fault | undefined;
    }
  | { readonly kind: "refused"; readonly whole: WholeResponse; readonly response?: JsonObject; readonly fault: Fault }
  | { readonly kind: "broken"; readonly event: JsonObject; readonly fault: Fault };

export interface UpstreamRequest extends Pick<RoutedCall, "provider" | "endpoint"> {
  readonly body: Buffer | string;
  serves(name: string): boolean;
  readonly renumber: Renumber;
  /** Makes a write to the client's stream, now or at the step's end. */
  pass(write: () => void): void;
  /** Hears the id of a response as soon as it is known, even if the round then fails. */
  named(id: string): void;
}

/** Sends one request upstream. What it streams goes on to the client, short of its end. Throws if it breaks off. */
export async function runRound(
  { request, target, notes }: Inbound,
  delivery: Delivery,
  { provider, endpoint, body, serves, pass, named, renumber }: UpstreamRequest,
  signal: AbortSignal,
): Promise<RoundResult> {
  const sent = headersToSend(request.headers, notes.rounds === 1);
  const answer = await httpRequest(target, { method: "POST", headers: sent, body, signal });
  const { statusCode: status } = answer;
  const headers = endToEnd(answer.headers, "content-length");
  const framing = status < 300 && (await framingOf(headers["content-type"], endpoint));
  if (framing) {
    delivery.open(status, headers, framing);
    pass(() => delivery.splicer.begin(serves));
    const events = framing.read(answer.body.iterator({ destroyOnReturn: false }), (data) => {
      const event = parseExactObject(data);
      return event && renumber(event);
    });
    return relay({ provider, pass, named }, events, delivery).finally(() => release(answer.body, LINGER_MS));
  }

  const whole = { status, headers, bytes: Buffer.from(await answer.body.arrayBuffer()) };
  const text = whole.bytes.toString();
  // A `Retry-After` that is a date goes by the server's clock.
  const now = Date.parse(String(headers.date)) || 0;
  const response = status < 300 ? parseExactObject(text) : undefined;
  if (!response) {
    return { kind: "refused", whole, fault: classifyError(provider, { status, headers, body: text }, now) };
  }
  named(stringIn(response.id));
  const reported = faultInside(provider, response);
  if (reported) return { kind: "refused", whole, response, fault: reported };
  const cited = renumber(response);
  return { kind: "whole", whole: cited === response ? whole : { ...whole, bytes: printExact(cited) }, response: cited };
}

async function relay(
  { provider, pass, named }: Pick<UpstreamRequest, "provider" | "pass" | "named">,
  events: AsyncIterable<ServerEvent>,
  delivery: Delivery,
): Promise<RoundResult> {
  const assembler = provider.assembler(parseExactObject);
  const held: JsonObject[] = [];
  let hasOutput = false;
  const end = await readStream(provider, events, assembler, (event, deltas) => {
    named(stringIn(objectIn(event.response).id));
    hasOutput ||= deltas !== undefined || event.output_index !== undefined || event.index !== undefined;
    pass(() => {
      const { send = [], hold = [] } = delivery.splicer.push(event, deltas ?? []);
      delivery.send(send);
      held.push(...hold);
    });
  });
  if (end.fault && end.errorEvent) {
    // What the client has seen cannot be taken back, so an overflow after that is past retrying.
    return { kind: "broken", event: end.errorEvent, fault: hasOutput ? fault("stream_cut", "") : end.fault };
  }
  if (end.fault && !end.hasDone) throw new Error(end.fault.message);
  return { kind: "streamed", held, hasDone: end.hasDone === true, response: assembler.finish().body, fault: end.fault };
}
