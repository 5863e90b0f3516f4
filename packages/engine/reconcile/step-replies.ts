import { without } from "../../core/apply-message.ts";
import type { Call } from "../../protocol/content.ts";
import type { CallResult } from "../../protocol/refusals.ts";
import type { Format, Items } from "../../providers/format.ts";
import { hasTextBeforeAnswer } from "../model/structured.ts";

/**
 * The replies of one step's rounds, and the one reply that the host gets for them. The log knows that reply again by
 * its digest, so the host must be given just this.
 */
export class StepReplies {
  readonly #format: Format;
  readonly #isStructured: boolean;
  readonly #written: Items[] = [];
  readonly #engineTools = new Set<string>();
  readonly #refused = new Set<string>();

  /** A host that asked for structured output parses all of its answer's text. */
  constructor(format: Format, isStructured = false) {
    this.#format = format;
    this.#isStructured = isStructured;
  }

  /** `serves` names the engine's tools in that round. */
  add(reply: Items, serves: (name: string) => boolean): void {
    this.#written.push(reply);
    for (const { name } of this.#format.read(reply).calls) if (serves(name)) this.#engineTools.add(name);
  }

  /** Takes the engine's results for the newest reply. One that answers a call of the host's is its guard's refusal. */
  answered(results: readonly CallResult[]): void {
    const { calls } = this.#format.read(this.last);
    const own = calls.filter(({ name }) => this.#engineTools.has(name)).map(({ id }) => id);
    const refused = new Set(
      without(
        results.map(({ callId }) => callId),
        own,
      ),
    );
    for (const { id, name } of calls) if (refused.has(id)) this.#refused.add(`${name} ${id}`);
  }

  /** Whether the engine kept a call for itself. */
  readonly hides = ({ id, name }: Pick<Call, "id" | "name">): boolean =>
    this.#engineTools.has(name) || this.#refused.has(`${name} ${id}`);

  get hidesAny(): boolean {
    return this.#written.some((reply) => this.#format.read(reply).calls.some(this.hides));
  }

  /** The items of every round so far. */
  get all(): Items {
    return this.#written.flat();
  }

  /** The newest reply, as the provider wrote it. */
  get last(): Items {
    return this.#written.at(-1) ?? [];
  }

  /** Whether the earlier rounds are left out, as their text would spoil a structured answer. */
  get isLastAlone(): boolean {
    return this.#isStructured && hasTextBeforeAnswer(this.#format, this.#written);
  }

  /** What the host has of a step that failed, in any round. */
  partial(): Items {
    return this.hidesAny ? this.#format.join(this.#written.slice(this.isLastAlone ? -1 : 0), this.hides) : this.last;
  }

  /** The prose of every round, with only the host's own calls. Undefined if the host gets `last` as it stands. */
  joined(): Items | undefined {
    return this.hidesAny && !this.isLastAlone ? this.#format.join(this.#written, this.hides) : undefined;
  }
}
