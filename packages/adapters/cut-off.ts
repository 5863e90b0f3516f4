import type { Usage } from "../protocol/content.ts";
import { stringIn } from "../protocol/json.ts";

/** A framework may have any provider behind it, each with its own words for a good ending, so the bad ones are listed. */
const CUT_OFF = new Set([
  "length",
  "max_tokens",
  "max_output_tokens",
  "model_context_window_exceeded",
  "incomplete",
  "in_progress",
  "content_filter",
  "content-filter",
  "refusal",
  "schema_enforcement_failed",
  "server_timeout",
  "interrupted",
  "error",
]);

/** Whether a reply that ended for this reason was stopped, as by the output limit or a filter. */
export const isCutOff = (reason: unknown): boolean => CUT_OFF.has(stringIn(reason).toLowerCase());

const NO_REASON = new Set(["", "other", "unknown"]);
/** A stream that is cut may have reported its first token or few. */
const FIRST_TOKENS = 8;

/**
 * Whether a reply seems to come from a stream that was closed early, which some frameworks take for a whole one. It has
 * neither a reason for ending nor a count of its output.
 */
export const hasNoEnding = (reasons: readonly unknown[], usage: Usage | undefined): boolean =>
  reasons.every((reason) => NO_REASON.has(stringIn(reason))) && (usage?.output ?? 0) <= FIRST_TOKENS;
