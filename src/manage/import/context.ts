// The state that the parts of one import share, and the report that they fill in.
import type { Config } from "../../config/config.ts";
import type { Database } from "../../store/database.ts";
import { unclaimed } from "../../store/imports.ts";

/** What the parts of one import share. */
export interface ImportContext {
  config: Config;
  db: Database;
  report: ImportReport;
  /** Telegram user names by id, as far as Python nanobot's files tell. `allowFrom` may list someone by name alone. */
  usernames: Map<string, string>;
  mask(text: string): string;
  progress(file: string, share: number): void;
  signal: AbortSignal;
}

/** The numbers count what is new in this run. */
export interface ImportReport {
  from: string;
  conversations: { id: string; audience: string; messages: number }[];
  jobs: { name: string; conversation: string; late: boolean; paused?: string }[];
  people: { channel: string; id: string; role: string }[];
  /** The Telegram ids whose chats stay closed, because `allowFrom` does not list them. */
  unlisted: string[];
  notes: number;
  /** Messages, jobs, people and notes that an earlier run brought in. */
  alreadyHere: number;
  left: { what: string; why: string }[];
}

export function emptyReport(from: string): ImportReport {
  return { from, conversations: [], jobs: [], people: [], unlisted: [], notes: 0, alreadyHere: 0, left: [] };
}

/** Whether an imported conversation is closed until somebody writes in it, because the import could not tell whose it is. */
export function isUnclaimed(audience: string): boolean {
  return audience.startsWith(unclaimed(""));
}

/** Where the `unlisted` ids belong. Python nanobot's files tell the person of a direct chat only for Telegram. */
export const UNLISTED_KEY = "channels.telegram.allowFrom";
