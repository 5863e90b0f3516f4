import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { apply } from "../../core/apply.ts";
import { type DecisionContext, eventAt, eventsInReach, type Settings } from "../../core/decision-context.ts";
import { withVersions } from "../../core/dropped.ts";
import { foldsInHindsight } from "../../core/folds/hindsight.ts";
import { eventsOfItem } from "../../core/items.ts";
import { fieldCache, memoised } from "../../core/memoised.ts";
import { BrokenLog, type State, windowOf } from "../../core/state.ts";
import type { Content } from "../../protocol/content.ts";
import type { StoreFailure } from "../../protocol/errors.ts";
import { type Entry, Event, type EventOf, upgraded } from "../../protocol/events.ts";
import type { Format } from "../../providers/format.ts";
import { formatNamed } from "../../providers/formats.ts";
import { withoutInlineReasoning } from "../../providers/stream/reply.ts";
import type { Log, Store } from "../../store/store.ts";

/** The committed part of a log that a transaction continues. `loaded` is a cache, which the transaction adds to. */
export interface Base {
  readonly store: Store;
  readonly log: Log;
  readonly state: State;
  readonly loaded: Map<number, Event>;
}

const isEvent = Schema.is(Event);

const times = fieldCache<Event, number>();

/** A stored event in today's form. Throws if damage has left it JSON of another shape. */
export function soundEvent({ seq, at, event: stored }: Entry): Event {
  const event = upgraded(stored);
  if (!isEvent(event)) throw new BrokenLog(`event ${seq} is malformed`);
  times.set(event, at);
  return event;
}

const contents = fieldCache<Event, Content>();
const bareContents = fieldCache<Content, Content>();

const withoutReasoning = (content: Content): Content =>
  content.role === "assistant" ? { ...content, reasoning: "", text: withoutInlineReasoning(content.text) } : content;

/** A failure that the engine knows of counts even in a format that cannot show it. */
function readMessage(format: Format, { raw, failed, outcome }: EventOf<"message">): Content {
  const content = format.read(raw);
  if (!failed && !outcome?.code) return content;
  return { ...content, results: content.results.map((result) => ({ ...result, failed: true })) };
}

/** What the newest version of a message says. */
export function contentAt(ctx: DecisionContext, format: Format, seq: number): Content {
  const event = eventAt(ctx, seq, "message");
  const content = memoised(contents, event, () => readMessage(format, event));
  return ctx.state.isResent ? memoised(bareContents, content, () => withoutReasoning(content)) : content;
}

/** Events that will commit together. Its `state` and its reads show the log as if they had. */
export class Transaction implements DecisionContext {
  readonly base: Base;
  readonly settings: Settings;
  readonly now: number;
  readonly format: Format;
  readonly entries: Entry[] = [];
  state: State;

  constructor(base: Base, settings: Settings, now: number) {
    this.now = now;
    this.base = base;
    this.settings = settings;
    this.format = formatNamed(base.log.format);
    this.state = base.state;
  }

  emit(...events: readonly Event[]): void {
    for (const event of events) {
      this.state = apply(this.state, event);
      this.entries.push({ seq: this.state.seq, at: this.now, event });
      times.set(event, this.now);
    }
  }

  /** The event, if it is new or loaded. */
  find(seq: number): Event | undefined {
    const { state, loaded } = this.base;
    return seq > state.seq ? this.entries[seq - state.seq - 1]?.event : loaded.get(seq);
  }

  event(seq: number): Event {
    const event = this.find(seq);
    if (!event) throw new BrokenLog(`event ${seq} is missing`);
    return event;
  }

  timeOf(seq: number): number {
    return times.get(this.event(seq)) ?? this.now;
  }

  content(seq: number): Content {
    return contentAt(this, this.format, seq);
  }

  /** Reads events from the store, so that `event` and `content` can give them. Missing ones are skipped. */
  load(seqs: readonly number[]): Effect.Effect<void, StoreFailure> {
    const { store, log, state, loaded } = this.base;
    const missing = withVersions(this.state, seqs).filter((seq) => seq <= state.seq && !loaded.has(seq));
    if (missing.length === 0) return Effect.void;
    return Effect.map(store.pick(log, missing), (entries) => {
      for (const entry of entries) loaded.set(entry.seq, soundEvent(entry));
    });
  }

  /** Loads all that a decision about the window may read. */
  reach(window: string = this.state.active): Effect.Effect<void, StoreFailure> {
    return this.load(eventsInReach(this.state, windowOf(this.state, window)));
  }

  /** Loads the recently hidden rounds, which the policy reads when it writes a stub. */
  lookBack(window: string = this.state.active): Effect.Effect<void, StoreFailure> {
    const folds = foldsInHindsight(this.settings, windowOf(this.state, window));
    const rounds = () => folds.flatMap((id) => eventAt(this, id, "folded").items);
    return Effect.flatMap(this.load(folds), () => this.load(rounds().flatMap(eventsOfItem)));
  }

  /** The newest committed event with this `key`. */
  newestWith(key: string): Effect.Effect<Entry | undefined, StoreFailure> {
    const { store, log } = this.base;
    return Effect.map(
      store.marks(log, [key]),
      ([found]) => found && { ...found.entry, event: soundEvent(found.entry) },
    );
  }

  /** Every event of these types, the new ones too. */
  entriesOf(...types: Event["type"][]): Effect.Effect<Entry[], StoreFailure> {
    const { store, log, state } = this.base;
    return Effect.map(store.read(log, { types, through: state.seq }), (entries) => [
      ...entries,
      ...this.entries.filter(({ event }) => types.includes(event.type)),
    ]);
  }
}
