import type { Config } from "../config/config.ts";
import type { Database } from "../store/database.ts";

export interface Left {
  what: string;
  why: string;
}

/** The numbers count what is new in this run. */
export interface Report {
  from: string;
  conversations: { id: string; audience: string; messages: number }[];
  jobs: { name: string; conversation: string; late: boolean; paused?: string }[];
  people: { channel: string; id: string; role: string }[];
  /** The Telegram ids whose chats stay closed, because `allowFrom` does not list them. */
  unlisted: string[];
  notes: number;
  /** Messages, jobs, people and notes that an earlier run brought in. */
  alreadyHere: number;
  left: Left[];
}

/** What the parts of one import share. */
export interface Run {
  config: Config;
  db: Database;
  report: Report;
  /** Telegram user names by id, as far as Python nanobot's files tell. `allowFrom` may list someone by name alone. */
  usernames: Map<string, string>;
  mask(text: string): string;
  progress(file: string, share: number): void;
  signal: AbortSignal;
}
