import type { Fact, Item } from "../../protocol/items.ts";
import { type DecisionContext, eventAt } from "../decision-context.ts";
import { isDropped, isReplacedSince } from "../dropped.ts";
import { eventsOfItem, isNarrative } from "../items.ts";
import type { Part, RoundPart } from "../policy.ts";
import { countTokens, sum } from "../tokens.ts";
import { foldsInHindsight } from "./hindsight.ts";
import type { Job } from "./job.ts";
import { hiddenIn, type Segment } from "./layout.ts";
import { carriedParts, partOf } from "./parts.ts";
import { lastMessageIn } from "./stubs.ts";

/** A stub's tags and title, roughly. */
const FRAME_TOKENS = 40;
const ID_TOKENS = 4;
const DIGEST_TRIES = 3;
/** A piece has at least one fact, which is about as large as its frame. */
const MOST_FOR_FRAMES = 1 / 2;
/** A digest that is over its room by no more than this is not worth making again. */
const TOLERANCE = 1.04;

/** The last message whose place a run takes. A narrative may tell of later ones, which have places of their own. */
export function endOf(ctx: DecisionContext, { items, through = 0 }: Segment & { kind: "hidden" }): number {
  const placed = items.filter((item) => !isNarrative(item));
  return Math.max(through, lastMessageIn(ctx, placed));
}

/** Whether the host has left alone what an item showed when a fold took it. */
const isAsFolded = ({ state }: DecisionContext, item: Item, fold: number): boolean =>
  !isDropped(state, item.id) && !eventsOfItem(item).some((id) => isReplacedSince(state, id, fold));

/** The newest of the rounds that were hidden before, in order. */
export const earlierRounds = ({ pending: { ctx }, window }: Job): RoundPart[] =>
  foldsInHindsight(ctx.settings, window)
    .flatMap((fold) => eventAt(ctx, fold, "folded").items.filter((item) => isAsFolded(ctx, item, fold)))
    .map((item) => partOf(ctx, item))
    .filter((part) => part.kind === "round")
    .sort((a, b) => a.id - b.id);

/** The policy's facts for each hidden segment. */
export function digest(job: Job, segments: readonly Segment[], hidden: readonly Part[], tokens: number) {
  const { window, hide } = job;
  const { ctx } = job.pending;
  const { policy, texts } = ctx.settings;
  const runs = hiddenIn(segments);
  const leaving = new Set(runs.flatMap(({ items }) => items));
  const kept = window.items.filter((item) => !leaving.has(item) && !hide.has(item.id)).map((item) => partOf(ctx, item));
  const earlier = earlierRounds(job);
  const quoted = new Set(
    segments.flatMap((segment) => (segment.kind === "quoted" ? segment.quotes.map(({ id }) => id) : [])),
  );
  const isQuoted = ({ id, kind }: Fact): boolean => quoted.has(id) && (kind === "conclusion" || kind === "remark");

  const ends = runs.map((run) => endOf(ctx, run));
  const facts = new Map(runs.map((run): [Segment, Fact[]] => [run, []]));
  for (const fact of tokens > 0 && runs.length > 0 ? policy.digest({ hidden, kept, earlier, tokens, texts }) : []) {
    const run = runs.at(ends.findIndex((end) => fact.id <= end));
    if (run && !isQuoted(fact)) facts.get(run)?.push(fact);
  }
  return facts;
}

/** A digest that fits `room` with the frame of each further piece. How many it takes is known only once it is made. */
export function digestInPieces(job: Job, segments: readonly Segment[], hidden: readonly Part[], room: number) {
  let tokens = room - Math.min(room * MOST_FOR_FRAMES, (hiddenIn(segments).length - 1) * FRAME_TOKENS);
  for (let tries = 1; ; tries++) {
    const facts = digest(job, segments, hidden, tokens);
    const pieces = [...facts.values()].filter(({ length }) => length > 0);
    const frames = (pieces.length - 1) * FRAME_TOKENS;
    if (pieces.length <= 1 || tokens + frames <= room || tries === DIGEST_TRIES) return facts;
    const text = Math.min(tokens, sum(pieces.flat().map((fact) => countTokens(fact.text) + ID_TOKENS)));
    const size = text + frames;
    if (size <= room * TOLERANCE) return facts;
    tokens = (text * room) / size;
  }
}

export const partsIn = (ctx: DecisionContext, segments: readonly Segment[]): Part[] =>
  hiddenIn(segments).flatMap(({ items }) => items.flatMap((item) => [...carriedParts(ctx, item), partOf(ctx, item)]));
