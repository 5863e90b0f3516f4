import { isDeepStrictEqual } from "node:util";
import { messageTokens, textTokens } from "../packages/core/tokens.ts";
import { type JsonObject, objectsIn } from "../packages/protocol/json.ts";
import { formats } from "../packages/wire/formats.ts";

/** As multiples of the price of an uncached input token. */
export interface Prices {
  readonly read: number;
  readonly write: number;
}

export const USUAL_PRICES: Prices = { read: 0.1, write: 1.25 };

export interface Totals {
  readonly bill: number;
  readonly sent: number;
  readonly cached: number;
  readonly peak: number;
}

/** One message, or the tools, after a particular prefix. */
interface Node {
  readonly value: JsonObject;
  /** The size of the whole prefix that ends here. */
  readonly tokens: number;
  readonly next: Node[];
}

const tokensOf = (value: JsonObject): number =>
  value.role === "tools"
    ? textTokens(JSON.stringify(value.tools))
    : messageTokens(formats["openai-chat"].read([value]));

/** Bills OpenAI chat requests as a provider with a prompt cache would: a prefix of whole messages is sent once. */
export class Meter {
  totals: Totals = { bill: 0, sent: 0, cached: 0, peak: 0 };
  readonly #root: Node = { value: {}, tokens: 0, next: [] };
  readonly #prices: Prices;

  constructor(prices: Prices = USUAL_PRICES) {
    this.#prices = prices;
  }

  /** Gives the request's size, and how much of it was cached. The request must not change afterwards. */
  add({ messages, tools }: JsonObject): { tokens: number; cached: number } {
    const lead = objectsIn(tools).length > 0 ? [{ role: "tools", tools: objectsIn(tools) }] : [];
    let node = this.#root;
    let cached = 0;
    for (const value of [...lead, ...objectsIn(messages)]) {
      const known = node.next.findLast((next) => next.value === value || isDeepStrictEqual(next.value, value));
      const child = known ?? { value, tokens: node.tokens + tokensOf(value), next: [] };
      if (known) cached = known.tokens;
      else node.next.push(child);
      node = child;
    }
    const { tokens } = node;
    const { bill, sent, peak } = this.totals;
    const cost = cached * this.#prices.read + (tokens - cached) * this.#prices.write;
    this.totals = {
      bill: bill + cost,
      sent: sent + tokens,
      cached: this.totals.cached + cached,
      peak: Math.max(peak, tokens),
    };
    return { tokens, cached };
  }
}
