import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { Decompress } from "fzstd";
import rawBody from "raw-body";
import { parseExact } from "../protocol/exact-json.ts";
import { isObject, type JsonObject } from "../protocol/json.ts";
import { Rejection } from "./rejection.ts";

/**
 * Holds for a body as sent, and again once it is decompressed. A client resends every screenshot that it has taken, so
 * its body may be many times larger than any that a provider takes.
 */
export const LARGEST_BODY = 256 * 1024 * 1024;
/** The most that HTTP allows (RFC 9659). The decoder moves its whole window for each block. */
const LARGEST_ZSTD_WINDOW = 8 * 1024 * 1024;

/** Node 20 has no zstd of its own. */
async function unzstd(bytes: Buffer, { maxOutputLength }: { maxOutputLength: number }): Promise<Buffer> {
  const blocks: Uint8Array[] = [];
  let length = 0;
  const decoder = new Decompress((block) => {
    length += block.length;
    if (length > maxOutputLength) throw new RangeError("too large");
    // The library has no option for this: `s.e` is the size of the current frame's window.
    if (Reflect.get(decoder, "s")?.e > LARGEST_ZSTD_WINDOW) throw new Error("the window is too large");
    blocks.push(block);
  });
  decoder.push(bytes, true);
  return Buffer.concat(blocks);
}

const DECODERS = new Map<string, typeof unzstd>([
  ["gzip", promisify(unzip)],
  ["deflate", promisify(unzip)],
  ["br", promisify(brotliDecompress)],
  ["zstd", unzstd],
]);

/** Clients know an overflow by OpenAI's code or by Anthropic's words, and answer it by compacting their history. */
const tooLarge = (): Rejection =>
  new Rejection({
    status: 413,
    code: "context_length_exceeded",
    message: `prompt is too long. The body is over ${LARGEST_BODY} bytes`,
  });

const malformed = (problem: string): Rejection =>
  new Rejection({ status: 400, code: "invalid_body", message: `The body ${problem}` });

export const readBody = (request: IncomingMessage): Effect.Effect<Buffer, Rejection> =>
  Effect.tryPromise({
    try: () => rawBody(request, { limit: LARGEST_BODY, length: request.headers["content-length"] }),
    catch: (error) => ((error as rawBody.RawBodyError).status === 413 ? tooLarge() : malformed("broke off")),
  });

export function decompress(bytes: Buffer, encoding = "identity"): Effect.Effect<Buffer, Rejection> {
  if (encoding === "identity") return Effect.succeed(bytes);
  const decode = DECODERS.get(encoding.toLowerCase());
  if (!decode) {
    const message = `Content-Encoding "${encoding}" is not supported. Use ${[...DECODERS.keys()].join(", ")} or none`;
    return Effect.fail(new Rejection({ status: 415, code: "unsupported_encoding", message }));
  }
  return Effect.tryPromise({
    try: () => decode(bytes, { maxOutputLength: LARGEST_BODY }),
    catch: (error) => (error instanceof RangeError ? tooLarge() : malformed(`is not valid ${encoding}`)),
  });
}

export const parseBody = (bytes: Buffer): Result.Result<JsonObject, Rejection> =>
  Result.try({
    try: () => parseExact(bytes.toString().replace(/^\ufeff/, "")),
    // The parser's message may quote the body, which must stay out of the log.
    catch: (error) => malformed(`is not JSON${/ at position \d+/.exec(String(error))?.[0] ?? ""}`),
  }).pipe(Result.filterOrFail(isObject, () => malformed("is not a JSON object")));
