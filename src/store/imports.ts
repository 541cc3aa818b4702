// The queries for importing Python nanobot's data, and the record of what has been imported.
import type { Audience } from "../domain/work.ts";
import type { Database } from "./database.ts";
import { indexAgain } from "./said.ts";

/** The conversation that holds a chat's imported messages, when the chat already has newer ones here. */
export function archiveOf(conversation: string): string {
  return `python:${conversation}`;
}

/** The audience of a chat whose person is not known yet. */
export function unclaimed(conversation: string): Audience {
  return `guest:unclaimed:${conversation}`;
}

export function findImported(db: Database, key: string): number | undefined {
  return db.get<{ value: number }>("SELECT value FROM imported WHERE key = ?", key)?.value;
}

export function markImported(db: Database, key: string, value = 0): void {
  db.run("REPLACE INTO imported VALUES (?, ?)", key, value);
}

export function forgetImported(db: Database, key: string): void {
  db.run("DELETE FROM imported WHERE key = ?", key);
}

export function changeAudience(db: Database, conversation: string, from: Audience, to: Audience): void {
  const sql = "UPDATE messages SET audience = ? WHERE conversation = ? AND audience = ?";
  if (db.run(sql, to, conversation, from).changes > 0) indexAgain(db, conversation);
  db.run("UPDATE conversations SET audience = ? WHERE id = ? AND audience = ?", to, conversation, from);
}

export function conversationsOf(db: Database, audience: Audience): string[] {
  return db.all<{ id: string }>("SELECT id FROM conversations WHERE audience = ?", audience).map(({ id }) => id);
}

export function dateConversation(db: Database, id: string, at: number): void {
  db.run("UPDATE conversations SET updated_at = ? WHERE id = ?", at, id);
}

export function copyDatabase(db: Database, path: string): void {
  db.run("VACUUM INTO ?", path);
}
