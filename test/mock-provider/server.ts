import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { retryHeader, scriptedError, sendJson, sendStream, sendWhole } from "./delivery.ts";
import { describe } from "./describe.ts";
import { randomId } from "./hashing.ts";
import { APIS, Provider, type ProviderOptions } from "./provider.ts";
import { Refusal, refuse } from "./refusal.ts";
import { type Route, routeOf, withRoute } from "./routes.ts";
import type { MockReply, Reading, Script } from "./script.ts";
import type { Format, Json } from "./types.ts";

export interface MockOptions extends ProviderOptions {
  /** Default: always "OK". If it throws, the client gets a 500 and `close` rejects with the error. */
  reply?: Script;
}

/** A request for a completion. It is listed on arrival and filled in as it is served. */
export interface Recorded {
  format: Format;
  /** With its query. */
  path: string;
  headers: IncomingHttpHeaders;
  body: Json;
  /** `Date.now()` on arrival. */
  time: number;
  /** Undefined until the script has answered, and for a stall. */
  status?: number;
  /** All input, cached or not. */
  inputTokens: number;
  cachedTokens: number;
  cacheWriteTokens: number;
  outputTokens: number;
  /** The client left before the response ended. */
  hungUp: boolean;
  /** Reasoning dropped from this request because its prefix changed. */
  voided: Json[];
  reading?: Reading;
  /** The whole reply in its unstreamed form. */
  response?: Json;
}

export interface Mock {
  /** Ends in `/v1`. */
  url: string;
  /** The same without `/v1`, as Anthropic's client wants it. */
  origin: string;
  requests: Recorded[];
  /** Requests that broke a rule. Scripted faults are not listed. */
  refusals: { rule: string; status: number; message: string; request: Recorded }[];
  /** Requests to any other path. */
  others: { method: string; path: string; headers: IncomingHttpHeaders; body: string }[];
  /** The responses that the Responses API has kept, by id. */
  kept: Map<string, Json>;
  close(): Promise<void>;
}

export async function startMock(options: MockOptions = {}): Promise<Mock> {
  const { reply: script = () => "OK" } = options;
  const provider = new Provider(options);
  const log: Pick<Mock, "requests" | "refusals" | "others"> = { requests: [], refusals: [], others: [] };
  const failures: unknown[] = [];
  let scripted = 0;
  let closing = false;

  async function complete(route: Route, request: Recorded, text: string, response: ServerResponse): Promise<void> {
    const api = APIS[request.format];
    const gone = new AbortController();
    const { signal } = gone;
    let reply: MockReply = {};
    response.on("close", () => {
      request.hungUp = !response.writableEnded && !closing && reply.fault !== "cut";
      gone.abort();
    });
    const fail = (
      refusal: Refusal,
      body: unknown = api.errorBody(refusal, reply.retryAfter),
      headers?: MockReply["headers"],
    ): void => {
      request.status = refusal.status;
      sendJson(response, refusal.status, body, headers);
    };
    try {
      request.body = parse(text);
      const { reading, inputTokens, voided, answer } = provider.accept(request.format, withRoute(route, request.body));
      Object.assign(request, { reading, inputTokens, voided });
      const given = await script({ ...reading, index: scripted++, headers: request.headers, inputTokens, signal });
      reply = typeof given === "string" ? { text: given } : given;
      if (signal.aborted || reply.fault === "stall") return;
      const error = scriptedError(reply, reading.stream);
      if (error) return fail(error, reply.body, { ...retryHeader(reply), ...reply.headers });
      const { usage, outputTokens, ...rendered } = answer(reply);
      Object.assign(request, {
        status: 200,
        cachedTokens: usage.cached,
        cacheWriteTokens: usage.written,
        outputTokens,
        response: rendered.json,
      });
      await (reading.stream
        ? sendStream(response, api, rendered, reply, signal, route.framing)
        : sendWhole(response, rendered, reply, signal));
    } catch (error) {
      if (error instanceof Refusal) {
        log.refusals.push({ rule: error.rule, status: error.status, message: error.message, request });
        fail(error);
      } else if (!signal.aborted) {
        failures.push(error);
        fail(new Refusal("script", `The mock's script failed: ${error}`, 500));
      }
    }
  }

  async function route(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "", url: path = "", headers } = incoming;
    const time = Date.now();
    const body = await readText(incoming);
    const endpoint = `${method} ${path.split("?")[0]}`;
    const found = method === "POST" ? routeOf(path) : undefined;
    const format = found?.format;
    response.setHeader(format === "anthropic" ? "request-id" : "x-request-id", `req_${randomId()}`);
    if (!found) {
      log.others.push({ method, path, headers, body });
      if (headers.upgrade) return sendJson(response, 426, {});
      const id = /^(?:GET|DELETE) \/v1\/responses\/([^/]+)$/.exec(endpoint)?.[1];
      const kept = id && provider.storage.answer(method, id);
      if (kept) return sendJson(response, 200, kept);
      return describe(endpoint, options, response);
    }
    const counts = { inputTokens: 0, cachedTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };
    const request: Recorded = {
      format: found.format,
      path,
      headers,
      body: {},
      time,
      ...counts,
      hungUp: false,
      voided: [],
    };
    log.requests.push(request);
    await complete(found, request, body, response);
  }

  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    route(incoming, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url: `${origin}/v1`,
    origin,
    ...log,
    kept: provider.storage.responses,
    async close() {
      closing = true;
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
      if (failures.length > 0) throw failures.splice(0)[0];
    },
  };
}

function parse(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return refuse("malformed", "We could not parse the JSON body of your request.");
  }
}
