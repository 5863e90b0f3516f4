import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import * as Struct from "effect/Struct";
import type { Dispatcher } from "undici";
import { printExact } from "../../protocol/exact-json.ts";
import { merged } from "../../protocol/given.ts";
import { type JsonObject, stringIn } from "../../protocol/json.ts";
import { refusesUsageOption, withoutUsageOption } from "../../providers/openai-chat/usage-option.ts";
import type { Provider } from "../../providers/provider.ts";
import { fieldAt, withFieldAt } from "../../providers/requests.ts";
import type { Assembler } from "../../providers/stream/api.ts";
import { classifyError, faultInside } from "../../providers/stream/classify.ts";
import { type Fault, fault } from "../../providers/stream/fault.ts";
import { parseObject } from "../../providers/stream/parse.ts";
import { describeError, readStream } from "../../providers/stream/read.ts";
import { discardResponse } from "./discard.ts";
import { framingOf } from "./framing.ts";
import { headersFor, httpRequest, LINGER_MS, redact, release } from "./http.ts";
import type { Delta, HttpModelOptions } from "./model.ts";
import { type Transport, withFields } from "./transport.ts";

type BodyOrFault = Result.Result<JsonObject, Fault>;

/** OpenAI's reasoning models refuse `max_tokens`, while several other servers ignore its successor. */
const NEWER_FIELD = "max_completion_tokens";
const OPENAI_HOST = /(^|\.)openai\.(azure\.)?com$/;

export function httpTransport(provider: Provider, options: HttpModelOptions): Transport {
  const baseUrl = new URL(options.baseUrl);
  const headers = { "content-type": "application/json", ...headersFor(options) };
  const hasNewerField = provider.outputFields.includes(NEWER_FIELD);
  let outputField = hasNewerField && OPENAI_HOST.test(baseUrl.hostname) ? NEWER_FIELD : provider.outputFields[0];
  let takesUsageOption = true;

  /** The cap is the call's, the request's or the model's, in that order, under the name that the user chose if any. */
  function prepare(request: JsonObject, maxOutputTokens: number | undefined): { url: URL; body: JsonObject } {
    const fields = merged(options.body, request);
    const field = provider.outputFields.find((name) => fieldAt(fields, name) != null) ?? outputField;
    const cap =
      maxOutputTokens ??
      fieldAt(request, field) ??
      options.maxOutputTokens ??
      fieldAt(fields, field) ??
      provider.defaultOutputTokens;
    const capped = cap === undefined ? fields : withFieldAt(fields, field, cap);
    const { url, body } = provider.request({
      baseUrl,
      model: options.model,
      stream: fields.stream !== false,
      body: capped,
    });
    return { url, body: withFields({}, takesUsageOption ? body : withoutUsageOption(body)) };
  }

  /** Behind a gateway, only a refusal shows which fields the server takes. Gives the body to send next, if any. */
  function corrected(body: JsonObject, refusal: Fault): JsonObject | undefined {
    if ("stream_options" in body && refusesUsageOption(refusal)) {
      takesUsageOption = false;
      return withoutUsageOption(body);
    }
    const { max_tokens, ...rest } = body;
    const asksForNewerField = hasNewerField && refusal.code === "rejected" && refusal.message.includes(NEWER_FIELD);
    if (!asksForNewerField || max_tokens === undefined) return undefined;
    outputField = NEWER_FIELD;
    return { ...rest, [NEWER_FIELD]: max_tokens };
  }

  return (request, maxOutputTokens) => {
    const { url, body } = prepare(request, maxOutputTokens);
    const address = url.origin + url.pathname;
    const sent = { url: address, body };
    let assembler: Assembler | undefined;
    let whole: JsonObject | undefined;

    async function post(signal: AbortSignal, onProgress: (deltas: readonly Delta[]) => void): Promise<BodyOrFault> {
      const body = printExact(sent.body);
      const response = await httpRequest(url, { method: "POST", headers, body, signal }).catch(describeError);
      if (typeof response === "string")
        return Result.fail(fault("unreachable", `Cannot reach ${address}: ${response}`));
      if (response.statusCode >= 300) return Result.fail(await refusalIn(provider, response));
      const framing = await framingOf(response.headers["content-type"]);
      if (!framing) {
        const read = await readWhole(response);
        whole = Result.getOrUndefined(read);
        const reported = whole && faultInside(provider, whole);
        return reported ? Result.fail(reported) : read;
      }
      assembler = provider.assembler();
      const events = framing.read(response.body.iterator({ destroyOnReturn: false }), parseObject);
      const end = await readStream(provider, events, assembler, (_, deltas) => deltas && onProgress(deltas));
      release(response.body, end.fault ? 0 : LINGER_MS);
      return end.fault ? Result.fail(end.fault) : Result.succeed(assembler.finish().body);
    }

    return {
      request: sent,
      // An error's text may quote the credentials, so it is kept only in the failure's redacted message.
      received: () => assembler && Struct.omit(assembler.finish().body, ["error"]),
      discard(chaining) {
        const id = stringIn((whole ?? assembler?.finish().body)?.id);
        return id ? discardResponse(chaining, { url, headers }, id) : Effect.void;
      },
      send: (onProgress) =>
        Effect.promise(async (signal) => {
          for (;;) {
            const outcome = await post(signal, onProgress);
            const next = Result.isFailure(outcome) && corrected(sent.body, outcome.failure);
            if (!next) return outcome;
            sent.body = next;
          }
        }).pipe(
          Effect.flatMap(Effect.fromResult),
          Effect.mapError((failure) => ({ ...failure, message: redact(failure.message, options) })),
        ),
    };
  };
}

async function refusalIn(provider: Provider, response: Dispatcher.ResponseData): Promise<Fault> {
  const { statusCode: status, headers } = response;
  const text = await response.body.text().catch(() => "");
  const target = String(headers.location).split("?")[0];
  const moved = status < 400 && `a redirect to ${target}, which is not followed. Correct baseUrl`;
  return classifyError(provider, { status, headers, body: moved || text }, Date.now());
}

/** Some servers answer a request for a stream with one body. */
function readWhole({ body, headers }: Dispatcher.ResponseData): Promise<BodyOrFault> {
  const notJson = `The server sent ${headers["content-type"] ?? "a body"} that is not a JSON object. Check baseUrl`;
  return body.text().then(
    (text) => {
      const json = parseObject(text);
      return json ? Result.succeed(json) : Result.fail(fault("bad_response", notJson));
    },
    (error) => Result.fail(fault("stream_cut", `The response broke off: ${describeError(error)}`)),
  );
}
