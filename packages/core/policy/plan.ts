import type { Event, EventOf, Narrative, RewriteReason } from "../../protocol/events.ts";
import { messageId } from "../../protocol/ids.ts";
import type { Item } from "../../protocol/items.ts";
import { foldsIn, isHistory, isRound, isStub } from "../items.ts";
import { freshHeader } from "../notes.ts";
import { engineTextTokens, itemTokens, tokensOf } from "../pressure.ts";
import { quotesItems, wordsIn } from "../quotes.ts";
import { rewrite } from "../rewrite.ts";
import { advance, eventAt, type Scene, serves } from "../scene.ts";
import { type PreviewRule, usualPreview } from "../shape.ts";
import { liveRequest, readyNarrative, type Window, windowOf } from "../state.ts";
import { foldEvent, messagesIn, stubText } from "../stubs.ts";
import { countTokens } from "../tokens.ts";
import { digest } from "./digest.ts";

/** One way to shrink a view. Sizes are in our own tokens. */
export interface Plan {
  readonly reason: RewriteReason;
  /** The most recent history that stays raw. The newest round stays whatever its size. */
  readonly tail: number;
  /** The most that a new fold's stub may take. */
  readonly stub: number;
  /** The most that a digest may take of the raw history that it replaces. */
  readonly share: number;
  /** If present, stubs and hidden rounds merge into a checkpoint of at most this size. */
  readonly checkpoint?: number;
  /** The checkpoint may cover more than a waiting narrative does, and is then labelled as the engine's. */
  readonly pastNarrative?: boolean;
  readonly preview?: PreviewRule;
  readonly hideNewest?: boolean;
}

/** Room for a summary or two, however little is hidden. */
const SMALLEST_DIGEST = 60;
/** The most that a checkpoint may take of the stubs that it merges. */
const STUBS_KEPT = 0.8;

/** Where what the model has not seen begins: at the newest round, or else after the last stub. */
export function newestRoundAt({ items }: Window): number {
  const at = items.findLastIndex(isHistory);
  if (at < 0) return items[0]?.kind === "header" ? 1 : 0;
  return items[at]?.kind === "round" ? at : at + 1;
}

function tailStart(window: Window, plan: Plan): number {
  const { items } = window;
  if (plan.hideNewest) return items.findLastIndex((item) => item.kind !== "context" && item.kind !== "record") + 1;
  let start = newestRoundAt(window);
  let room = plan.tail - tokensOf(items.slice(start));
  for (const [at, item] of [...items.slice(0, start).entries()].reverse()) {
    room -= itemTokens(item);
    if (room < 0 || isStub(item) || item.kind === "header") break;
    if (isRound(item) || item.kind === "said") start = at;
  }
  return start;
}

/** Events in the making, each of which sees those before it. */
class Steps {
  readonly events: Event[] = [];
  scene: Scene;

  constructor(scene: Scene) {
    this.scene = scene;
  }

  /** Adds the event, and gives the fields that an item needs to name it. */
  add(event: Event & { readonly tokens: number }): { id: number; tokens: number } {
    this.events.push(event);
    this.scene = advance(this.scene, [event]);
    return { id: this.scene.state.seq, tokens: event.tokens };
  }
}

/** The events that turn a view into: header, opening request, checkpoint, stubs, the user's other words, the tail. */
export function carryOut(scene: Scene, window: Window, plan: Plan): Event[] {
  const start = tailStart(window, plan);
  const past = window.items.slice(0, start);
  const steps = new Steps(scene);

  const [header] = freshHeader(scene, window);
  const lead: Item[] = header
    ? [{ kind: "header", attached: false, ...steps.add(header) }]
    : past.filter((item) => item.kind === "header");

  const history = past.filter(isHistory);
  const writesCheckpoint = plan.checkpoint !== undefined;
  const narrative = plan.pastNarrative ? undefined : readyNarrative(window);
  const covered = writesCheckpoint ? coverable(scene, narrative, history) : [];
  const rest = history.slice(covered.length);
  // A new state record follows every rewrite. In a window with no rounds, old records are all there is to drop.
  const tail = window.items
    .slice(start)
    .filter((item) => item.kind !== "record")
    .filter((item, at, items) => !isSuperseded(item, items[at + 1]));
  const stubs = [
    ...(writesCheckpoint ? checkpoint(steps, window, covered, [...rest, ...tail], plan) : []),
    ...foldRounds(steps, window, rest, tail, plan),
  ];

  const { quotes, collapsed } = wordsIn(scene, window, past);
  const isOpening = ({ id }: { id: number }): boolean => id === scene.state.opening;
  // While the opening request is still the live one it needs no label, and left alone it stays cached.
  const isLive = liveRequest(scene.state, window)?.id === scene.state.opening && scene.state.answeredThrough === 0;
  const inPlace = isLive ? past.find((item) => item.kind === "said" && isOpening(item)) : undefined;
  const items = [
    ...lead,
    ...(inPlace ? [inPlace] : quotesItems(scene, { quotes: quotes.filter(isOpening) })),
    ...stubs,
    ...quotesItems(scene, { quotes: quotes.filter((quote) => !isOpening(quote)), collapsed }),
    ...(writesCheckpoint ? tail.map((item) => withoutCovered(steps.scene, item)) : tail),
  ];
  const preview = plan.preview ?? usualPreview(scene, window);
  return [...steps.events, rewrite(steps.scene, window, plan.reason, items, preview)];
}

/** The text for a step that got no reply. */
const isSuperseded = (item: Item, next: Item | undefined): boolean =>
  item.kind === "context" && next?.kind === "context";

/** A fold that a kept round carries is under the checkpoint too, if all before that round is. */
function withoutCovered(scene: Scene, item: Item): Item {
  if (item.kind !== "round" || !item.folds) return item;
  const isLive = (id: number): boolean => {
    const { window, messages } = eventAt(scene, id, "folded");
    const { checkpoint } = windowOf(scene.state, window);
    return (messages.at(-1) ?? 0) > (checkpoint?.coveredThrough ?? 0);
  };
  return { ...item, folds: item.folds.filter(isLive) };
}

/** The history that a checkpoint may cover: with a narrative waiting, only what its writer read. */
function coverable(scene: Scene, narrative: Narrative | undefined, history: readonly Item[]): readonly Item[] {
  if (!narrative) return history;
  const unread = history.findIndex((item) => (messagesIn(scene, [item]).at(-1) ?? 0) > narrative.through);
  return unread < 0 ? history : history.slice(0, unread);
}

/** Keeps the leading stubs as they are, for the cache's sake, and folds all from the first round on. */
function foldRounds(
  steps: Steps,
  window: Window,
  history: readonly Item[],
  kept: readonly Item[],
  { stub, share }: Pick<Plan, "stub" | "share">,
): Item[] {
  const first = history.findIndex(isRound);
  if (first < 0) return [...history];
  const [stubs, hidden] = [history.slice(0, first), history.slice(first)];
  const tokens = Math.min(stub, Math.max(SMALLEST_DIGEST, tokensOf(hidden) * share));
  const facts = digest(steps.scene, { window, hidden, kept: [...stubs, ...kept], tokens });
  return [...stubs, { kind: "fold", ...steps.add(foldEvent(steps.scene, window, hidden, "engine", facts)) }];
}

function checkpoint(
  steps: Steps,
  window: Window,
  covered: readonly Item[],
  kept: readonly Item[],
  { checkpoint: most = 0, share }: Plan,
): Item[] {
  const { texts } = steps.scene.settings;
  // Every hidden round belongs to a fold, so that it lists and reads like any other.
  foldRounds(steps, window, covered, [], { stub: 0, share });
  const { scene } = steps;
  const previous = window.checkpoint && eventAt(scene, window.checkpoint.id, "checkpointed");
  const next = kept.find(isHistory);
  const carried = next?.kind === "round" ? foldsIn(next).flatMap((id) => eventAt(scene, id, "folded").messages) : [];
  const read = carried.filter((id) => id <= (readyNarrative(window)?.through ?? id));
  const coveredThrough = Math.max(
    previous?.coveredThrough ?? 0,
    messagesIn(scene, covered).at(-1) ?? 0,
    read.at(-1) ?? 0,
  );
  if (coveredThrough === 0) return [];

  const narrative = most > 0 ? (readyNarrative(window) ?? previous?.narrative) : undefined;
  const sourceTokens = tokensOf(covered);
  const raw = tokensOf(covered.filter(isRound));
  const room = Math.min(most, Math.max(SMALLEST_DIGEST, raw * share + (sourceTokens - raw) * STUBS_KEPT));
  const facts = digest(scene, { window, hidden: covered, kept, tokens: room - countTokens(narrative?.text ?? "") });
  const narrated = narrative !== undefined && narrative.through >= coveredThrough;
  const title = texts.checkpoint(messageId(coveredThrough), narrated, serves(scene, "fold_read"));
  const tokens = engineTextTokens(stubText(texts, "checkpoint", { title, facts, narrative }));
  const event: EventOf<"checkpointed"> = {
    type: "checkpointed",
    window: window.id,
    title,
    facts,
    tokens,
    sourceTokens,
    coveredThrough,
    narrative,
  };
  return [{ kind: "checkpoint", ...steps.add(event) }];
}
