const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Runs `work` with a signal that the first SIGINT or SIGTERM aborts. A second one ends the process at once. */
export async function interruptible<A>(work: (signal: AbortSignal) => Promise<A>): Promise<A> {
  const controller = new AbortController();
  function stopListening(): void {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
  function interrupt(): void {
    stopListening();
    controller.abort();
  }
  for (const name of SIGNALS) process.on(name, interrupt);
  return work(controller.signal).finally(stopListening);
}
