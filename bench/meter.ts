import { type Piece, tokensIn } from "./pieces.ts";

/** As multiples of the price of an uncached input token. */
export interface Prices {
  readonly read: number;
  readonly write: number;
  /** Only maintenance pays it, since the agent's replies are the same under every policy. */
  readonly output: number;
}

export const USUAL_PRICES: Prices = { read: 0.1, write: 1.25, output: 5 };

/** The tokens of one model call, or of several. `cached` is a part of `input`. */
export interface Spend {
  readonly input: number;
  readonly cached: number;
  readonly output: number;
}

export const priceOf = ({ input, cached, output }: Spend, prices: Prices): number =>
  cached * prices.read + (input - cached) * prices.write + output * prices.output;

export interface Totals {
  /** The price of the agent's requests and of maintenance. */
  readonly bill: number;
  /** The part of the bill that is maintenance. */
  readonly maintenance: number;
  /** Tokens in the agent's requests: in all, read from the cache, and in the largest. */
  readonly sent: number;
  readonly cached: number;
  readonly peak: number;
  /** Requests that did not extend the one before. */
  readonly rewrites: number;
}

/** A request that was sent, and those that left it part of the way along. */
interface Branch {
  view: readonly Piece[];
  readonly forks: Map<string, Branch>;
}

/** Bills requests as a provider with a prompt cache would: a prefix of whole messages is written once. */
export class Meter {
  readonly #totals = { bill: 0, maintenance: 0, sent: 0, cached: 0, peak: 0, rewrites: 0 };
  readonly #root: Branch = { view: [], forks: new Map() };
  readonly #prices: Prices;
  #last: readonly Piece[] = [];

  constructor(prices: Prices = USUAL_PRICES) {
    this.#prices = prices;
  }

  get totals(): Totals {
    return { ...this.#totals };
  }

  /** Bills one of the agent's requests. */
  add(view: readonly Piece[]): Spend {
    const spend = this.#send(view, 0);
    const totals = this.#totals;
    totals.bill += priceOf(spend, this.#prices);
    totals.sent += spend.input;
    totals.cached += spend.cached;
    totals.peak = Math.max(totals.peak, spend.input);
    if (this.#last.some((piece, at) => piece !== view[at])) totals.rewrites++;
    this.#last = view;
    return spend;
  }

  /** Bills a maintenance call that shares the agent's cache. */
  addCall(view: readonly Piece[], output: number): void {
    this.addSpend(this.#send(view, output));
  }

  /** Bills maintenance as its provider counted it. */
  addSpend(spend: Spend): void {
    const price = priceOf(spend, this.#prices);
    this.#totals.bill += price;
    this.#totals.maintenance += price;
  }

  #send(view: readonly Piece[], output: number): Spend {
    let branch = this.#root;
    let cached = 0;
    for (const [at, piece] of view.entries()) {
      if (branch.view[at] !== piece) {
        const key = `${at} ${piece.id}`;
        const fork = branch.forks.get(key);
        if (!fork) {
          if (at === branch.view.length) branch.view = view;
          else branch.forks.set(key, { view, forks: new Map() });
          break;
        }
        branch = fork;
      }
      cached += piece.tokens;
    }
    return { input: tokensIn(view), cached, output };
  }
}
