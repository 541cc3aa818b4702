// A change to a skill, or a new skill, that the assistant has drafted and tested. It is stored as JSON.

/**
 * `open` waits for the owner. `dropped` was never offered, since it did not do better. `outdated` could not be
 * accepted, since the skill had changed.
 */
export type ProposalState = "open" | "accepted" | "rejected" | "outdated" | "dropped";

/** What happened in the turn: the owner corrected a skill's result, a command failed, or a job was worked out again. */
export type Occasion = "correction" | "workaround" | "repetition";

/** Of the runs of some cases on one version, how many passed. */
export interface Tally {
  passed: number;
  runs: number;
}

export interface Scores {
  current: Tally;
  proposed: Tally;
}

/** Secrets are masked in all of its text. */
export interface Proposal {
  id: number;
  at: number;
  /** Where the turn took place. */
  conversation: string;
  state: ProposalState;
  occasion: Occasion;
  /** Empty when the model saw no reason for a new skill. */
  skill: string;
  /** `copy` changes a built-in skill, by putting a copy into the workspace. */
  kind: "change" | "copy" | "new";
  /** The model's own sentence. */
  why: string;
  /** Of the instructions and scripts, as a unified diff. */
  diff: string;
  /** The case that was made from the turn. Accepting adds it to the skill, with its input files. */
  testCase?: { prompt: string; expects: string[]; files: string[] };
  /** On the new case alone, and on all of the skill's cases with it. */
  scores?: { newCase: Scores; allCases: Scores };
  /** Why it was dropped. */
  verdict?: string;
  /** What drafting and testing it cost. */
  dollars: number;
}
