import { stringIn } from "../protocol/json.ts";

/** A framework may have any provider behind it, each with its own words for a good ending, so the bad ones are listed. */
const CUT_OFF = new Set([
  "length",
  "max_tokens",
  "max_output_tokens",
  "model_context_window_exceeded",
  "incomplete",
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
