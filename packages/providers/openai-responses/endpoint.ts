import { TOOL_NAMES } from "../../protocol/commands.ts";
import { isObject, type JsonObject, numberIn, objectIn, objectsIn, stringIn } from "../../protocol/json.ts";
import { type Endpoint, listIn, Numbering, type Splicer, withValues } from "../endpoint.ts";
import { textOf } from "../parts.ts";
import { ReasoningGate } from "../reasoning-gate.ts";
import { qualifiedName } from "./calls.ts";
import { asItems, chaining } from "./chaining.ts";
import { isReasoningItem } from "./messages.ts";
import { reader } from "./stream.ts";

/** With any of these, the history or the reply lives on the server. */
const SERVER_STATE = ["previous_response_id", "conversation", "background"];

const isReference = (item: JsonObject): boolean =>
  item.type === "item_reference" || (!item.type && !item.role && item.id !== undefined);

export const endpoint: Endpoint = {
  path: "/responses",
  route({ pathname }) {
    // These two are never managed, but they may name a reply whose history only the log has.
    if (pathname.endsWith("/responses/input_tokens")) return { isQuery: true };
    if (pathname.endsWith("/responses/compact")) return { obstacle: () => "route" };
    return pathname.endsWith("/responses") ? {} : undefined;
  },
  namesEvents: true,
  obstacle: (body) =>
    SERVER_STATE.find((field) => body[field]) ??
    (objectsIn(body.input).some(isReference) ? "item_reference" : undefined),
  history({ input, instructions }) {
    const history = listIn(asItems(input));
    return history && { history, system: stringIn(instructions) };
  },
  withView({ tools: _, ...rest }, view) {
    if (!stringIn(rest.instructions)) return { ...rest, ...view };
    const [prompt, ...input] = objectsIn(view.input);
    return { ...rest, ...view, instructions: textOf(prompt?.content), input };
  },
  withReply: (response, output) => ({ ...response, output }),
  echoing,
  usageFields: {
    cached: ["usage.input_tokens_details.cached_tokens"],
    output: ["usage.output_tokens", "usage.total_tokens"],
  },
  chaining,
  splicer,
};

function echoing(given: JsonObject, { tools, instructions, previous_response_id }: JsonObject): JsonObject {
  const response = previous_response_id ? withValues(given, { previous_response_id }) : given;
  const hasOurs = objectsIn(response.tools).length > objectsIn(tools).length;
  if (!hasOurs) return response;
  return { ...response, tools: tools ?? [], ...(instructions && response.instructions ? { instructions } : {}) };
}

function splicer(body: JsonObject): Splicer {
  const items = new Numbering();
  let serves = (_name: string): boolean => false;
  let gate = new ReasoningGate<JsonObject>();
  /** The item at each index of this round, as it was announced. */
  const announced = new Map<number, JsonObject>();
  let mayHide = false;
  let rounds = 0;
  let identity: JsonObject | undefined;
  let sequence: number | undefined;

  function numbered(event: JsonObject): JsonObject {
    if (event.sequence_number === undefined) return event;
    sequence = sequence === undefined ? numberIn(event.sequence_number) : sequence + 1;
    return withValues(event, { sequence_number: sequence });
  }

  /** Python's client refuses a stream whose response changes its id. */
  const identified = (event: JsonObject): JsonObject =>
    numbered(isObject(event.response) ? { ...event, response: { ...event.response, ...identity } } : event);

  const placed = (event: JsonObject): JsonObject =>
    numbered(withValues(event, { output_index: numberIn(items.of(numberIn(event.output_index), false)) }));

  /** What can be sent once this event of an item has come. */
  function admit(event: JsonObject): JsonObject[] {
    const index = numberIn(event.output_index);
    const item = announced.get(index) ?? objectIn(event.item);
    announced.set(index, item);
    if (mayHide && isReasoningItem(item)) return gate.hold(index, event);
    if (item.type !== "function_call" || !serves(qualifiedName(item))) return [...gate.release(), event];
    gate.skip();
    return [];
  }

  return {
    begin(served) {
      serves = served;
      mayHide = TOOL_NAMES.some(serves);
      gate = new ReasoningGate();
      announced.clear();
      rounds++;
      items.begin();
    },
    push(event) {
      if (reader.isLast(event)) return { send: gate.end().map(placed), hold: [event] };
      if (isObject(event.response)) {
        identity ??= Object.fromEntries(
          Object.entries(event.response).filter(([key]) => key === "id" || key === "created_at"),
        );
        return rounds > 1 ? {} : { send: [numbered(withValues(event, { response: echoing(event.response, body) }))] };
      }
      return { send: event.output_index === undefined ? [numbered(event)] : admit(event).map(placed) };
    },
    end: (held, response) => held.map((event) => identified({ ...event, response })),
    error: (given) =>
      identified(
        given.sequence_number === undefined
          ? { ...objectIn(given.error), ...given, type: "error", sequence_number: 0 }
          : given,
      ),
  };
}
