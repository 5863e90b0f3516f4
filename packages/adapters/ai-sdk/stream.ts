import { HeldRounds } from "../../engine/model/structured.ts";
import { ReasoningGate } from "../../providers/reasoning-gate.ts";
import { callHider, Prose } from "../../providers/rounds.ts";
import type { Manage, RoundRequest } from "../manage.ts";
import type { NarrativeCall } from "../own-model.ts";
import { relay } from "../relay.ts";
import {
  answerOf,
  type CallOptions,
  type Content,
  isClientCall,
  isItemOfReasoning,
  type Model,
  renumbered,
  type Streamed,
  type StreamPart,
  totalUsage,
} from "./form.ts";
import { modelOf, optionsFor, stepOf } from "./step.ts";

type Finish = Extract<StreamPart, { type: "finish" }>;
type Growing = Extract<Content, { type: "text" | "reasoning" }>;

/** Builds the content that a call without streaming would have given. */
class Collector {
  readonly content: Content[] = [];
  readonly #growing = new Map<string, Growing>();

  add(part: StreamPart): void {
    switch (part.type) {
      case "text-start":
      case "reasoning-start": {
        const started: Growing = { type: part.type === "text-start" ? "text" : "reasoning", text: "" };
        this.#growing.set(`${started.type}:${part.id}`, started);
        this.content.push(started);
        this.#extend(part);
        break;
      }
      case "text-delta":
      case "reasoning-delta":
      case "text-end":
      case "reasoning-end":
        this.#extend(part);
        break;
      case "tool-call":
      case "tool-result":
      case "file":
      case "reasoning-file":
      case "custom":
        this.content.push(part);
    }
  }

  #extend(part: { type: string; id: string; delta?: string } & Pick<Growing, "providerMetadata">): void {
    const growing = this.#growing.get(`${part.type.split("-")[0]}:${part.id}`);
    if (!growing) return;
    growing.text += part.delta ?? "";
    growing.providerMetadata = part.providerMetadata ?? growing.providerMetadata;
  }
}

/**
 * Passes a round on as it arrives, but for its end, its calls (the SDK runs a call as soon as it has it) and the
 * reasoning items that it leaves in `gate`.
 */
async function relayRound(
  stream: AsyncIterable<StreamPart>,
  { view, serves, mayServe, renumber }: RoundRequest,
  gate: ReasoningGate<StreamPart>,
  write: (part: StreamPart) => Promise<void>,
): Promise<Finish & { content: Content[] }> {
  const collector = new Collector();
  const isHidden = callHider(mayServe);
  const reasoningItems = new Set<string>();
  function admit(part: StreamPart): StreamPart[] {
    if (view && part.type === "reasoning-start" && isItemOfReasoning({ ...part, type: "reasoning" })) {
      reasoningItems.add(part.id);
    }
    if ("id" in part && part.id && reasoningItems.has(part.id)) return gate.hold(part.id, part);
    return part.type === "raw" ? [part] : [...gate.release(), part];
  }
  let finish: Finish | undefined;
  for await (const received of stream) {
    const part = renumbered(received, renumber);
    if (part.type === "error") throw part.error;
    collector.add(part);
    const isInput =
      part.type === "tool-input-start" || part.type === "tool-input-delta" || part.type === "tool-input-end";
    if (isClientCall(part) && serves(part.toolName)) gate.skip();
    if (isClientCall(part) || (isInput && isHidden(part.id, "toolName" in part && part.toolName))) continue;
    if (part.type === "finish") finish = part;
    else for (const shown of admit(part)) await write(shown);
  }
  if (!finish) throw new Error("The model's stream ended before its reply did");
  return { ...finish, content: collector.content };
}

/** Reads a stream to its end, and passes none of it on. */
async function streamUnseen(model: Model, options: CallOptions, { onDelta }: NarrativeCall) {
  const round: RoundRequest = { view: undefined, serves: () => false, mayServe: () => false, renumber: (item) => item };
  const hear = async (part: StreamPart): Promise<void> => {
    if (part.type === "text-delta") onDelta({ type: "text", text: part.delta });
    if (part.type === "reasoning-delta") onDelta({ type: "reasoning", text: part.delta });
  };
  return answerOf(await relayRound((await model.doStream(options)).stream, round, new ReasoningGate(), hear));
}

/** Resolves when the first round's stream opens. An error before that rejects, so that the SDK can retry. */
export const stream = (manage: Manage, model: Model, options: CallOptions): Promise<Streamed> =>
  new Promise((resolve, reject) => {
    const step = stepOf(options);
    const parts = relay<StreamPart>(options.abortSignal, async (write, signal) => {
      const prose = new Prose();
      let gate = new ReasoningGate<StreamPart>();
      const held = new HeldRounds<Promise<void> | void>();
      let isOpen = false;
      let hasStarted = false;
      // The SDK throws for a stream that fails, and only reports an error that comes as a part.
      let hasFailed = false;
      async function* watched(stream: Streamed["stream"]): AsyncIterable<StreamPart> {
        try {
          yield* stream;
        } catch (error) {
          hasFailed = true;
          throw error;
        }
      }
      const show = async (part: StreamPart): Promise<void> => {
        if (part.type === "text-delta") await write({ ...part, delta: prose.next(part.delta) });
        else if (part.type !== "stream-start" || !hasStarted) await write(part);
        hasStarted ||= part.type === "stream-start";
      };
      const send = async (round: RoundRequest) => {
        const streamed = await model.doStream({ ...optionsFor(options, round), abortSignal: signal });
        isOpen = true;
        resolve({ ...streamed, stream: parts });
        const pass = held.begin(round.holds === true);
        pass(() => prose.startRound());
        gate = new ReasoningGate();
        return answerOf(
          await relayRound(watched(streamed.stream), round, gate, async (part) => pass(() => show(part))),
        );
      };
      try {
        const { billed, last, hides, isLastAlone } = await manage({
          ...step,
          signal,
          send,
          model: modelOf(model, options, true, (given, call) => streamUnseen(model, given, call)),
        });
        for (const late of held.release(isLastAlone)) await late();
        const { content, ...finish } = last;
        for (const call of content.filter(isClientCall)) {
          if (hides({ id: call.toolCallId, name: call.toolName })) gate.skip();
          else for (const part of [...gate.release(), call]) await write(part);
        }
        for (const part of [...gate.end(), { ...finish, usage: totalUsage(billed) }]) await write(part);
      } catch (error) {
        if (!isOpen) return reject(error);
        if (hasFailed || signal.aborted) throw error;
        await write({ type: "error", error });
      }
    });
  });
