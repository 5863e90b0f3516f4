import type { Json } from "../types.ts";
import { type Item, itemsOf, type ResponsesBody } from "./items.ts";

/** The history that the Responses API keeps on the server unless a request says `store: false`. */
export class ResponseStorage {
  readonly responses = new Map<string, Json>();
  readonly #histories = new Map<string, Item[]>();
  readonly #items = new Map<string | undefined, Item>();

  /** Writes out the references that are known. The others stay, to be refused. */
  expand(body: ResponsesBody): ResponsesBody {
    const earlier = this.#histories.get(body.previous_response_id ?? "");
    const given = itemsOf(body);
    if (!Array.isArray(given)) return body;
    const items = given.map((item) => (item?.type === "item_reference" && this.#items.get(item.id)) || item);
    return earlier ? { ...body, previous_response_id: null, input: [...earlier, ...items] } : { ...body, input: items };
  }

  /** Answers a GET or a DELETE of a response. Undefined if there is none. */
  answer(method: string, id: string): Json | undefined {
    if (method !== "DELETE") return this.responses.get(id);
    this.#histories.delete(id);
    return this.responses.delete(id) ? { id, object: "response.deleted", deleted: true } : undefined;
  }

  keep(body: ResponsesBody, response: { id: string; output: Item[] }): void {
    if (body.store === false) return;
    const { id, output } = response;
    this.responses.set(id, response);
    this.#histories.set(id, [...itemsOf(body), ...output]);
    for (const item of output) this.#items.set(item.id, item);
  }
}
