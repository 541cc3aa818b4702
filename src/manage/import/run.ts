import type { Config } from "../../config/config.ts";
import type { Database } from "../../store/database.ts";
import type { Report } from "./report.ts";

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
