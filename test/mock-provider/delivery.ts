import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Api, Rendered, Reply, StreamEvent } from "./types.ts";

export const SERVER_ERROR = "The server had an error while processing your request.";
const HALF_WAY: Reply["fault"][] = ["stall-in-stream", "cut", "stream-error", "truncate"];

export function sendJson(response: ServerResponse, status: number, body: unknown, headers?: Reply["headers"]): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

const frame = ({ name, data }: StreamEvent): string =>
  `${name ? `event: ${name}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;

/** The events up to the middle delta. */
function firstHalf(events: StreamEvent[]): StreamEvent[] {
  const deltas = events.flatMap(({ delta }, at) => (delta ? at : []));
  return events.slice(0, (deltas[Math.ceil(deltas.length / 2) - 1] ?? 0) + 1);
}

export async function sendStream(
  response: ServerResponse,
  api: Api<object>,
  { events }: Rendered,
  reply: Reply,
  signal: AbortSignal,
): Promise<void> {
  const sent = HALF_WAY.includes(reply.fault) ? firstHalf(events) : events;
  response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8", ...reply.headers });
  for (const event of sent) {
    if (event.delta && reply.trickleMs) await sleep(reply.trickleMs, undefined, { signal });
    response.write(frame(event));
  }
  if (reply.fault === "stream-error") response.write(frame(api.streamError(SERVER_ERROR, sent.length)));
  finish(response, reply);
}

/** An unstreamed reply takes as long as its stream would have, in silence. */
export async function sendWhole(
  response: ServerResponse,
  { json, events }: Rendered,
  reply: Reply,
  signal: AbortSignal,
): Promise<void> {
  if (reply.trickleMs) await sleep(reply.trickleMs * events.filter(({ delta }) => delta).length, undefined, { signal });
  const text = JSON.stringify(json);
  response.writeHead(200, { "content-type": "application/json", ...reply.headers });
  response.write(HALF_WAY.includes(reply.fault) ? text.slice(0, text.length / 2) : text);
  finish(response, reply);
}

function finish(response: ServerResponse, { fault }: Reply): void {
  // The empty write calls back once everything before it has left, so the client sees that much before the cut.
  if (fault === "cut") response.write("", () => response.destroy());
  else if (fault !== "stall-in-stream") response.end();
}
