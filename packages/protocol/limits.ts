/** Fixed limits. Lengths are in UTF-16 units. */
export const LIMITS = {
  messageLength: 64_000_000,
  nesting: 200,
  /** In one reply. */
  calls: 10_000,
  name: 512,
  windows: 10_000,
  windowId: 64,
  goal: 2000,
  handoff: 4000,
  result: 16_000,
  /** The ids in one `fold_read`. */
  readIds: 400,
  memoryKey: 200,
  patchOperations: 200,
  /** The least that a fold must take off the request, in tokens. */
  foldSaving: 200,
} as const;
