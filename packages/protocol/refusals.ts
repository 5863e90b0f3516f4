import * as Schema from "effect/Schema";

export const RefusalCode = Schema.Literals([
  "invalid_arguments",
  "window_mismatch",
  "stale_revision",
  "would_overwrite",
  "key_locked",
  "memory_full",
  "patch_failed",
  "unknown_window",
  "too_many_windows",
  "main_cannot_complete",
  "nothing_to_fold",
  "fold_not_worthwhile",
  "fold_not_in_view",
  "nothing_to_compress",
  "unknown_id",
  "interrupted",
]);
export type RefusalCode = typeof RefusalCode.Type;

/** The engine's answer to one call. `text` is what the model reads. */
export const CallResult = Schema.Struct({
  callId: Schema.String,
  ok: Schema.Boolean,
  code: Schema.optionalKey(RefusalCode),
  text: Schema.String,
});
export type CallResult = typeof CallResult.Type;
