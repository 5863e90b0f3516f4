import { type Item, itemsOf, type ResponsesBody } from "./items.ts";

/** The history that the Responses API keeps on the server unless a request says `store: false`. */
export class ResponseStorage {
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

  keep(body: ResponsesBody, { id, output }: { id: string; output: Item[] }): void {
    if (body.store === false) return;
    this.#histories.set(id, [...itemsOf(body), ...output]);
    for (const item of output) this.#items.set(item.id, item);
  }
}
