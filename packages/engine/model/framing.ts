/** How a stream's events travel as bytes: as server-sent events, or in the binary frames of Amazon Bedrock. */

import { printExact } from "../../protocol/exact-json.ts";
import { type JsonObject, objectIn, stringIn } from "../../protocol/json.ts";
import type { Endpoint } from "../../providers/endpoint.ts";
import { type ParseObject, parseObject } from "../../providers/stream/parse.ts";
import { readEvents, type ServerEvent } from "../../providers/stream/sse.ts";

export interface Framing {
  read(bytes: AsyncIterable<Uint8Array>, parse: ParseObject): AsyncIterable<ServerEvent>;
  write(event: JsonObject): string | Uint8Array;
  /** What can be sent between events to show that the stream is alive, if anything. */
  readonly keepAlive?: string;
}

type Style = Pick<Endpoint, "namesEvents" | "keepAlive">;

/** Undefined for a response that is not a stream. `style` matters only for writing. */
export async function framingOf(contentType: unknown, style: Style = {}): Promise<Framing | undefined> {
  if (String(contentType).includes("text/event-stream")) return serverSentEvents(style);
  return String(contentType).includes("application/vnd.amazon.eventstream") ? bedrockFrames() : undefined;
}

const serverSentEvents = ({ namesEvents, keepAlive = ": keep-alive\n\n" }: Style): Framing => ({
  read: readEvents,
  write(event) {
    const name = namesEvents ? `event: ${stringIn(event.type).replace(/\s/g, "")}\n` : "";
    return `${name}data: ${printExact(event)}\n\n`;
  },
  keepAlive,
});

/** Each frame is a `chunk`, with the model's own event in base64, or an exception. */
async function bedrockFrames(): Promise<Framing> {
  const { EventStreamCodec, getChunkedStream } = await import("@smithy/core/event-streams");
  const codec = new EventStreamCodec(
    (bytes: Uint8Array) => Buffer.from(bytes).toString(),
    (text) => Buffer.from(text),
  );
  const encode = (headers: Record<string, string>, payload: object): Uint8Array =>
    codec.encode({
      headers: Object.fromEntries(
        Object.entries({ ...headers, ":content-type": "application/json" }).map(([name, value]) => [
          name,
          { type: "string", value },
        ]),
      ),
      body: Buffer.from(JSON.stringify(payload)),
    });
  return {
    async *read(bytes, parse) {
      for await (const frame of getChunkedStream(bytes)) {
        const { headers, body } = codec.decode(frame);
        const payload = objectIn(parseObject(Buffer.from(body).toString()));
        const type = (headers[":exception-type"] ?? headers[":error-code"])?.value;
        const error = { type, message: payload.message ?? headers[":error-message"]?.value };
        const data = type
          ? JSON.stringify({ type: "error", error })
          : Buffer.from(stringIn(payload.bytes), "base64").toString();
        yield { data, json: parse(data) };
      }
    },
    write(event) {
      const { type, message } = objectIn(event.error);
      if (event.type === "error" && stringIn(type).endsWith("Exception")) {
        return encode({ ":message-type": "exception", ":exception-type": stringIn(type) }, { message });
      }
      const bytes = Buffer.from(printExact(event)).toString("base64");
      return encode({ ":message-type": "event", ":event-type": "chunk" }, { bytes });
    },
  };
}
