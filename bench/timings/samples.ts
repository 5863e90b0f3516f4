import { mean, median } from "../statistics.ts";

/** In milliseconds. Processor time is this process's, so it leaves out waits for the disk and for other programs. */
export interface Timing {
  readonly elapsed: number;
  readonly processor: number;
}

/** Which process does the work. The processor time of another is not known, and is NaN. */
export type Process = "this" | "another";

/** The timings of named operations on one subject. */
export class Samples {
  readonly #timings = new Map<string, Timing[]>();

  get names(): string[] {
    return [...this.#timings.keys()];
  }

  async time<A>(name: string, work: () => A | PromiseLike<A>, by: Process = "this"): Promise<A> {
    const [used, start] = [process.cpuUsage(), performance.now()];
    const result = await work();
    const elapsed = performance.now() - start;
    const { user, system } = process.cpuUsage(used);
    const timings = this.#timings.get(name) ?? [];
    timings.push({ elapsed, processor: by === "this" ? (user + system) / 1000 : Number.NaN });
    this.#timings.set(name, timings);
    return result;
  }

  median(name: string, clock: keyof Timing = "elapsed"): number {
    return median(this.#values(name, clock));
  }

  mean(name: string, clock: keyof Timing = "elapsed"): number {
    return mean(this.#values(name, clock));
  }

  #values(name: string, clock: keyof Timing): number[] {
    const timings = this.#timings.get(name);
    if (!timings) throw new Error(`Nothing was timed as "${name}"`);
    return timings.map((timing) => timing[clock]);
  }
}
