import type { Json } from "../protocol/json.ts";

/** FNV-1a, and 0 for no text. If two texts share a fingerprint, a line is at worst left out or ranked wrongly. */
export function fingerprint(text: string, from = 0, to = text.length): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = from; at < to; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return from < to ? hash : 0;
}

/** The fingerprint of a value's JSON. */
export const printOf = (value: Json): number => fingerprint(JSON.stringify(value));

/**
 * Numbers fingerprints from 1, in the order in which they are first added. A rewrite looks up about 100,000, which
 * takes several times as long in a `Map`.
 */
export class Numbering {
  /** A hash table. Each slot is a fingerprint and its number, or two zeros. */
  #slots = new Int32Array(2 ** 14);
  size = 0;

  /** Its number, or 0 if it has none. */
  find(print: number): number {
    return this.#slots[this.#slotOf(print) + 1] ?? 0;
  }

  /** Its number, which it is given if it has none. */
  add(print: number): number {
    const slot = this.#slotOf(print);
    const known = this.#slots[slot + 1];
    if (known) return known;
    this.#put(slot, print, ++this.size);
    if (this.size * 4 > this.#slots.length) this.#grow();
    return this.size;
  }

  #slotOf(print: number): number {
    const slots = this.#slots;
    const mask = slots.length - 2;
    let slot = (print ^ (print >>> 15)) & mask;
    while (slots[slot] !== print && slots[slot + 1] !== 0) slot = (slot + 2) & mask;
    return slot;
  }

  #put(slot: number, print: number, number: number): void {
    this.#slots[slot] = print;
    this.#slots[slot + 1] = number;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(old.length * 4);
    for (let slot = 0; slot < old.length; slot += 2) {
      const print = old[slot] ?? 0;
      const number = old[slot + 1];
      if (number) this.#put(this.#slotOf(print), print, number);
    }
  }
}
