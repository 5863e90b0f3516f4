/**
 * A stream of what `produce` writes, which waits for the reader. `produce` gets a signal that aborts with `outer`, or
 * when the reader gives up. If it fails, so does the stream, after all that it wrote.
 */
export function relay<Part>(
  outer: AbortSignal | undefined,
  produce: (write: (part: Part) => Promise<void>, signal: AbortSignal) => Promise<void>,
): ReadableStream<Part> {
  const { readable, writable } = new TransformStream<Part, Part>();
  const writer = writable.getWriter();
  const cancelled = new AbortController();
  writer.closed.catch(() => cancelled.abort());
  const signal = AbortSignal.any([cancelled.signal, ...(outer ? [outer] : [])]);
  produce((part) => writer.write(part), signal)
    .then(() => writer.close())
    .catch((error) => writer.abort(error));
  return readable;
}
