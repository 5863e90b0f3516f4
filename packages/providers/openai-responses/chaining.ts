/** The server keeps each response unless the request says `store: false`, and a later request may go on from it. */
import { type Json, type JsonObject, objectsIn, stringIn } from "../../protocol/json.ts";
import { type Chaining, listIn } from "../endpoint.ts";
import type { Items } from "../format.ts";
import { openaiResponses as format, isReasoningItem } from "./messages.ts";

export const asItems = (input: Json | undefined): Json | undefined =>
  typeof input === "string" ? [{ role: "user", content: input }] : input;

/** Reasoning that is only an id, which a request with `store: false` is refused for. */
const isOnServer = (item: JsonObject): boolean => isReasoningItem(item) && !item.encrypted_content;

const selfContained = (history: Items): Items =>
  format.group(history).flatMap((items) => (items.some(isOnServer) ? format.withoutReasoning(items) : items));

const idIn = ({ pathname }: URL): string | undefined => /\/responses\/([^/]+)$/.exec(pathname)?.[1];

const FAILED = {
  status: "failed",
  error: { code: "server_error", message: "Casement: The reply broke off before its end" },
  incomplete_details: null,
};

export const chaining: Chaining = {
  isKept: ({ store }) => store !== false,
  unkept: (body) => (objectsIn(body.input).some(isOnServer) ? body : { ...body, store: false }),
  // The server refuses an id beside a conversation, and an input that is no list.
  previousId: ({ previous_response_id: id, conversation, input }) =>
    conversation || !listIn(asItems(input ?? [])) ? "" : stringIn(id),
  retrievedId: (url) => (url.searchParams.get("stream") === "true" ? undefined : idIn(url)),
  deletedId: idIn,
  withReply: (response, { id, reply, previousId = null, failed }) => ({
    ...response,
    ...(failed && response.status !== "failed" && response.status !== "cancelled" && FAILED),
    id,
    output: reply,
    previous_response_id: previousId,
  }),
  withHistory({ previous_response_id: _, ...body }, history) {
    const earlier = body.store === false ? selfContained(history) : history;
    return { body: { ...body, input: [earlier, asItems(body.input) ?? []].flat() }, added: earlier.length };
  },
};
