import type { Event, EventOf, Narrative, RewriteReason } from "../../protocol/events.ts";
import { messageId } from "../../protocol/ids.ts";
import type { Fact, Item, Span } from "../../protocol/items.ts";
import { foldsIn, isHistory, isNarrative, isRound, isStub } from "../items.ts";
import { freshHeader } from "../notes.ts";
import type { Part, Plan } from "../policy.ts";
import { tokensOf } from "../pressure.ts";
import { rewrite } from "../rewrite.ts";
import { advance, eventAt, type Scene, serves } from "../scene.ts";
import { type PreviewRule, usualPreview } from "../shape.ts";
import { readyNarrative, type Window, windowOf } from "../state.ts";
import { foldEvent, lastMessageIn, sized, stubOf } from "../stubs.ts";
import { countTokens, sum } from "../tokens.ts";
import { foldsInHindsight } from "./hindsight.ts";
import { itemsOf, type Segment, segmentsOf } from "./layout.ts";
import { carriedParts, partOf } from "./parts.ts";

/** A policy's plan, or one of the engine's own for when that is not enough. */
export interface RewritePlan extends Plan {
  readonly reason: RewriteReason;
  /** A checkpoint may cover more than a waiting narrative does, and leaves it out if it has no room. */
  readonly isTight?: boolean;
  /** Scales the room for the user's earlier messages. */
  readonly userShare?: number;
  readonly preview?: PreviewRule;
}

/** A stub's tags and title, roughly. */
const FRAME_TOKENS = 40;
const ID_TOKENS = 4;
const DIGEST_TRIES = 3;

/** Where what the model has not seen begins: at the newest round, or else after the last stub. */
export function newestRoundAt({ items }: Window): number {
  const at = items.findLastIndex(isHistory);
  if (at < 0) return items[0]?.kind === "header" ? 1 : 0;
  return items[at]?.kind === "round" ? at : at + 1;
}

/** Events in the making, each of which sees those before it. */
class Pending {
  readonly events: Event[] = [];
  scene: Scene;

  constructor(scene: Scene) {
    this.scene = scene;
  }

  /** Adds the event, and gives its id. */
  add(event: Event): number {
    this.events.push(event);
    this.scene = advance(this.scene, [event]);
    return this.scene.state.seq;
  }
}

/** What the stubs of one rewrite are made from. */
interface Job {
  readonly pending: Pending;
  readonly window: Window;
  readonly hide: ReadonlySet<number>;
  readonly digestTokens: number;
  readonly narrative: Narrative | undefined;
  readonly userShare: number | undefined;
}

/** The events that carry out a plan. Nothing moves: each stub takes the place of what it hides. */
export function applyPlan(scene: Scene, window: Window, plan: RewritePlan): Event[] {
  const pending = new Pending(scene);
  const hide = new Set(plan.hide);
  const clip = new Set(plan.clip);
  const isClipped = (item: Item): boolean =>
    isRound(item) && scene.content(item.id).calls.some(({ id }) => clip.has(id));
  const firstChange = window.items.findIndex((item) => hide.has(item.id) || isClipped(item));
  const start = plan.checkpoint ? 0 : Math.max(0, firstChange);
  const rest = withoutSpentNotes(window, start, plan.checkpoint === true);

  const narrative = narrativeFor(window, plan);
  const job = { pending, window, hide, narrative, digestTokens: plan.digestTokens, userShare: plan.userShare };
  const changed = plan.checkpoint ? checkpointed(job, rest, plan.isTight === true) : folded(job, rest);
  const items = [...window.items.slice(0, start), ...withNarrativeInPlace(pending.scene, changed, scene.state.seq)];
  const preview = { ...(plan.preview ?? usualPreview(scene, window)), clip };
  return [...pending.events, rewrite(pending.scene, window, plan.reason, items, { preview, from: start })];
}

/** The waiting narrative, if the plan has room for it. One of the whole past is otherwise left for a checkpoint. */
function narrativeFor(window: Window, plan: RewritePlan): Narrative | undefined {
  const ready = readyNarrative(window);
  if (plan.isTight) return countTokens(ready?.text ?? "") > plan.digestTokens ? undefined : ready;
  return plan.checkpoint || plan.narrate || ready?.from !== undefined ? ready : undefined;
}

/** Moves a narrative that is newer than `since` to after the last kept round that it tells of, short of the newest. */
function withNarrativeInPlace(scene: Scene, items: readonly Item[], since: number): readonly Item[] {
  const at = items.findLastIndex((item) => item.id > since && isStub(item) && stubOf(scene, item).narrative);
  const stub = items[at];
  if (stub?.kind !== "fold" && stub?.kind !== "checkpoint") return items;
  const through = stubOf(scene, stub).narrative?.through ?? 0;
  const last = items
    .slice(0, Math.max(0, items.findLastIndex(isRound)))
    .findLastIndex((item) => isRound(item) && item.id <= through);
  if (last <= at) return items;
  const narrative = sized(scene, { kind: stub.kind, id: stub.id, tokens: 0, shows: "narrative" });
  return items.with(at, sized(scene, { ...stub, shows: "record" })).toSpliced(last + 1, 0, narrative);
}

/** A new state record follows every rewrite, and the text for a step is spent once a reply or another follows it. */
function withoutSpentNotes(window: Window, start: number, dropsLate: boolean): Item[] {
  const unseenAt = newestRoundAt(window);
  const isSpent = ({ kind }: Item, at: number): boolean =>
    kind === "record" || (at < unseenAt && (kind === "context" || (kind === "late" && dropsLate)));
  return window.items
    .filter((item, at) => at >= start && !isSpent(item, at))
    .filter((item, at, items) => item.kind !== "context" || items[at + 1]?.kind !== "context");
}

const hiddenIn = (segments: readonly Segment[]) => segments.filter((segment) => segment.kind === "hidden");

/** The last message whose place these items take. A narrative may tell of later ones, which have places of their own. */
const endOf = (scene: Scene, items: readonly Item[]): number =>
  lastMessageIn(
    scene,
    items.filter((item) => !isNarrative(item)),
  );

/** The policy's facts for each hidden segment. */
function digest(
  { pending: { scene }, window, hide }: Job,
  segments: readonly Segment[],
  hidden: readonly Part[],
  tokens: number,
) {
  const { policy, texts } = scene.settings;
  const runs = hiddenIn(segments);
  const leaving = new Set(runs.flatMap(({ items }) => items));
  const kept = window.items
    .filter((item) => !leaving.has(item) && !hide.has(item.id))
    .map((item) => partOf(scene, item));
  const earlier = foldsInHindsight(scene.settings, window)
    .flatMap((id) => eventAt(scene, id, "folded").items.map((item) => partOf(scene, item)))
    .filter((part) => part.kind === "round")
    .sort((a, b) => a.id - b.id);
  const quoted = new Set(
    segments.flatMap((segment) => (segment.kind === "quoted" ? segment.quotes.map(({ id }) => id) : [])),
  );
  const isQuoted = ({ id, kind }: Fact): boolean => quoted.has(id) && (kind === "conclusion" || kind === "remark");

  const ends = runs.map(({ items }) => endOf(scene, items));
  const facts = new Map(runs.map((run): [Segment, Fact[]] => [run, []]));
  for (const fact of tokens > 0 && runs.length > 0 ? policy.digest({ hidden, kept, earlier, tokens, texts }) : []) {
    const run = runs.at(ends.findIndex((end) => fact.id <= end));
    if (run && !isQuoted(fact)) facts.get(run)?.push(fact);
  }
  return facts;
}

/** A digest that fits `room` with the frame of each further piece. How many it takes is known only once it is made. */
function digestInPieces(job: Job, segments: readonly Segment[], hidden: readonly Part[], room: number) {
  let tokens = room - Math.min(room / 3, (hiddenIn(segments).length - 1) * FRAME_TOKENS);
  for (let tries = 1; ; tries++) {
    const facts = digest(job, segments, hidden, tokens);
    const pieces = [...facts.values()].filter(({ length }) => length > 0);
    const text = Math.min(tokens, sum(pieces.flat().map((fact) => countTokens(fact.text) + ID_TOKENS)));
    const size = text + (pieces.length - 1) * FRAME_TOKENS;
    if (pieces.length <= 1 || size <= room || tries === DIGEST_TRIES) return facts;
    tokens = (text * room) / size;
  }
}

const partsIn = (scene: Scene, segments: readonly Segment[]): Part[] =>
  hiddenIn(segments).flatMap(({ items }) =>
    items.flatMap((item) => [...carriedParts(scene, item), partOf(scene, item)]),
  );

/** One fold for each hidden stretch. The last has the narrative. */
function folded(job: Job, items: readonly Item[]): Item[] {
  const { pending, window, narrative } = job;
  const segments = segmentsOf(pending.scene, window, items, job.hide, false);
  const facts = digest(job, segments, partsIn(pending.scene, segments), job.digestTokens);
  const last = hiddenIn(segments).at(-1);
  const stubs = new Map<Segment, Item>();
  for (const run of hiddenIn(segments)) {
    const stub = { facts: facts.get(run) ?? [], narrative: run === last ? narrative : undefined };
    const event = foldEvent(pending.scene, window, run.items, "engine", stub);
    stubs.set(run, { kind: "fold", id: pending.add(event), tokens: event.tokens });
  }
  return itemsOf(pending.scene, segments, (run) => stubs.get(run));
}

/** A checkpoint for the items that a waiting narrative's writer read, or for all if there is none. Folds follow it. */
function checkpointed(job: Job, items: readonly Item[], isTight: boolean): Item[] {
  const { pending, window, narrative, hide } = job;
  const [header] = freshHeader(pending.scene, window);
  const lead: Item[] = header
    ? [{ kind: "header", attached: false, id: pending.add(header), tokens: header.tokens }]
    : items.filter((item) => item.kind === "header");
  const body = items.filter((item) => item.kind !== "header");

  const isUnread = (item: Item): boolean =>
    isHistory(item) &&
    (isStub(item) || hide.has(item.id)) &&
    lastMessageIn(pending.scene, [item]) > (narrative?.through ?? 0);
  const unreadAt = narrative && !isTight ? body.findIndex(isUnread) : -1;
  const [read, unread] = unreadAt < 0 ? [body, []] : [body.slice(0, unreadAt), body.slice(unreadAt)];
  const share = tokensOf(read) / Math.max(1, tokensOf(body));
  const covered = checkpoint({ ...job, digestTokens: job.digestTokens * share }, read);
  const later = folded({ ...job, narrative: undefined, digestTokens: job.digestTokens * (1 - share) }, unread);
  return [...lead, ...[...covered, ...later].map((item) => withoutCovered(pending.scene, item))];
}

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

/** One checkpoint, shown in as many pieces as there are hidden stretches with something to say. */
function checkpoint(job: Job, items: readonly Item[]): Item[] {
  const { pending, window, narrative } = job;
  const { texts } = pending.scene.settings;
  const segments = segmentsOf(pending.scene, window, items, job.hide, true, job.userShare);
  const runs = hiddenIn(segments);
  const hidden = runs.flatMap((run) => run.items);
  const carried = items.flatMap((item) => (isRound(item) ? foldsIn(item) : []));
  const carriedIds = carried.flatMap((id) => eventAt(pending.scene, id, "folded").messages);
  const read = carriedIds.filter((id) => id <= (narrative?.through ?? id));
  const coveredThrough = Math.max(
    window.checkpoint?.coveredThrough ?? 0,
    lastMessageIn(pending.scene, hidden),
    ...read.slice(-1),
  );
  if (coveredThrough === 0) return itemsOf(pending.scene, segments, () => undefined);

  // A narrative of the whole past replaces the summaries before it.
  const replacesAll = narrative !== undefined && narrative.from === undefined;
  const parts = partsIn(pending.scene, segments).map((part) =>
    part.kind === "stub" && replacesAll
      ? { ...part, facts: part.facts.filter(({ kind }) => kind !== "summary") }
      : part,
  );
  const room = job.digestTokens - countTokens(narrative?.text ?? "");
  const facts = digestInPieces(job, segments, parts, room);

  // Every hidden round belongs to a fold, so that it lists and reads like any other.
  const raw = hidden.filter((item) => !isStub(item));
  if (raw.length > 0) pending.add(foldEvent(pending.scene, window, raw, "engine", { facts: [] }));

  const { scene } = pending;
  const narrated = narrative !== undefined && narrative.through >= coveredThrough;
  const title = texts.checkpoint(messageId(coveredThrough), narrated, serves(scene, "fold_read"));
  const sourceTokens = tokensOf(hidden);
  const event: EventOf<"checkpointed"> = {
    type: "checkpointed",
    window: window.id,
    title,
    facts: [...facts.values()].flat(),
    tokens: 0,
    sourceTokens,
    coveredThrough,
    narrative,
  };
  const id = scene.state.seq + 1;
  const written = advance(scene, [event]);
  const pieceFor = (span: Span): Item => sized(written, { kind: "checkpoint", id, tokens: 0, span });
  const pieces = new Map<Segment, Item>();
  let first = 0;
  for (const run of runs) {
    const isLast = run === runs.at(-1);
    const last = isLast ? coveredThrough : endOf(scene, run.items);
    if (isLast || facts.get(run)?.length) pieces.set(run, pieceFor({ first, last }));
    first = Math.max(first, last + 1);
  }
  // With only a carried fold to cover, there is no hidden stretch for it to stand in.
  const alone = runs.length === 0 ? [pieceFor({ first, last: coveredThrough })] : [];
  pending.add({ ...event, tokens: sum([...pieces.values(), ...alone].map(({ tokens }) => tokens)) });
  const placed = itemsOf(pending.scene, segments, (run) => pieces.get(run));
  const firstRound = placed.findIndex(isRound);
  return placed.toSpliced(firstRound < 0 ? placed.length : firstRound, 0, ...alone);
}
