// The operations of manage/ that chat commands and tools use. They lie below manage/ and cannot import it, so this file
// says what they need, and manage/operations.ts hands it over.
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import type { Answer, Question } from "../domain/question.ts";
import type { Origin } from "../domain/work.ts";
import { OperationError } from "../lib/errors.ts";
import type { Grant } from "../sandbox/grants.ts";
import type { Policy } from "../sandbox/policy.ts";
import type { SkillLibrary } from "../skills/library.ts";
import type { Database } from "../store/database.ts";
import type { Job, JobRun } from "../store/jobs.ts";
import type { TrackedItem } from "../store/versions.ts";

/** By area. Each area is one module of manage/, whose exports must fit the interface that is named here. */
export interface Operations {
  settings: SettingOperations;
  secrets: SecretOperations;
  undo: UndoOperations;
  skills: SkillOperations;
  jobs: JobOperations;
  jobRuns: JobRunOperations;
}

/** Loads an area on first use: `const { listSafeSettings } = await assistant.manage("settings")`. */
export type Manage = <Area extends keyof Operations>(area: Area) => Promise<Operations[Area]>;

/** For an assistant that must change nothing of the owner's, such as the one in a skill test. */
export const manageNothing: Manage = () => Promise.reject(new OperationError("This cannot be done in a test run."));

/** What one turn, one tidying of memory or one install has changed. */
export interface KeptChange {
  at: number;
  origin: string;
  items: {
    item: TrackedItem;
    /** The number of the version from before the change. */
    before: number;
    /** Nothing has changed the item since. */
    isLatest: boolean;
    /** The chat command that restores that version. */
    command: string;
  }[];
}

export interface UndoneItem {
  item: TrackedItem;
  outcome: "restored" | "removed" | "unchanged";
  /** Of the version that was restored, such as "version 3 (1.2.0)". */
  label: string;
  /** Such as "changed SKILL.md, removed scripts/run.py". */
  changes: string;
  diff: string;
  warnings: string[];
  /** The chat command that takes the undoing back. */
  redo: string;
}

/** The two parts of an `Assistant` that operations on versions need. With only these, no workspace is set up. */
export interface ConfigAndDatabase {
  config: Config;
  db: Database;
}

export interface UndoOperations {
  listChanges: (store: ConfigAndDatabase, limit: number) => KeptChange[];
  undoChange: (store: ConfigAndDatabase, change: KeptChange) => UndoneItem[];
  undoItem: (store: ConfigAndDatabase, name: string, version: string | undefined) => Promise<UndoneItem>;
}

/** The owner's direct chat or terminal, for an operation that speaks or asks while it works. */
export interface OwnerChat extends ConfigAndDatabase {
  signal: AbortSignal;
  ask: (question: Question) => Promise<Answer>;
  say: (notice: string) => void;
}

export interface SkillTestRequest {
  name: string;
  runs: number;
  cases?: string[];
  preset?: string;
  against?: string;
  /** Draft cases, in place of running them. */
  generate?: boolean;
  /** Whether task cases may use secrets, MCP tools and unconfined commands. */
  approved?: boolean;
}

/** `force` replaces what is there, and `allowSuspicious` takes what a registry has flagged short of malware. */
type Overrides = { force?: boolean; allowSuspicious?: boolean };

/** Each resolves with its reply. Those that bring in a skill's files show a preview and ask first. */
export interface SkillOperations {
  search: (chat: OwnerChat, words: string) => Promise<string>;
  searchOnline: (chat: OwnerChat, words: string) => Promise<string>;
  install: (
    chat: OwnerChat,
    request: Overrides & { source: string; skills?: string[]; all?: boolean; name?: string },
  ) => Promise<string>;
  installForModel: (chat: OwnerChat, request: { source: string; skill?: string }, policy: Policy) => Promise<string>;
  update: (chat: OwnerChat, request: Overrides & { names: string[] }) => Promise<string>;
  remove: (chat: OwnerChat, names: string[]) => Promise<string>;
  setEnabled: (chat: OwnerChat, names: string[], enabled: boolean) => Promise<string>;
  doctor: (chat: OwnerChat, name: string | undefined, message: string | undefined) => Promise<string>;
  test: (chat: OwnerChat, request: SkillTestRequest) => Promise<string>;
  history: (chat: OwnerChat, name: string, version: string | undefined) => Promise<string>;
  proposals: (chat: OwnerChat, id: string | undefined) => Promise<string>;
  accept: (chat: OwnerChat, id: string) => Promise<string>;
  reject: (chat: OwnerChat, id: string) => Promise<string>;
}

export interface JobOperations {
  getJob: (db: Database, idOrName: string) => Job;
  pauseJob: (db: Database, idOrName: string) => Job;
  resumeJob: (
    config: Config,
    db: Database,
    idOrName: string,
  ) => Promise<{ job: Job; destination: Origin | { refusal: string } }>;
  deleteJob: (db: Database, idOrName: string) => Job;
}

export interface RunOptions {
  /** Shows the user a notice. */
  say(text: string): void;
  /** Whether commands that need approval have it. A gateway asks in the job's chat instead. */
  yes: boolean;
  /** Ends the wait. A run in this process ends with it, and one in the gateway goes on. */
  signal: AbortSignal;
}

export interface JobRunOperations {
  runJob: (config: Config, db: Database, job: Job, options: RunOptions) => Promise<JobRun | undefined>;
}

/** A setting that cannot loosen security, and so may be changed from a chat or a browser. */
export interface SafeSetting {
  key: string;
  about: string;
  /** The value in force. Undefined when the key is not set and has no fixed default. */
  value: unknown;
  /** The values that it can have, where there are only a few. */
  choices?: string[];
}

export interface SafeSettingChange {
  /** With the value that is now in force. */
  setting: SafeSetting;
  /** The value that was in force before. */
  previous: unknown;
  changed: boolean;
  warnings: string[];
}

export interface SettingOperations {
  listSafeSettings: (config: Config) => SafeSetting[];
  getSafeSetting: (config: Config, key: string) => SafeSetting;
  changeSafeSetting: (config: Config, key: string, text: string | undefined) => SafeSettingChange;
}

/** A granted variable, without its value. */
export interface ListedSecret extends Omit<Grant, "value"> {
  /** `suspended`: another skill has taken the name that it was given to. */
  state: "active" | "suspended" | "no skill";
}

export interface NewSecret {
  skill: string;
  name: string;
  value: string;
  /** They are added to the skill's hosts. */
  hosts?: string[];
  raw?: boolean;
}

export interface SavedSecret extends ListedSecret {
  skill: string;
  /** For a key with no hosts yet, those that the skill's text names. */
  suggestedHosts: string[];
}

/** The parts of an `Assistant` that operations on secrets need. */
export interface SecretParts {
  config: Config;
  secrets: Secrets;
  db: Database;
  skills: SkillLibrary;
}

export interface SecretOperations {
  listSecrets: (parts: SecretParts) => Promise<ListedSecret[]>;
  saveSecret: (parts: SecretParts, secret: NewSecret) => Promise<SavedSecret>;
  removeSecret: (parts: SecretParts, skill: string, name: string) => Promise<void>;
  confirmSecrets: (parts: SecretParts, skill: string) => Promise<string>;
}
