import { fingerprint } from "../text/fingerprint.ts";
import type { Database } from "./database.ts";

/** Remembers what a file held when a conversation read or wrote it. */
export function recordReading(db: Database, conversation: string, path: string, text: string): void {
  db.run("REPLACE INTO readings VALUES (?, ?, ?)", conversation, path, fingerprint(text));
}

export function checkReading(
  db: Database,
  conversation: string,
  path: string,
  text: string,
): "current" | "stale" | "unread" {
  const sql = "SELECT fingerprint FROM readings WHERE conversation = ? AND path = ?";
  const seen = db.get<{ fingerprint: string }>(sql, conversation, path)?.fingerprint;
  return seen === undefined ? "unread" : seen === fingerprint(text) ? "current" : "stale";
}

export function forgetReadings(db: Database, conversation: string): void {
  db.run("DELETE FROM readings WHERE conversation = ?", conversation);
}
