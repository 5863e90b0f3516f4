import type { EventOf } from "../protocol/events.ts";
import { offsetsIn } from "./pressure.ts";
import type { Window } from "./state.ts";
import { sum, sumTokens } from "./tokens.ts";

/** No tokenizer differs from ours by more. */
const LARGEST_SCALE = 2.5;
/** A template's fixed tokens would pass for a large ratio in a short request, so this much of the budget counts as agreed on. */
const AGREED_SHARE = 1 / 32;
/** A smaller difference from what we expected is noise, or a tokenizer's. */
const LEAST_SURPRISE = { tokens: 1000, share: 0.1 };

/** Offsets that a later count has no room for came from a wrong figure, and shrink to fit it. */
function within(offsets: Window["offsets"], room: number): Window["offsets"] {
  const total = sumTokens(offsets);
  return total <= room
    ? offsets
    : offsets.map(({ id, tokens }) => ({ id, tokens: Math.floor((tokens * room) / total) }));
}

/**
 * The offsets that each take over half of the limit. One may come from a wrong figure, such as a sum over a hosted tool's
 * passes, and only the count of another request can correct it.
 */
export const doubtfulTokens = (window: Window, contextLimit: number): number =>
  sum([window.setupOffset, ...offsetsIn(window).map(({ tokens }) => tokens)].filter((size) => size > contextLimit / 2));

/**
 * Learns from the provider's count of a request. A tokenizer's difference grows with the text, and is kept as a scale.
 * What text cannot explain, such as the pages of a PDF, is kept as an offset: with the media that has just come, so that
 * it leaves the view with it, or else with the setup.
 */
export function calibration(window: Window, { basis, usage }: EventOf<"message">): Partial<Window> {
  if (!basis || !usage || basis.estimate === 0) return {};
  const { seq, estimate, budget = 0 } = basis;
  // A count below ours is not believed: some servers truncate silently and report what was left.
  const reported = Math.max(usage.input, estimate);
  const measured = { seq, estimate, reported };
  const { scale, lastMedia = 0, measured: previous } = window;
  const offsets = within(offsetsIn(window), reported - estimate);
  const onMedia = sumTokens(offsets);
  const surprise = reported - (estimate * scale + onMedia + window.setupOffset);
  const isSurprise = surprise > Math.max(LEAST_SURPRISE.tokens, estimate * LEAST_SURPRISE.share);
  if (isSurprise && lastMedia > (previous?.seq ?? 0) && lastMedia <= seq) {
    return { measured, offsets: [...offsets, { id: lastMedia, tokens: Math.round(surprise) }] };
  }

  const growth = Math.max(0, estimate - (previous?.estimate ?? 0));
  const isUnexplained = isSurprise && surprise > growth * (LARGEST_SCALE - scale);
  const setupOffset = Math.max(
    0,
    Math.min(window.setupOffset + (isUnexplained ? surprise : 0), reported - onMedia - estimate),
  );
  const agreed = budget * AGREED_SHARE;
  const ratio = (reported - onMedia - setupOffset + agreed) / (estimate + agreed);
  return {
    measured,
    offsets,
    setupOffset: Math.round(setupOffset),
    scale: Math.max(1, Math.min(LARGEST_SCALE, ratio)),
  };
}
