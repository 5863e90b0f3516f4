/** All that can be fitted in the default policy. `bench/fit.ts` does that. Sizes are in tokens, and ages in steps. */
export const DEFAULT_PARAMETERS = {
  /** A run is expected to go on for this share of the steps that it has taken, and for at most `longestHorizon`. */
  horizon: 0.4,
  longestHorizon: 24,
  /** The first steps of a run say nothing of its length. */
  warmUp: 7,
  /** Spent text is carried until that has cost this many times a rewrite's price; less at the end of a turn. */
  patience: 1.4,
  patienceAtTurnEnd: 0.5,
  /** The least that a rewrite below the budget must free, and the first of them. */
  leastFreed: 4000,
  leastFreedFirst: 8000,
  /** The expected gain must be at least this share of the price. */
  margin: 0.3,
  /** At the budget, what freeing a token is worth beside the reads that it saves, as a share of the price of a write. */
  roomWorth: 0.6,

  /** How likely the text of a file is to be read again once hidden, when it is new. `needHalfLife` halves that. */
  fileNeed: 0.4,
  needHalfLife: 20,
  /** The same for any other result. */
  resultNeed: 0.05,
  /** And for what a checkpoint drops from the stubs. */
  stubNeed: 1.5,
  /** How much of a need remains once the turn has ended. */
  needAfterTurn: 0.5,
  /** The share of the newest reasoning that is done again after a rewrite in the middle of a turn. */
  reasoningRedone: 0.2,

  /** A file is in use for this long after a call or the user last named it; less if a turn has ended since. */
  fileLife: 4,
  fileLifeAfterTurn: 0.9,
  /** What was read since the last change to a file is all wanted for the next one, up to this age. */
  longestReading: 7,
  /** The most for files in use, beyond those. */
  fileTokens: 12_000,
  /** What was fetched again is in use for this many times as long. */
  repeatLife: 3,
  /** Of a file in use, a text that is older than this goes all the same. */
  oldestText: 24,
  /** The newest rounds stay, as far as they fit in this. */
  tail: 1000,
  /** The most for the rounds that the default `keep` rules hold. */
  standingTokens: 12_000,

  /** The size of a checkpoint's digest, and the share of that which excerpts may take. */
  checkpointTokens: 12_000,
  checkpointExcerpts: 0.5,
  /** The most that a fold's excerpts take of what it hides. */
  excerptShare: 0.15,
  /** What makes a line worth its place: the names in it, and the line itself, if the agent wrote it or read it. */
  nameWeight: 260,
  ownLineWeight: 550,
  readLineWeight: 28,
  /** What is left of that for a line from the middle of a file, which defines nothing and has no name that a call used. */
  strayLine: 0.25,
  /** Exponents: worth rises with the calls that used a thing, and falls with its age and the size of its source. */
  nameUses: 0.6,
  nameAge: 0.6,
  nameCompany: 0.7,
  lineUses: 0.5,
  lineAge: 1,
  lineCompany: 0.38,
  /** An exponent too: worth rises with how often this agent has reached far back for such things. */
  reach: 0.7,
  /** The least merit for which a checkpoint keeps an entry of the record, however much room it has. */
  leastMerit: 0.15,

  /** What a narrative is expected to take, and the least that a fold must hide to get one. */
  narrativeTokens: 600,
  leastNarrated: 10_000,
};

export type PolicyParameters = Readonly<typeof DEFAULT_PARAMETERS>;
