/** The server keeps each response unless the request says `store: false`, and a later request may go on from it. */
import { type Json, type JsonObject, objectsIn, stringIn } from "../../protocol/json.ts";
import { type Chaining, listIn } from "../endpoint.ts";
import type { Items } from "../format.ts";
import { textOf } from "../parts.ts";
import { openaiResponses as format, isReasoningItem } from "./messages.ts";
import { withoutTools } from "./tool-items.ts";

export const asItems = (input: Json | undefined): Json | undefined =>
  typeof input === "string" ? [{ role: "user", content: input }] : input;

/** Reasoning that is only an id, which a request with `store: false` is refused for. */
const isOnServer = (item: JsonObject): boolean => isReasoningItem(item) && !item.encrypted_content;

const selfContained = (history: Items): Items =>
  format.group(history).flatMap((items) => (items.some(isOnServer) ? format.withoutReasoning(items) : items));

const idIn = ({ pathname }: URL): string | undefined => /\/responses\/([^/]+)$/.exec(pathname)?.[1];

const asksForStream = ({ searchParams }: URL): boolean => searchParams.get("stream") === "true";

/** Some servers number each response's items from 0, so an id alone may not tell two apart. */
const IDENTITY = ["id", "type", "call_id", "name"];

/** The client's instructions, which open those that the server was sent. Nothing is added to what the server shows. */
function ownInstructions({ instructions }: JsonObject, [prompt]: Items): JsonObject {
  const own = textOf(prompt?.content);
  return own && stringIn(instructions).startsWith(own) ? { instructions: own } : {};
}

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
  retrievedId: (url) => (asksForStream(url) ? undefined : idIn(url)),
  replayedId: (url) => (asksForStream(url) ? idIn(url) : undefined),
  listedId: ({ pathname }) => /\/responses\/([^/]+)\/input_items$/.exec(pathname)?.[1],
  deletedId: idIn,
  isSameItem: (one, other) =>
    IDENTITY.every((field) => one[field] === other[field]) && textOf(one.content) === textOf(other.content),
  withReply: (response, { id, reply, previousId = null, failed, prompt, engineTools }) => ({
    ...response,
    ...(Array.isArray(response.tools) && { tools: withoutTools(objectsIn(response.tools), engineTools) }),
    ...ownInstructions(response, prompt),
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
