import type { Audience } from "../sandbox/policy.ts";
import type { Database } from "./database.ts";

/** Where imported messages go when their chat has gone on here. The trigger `claim_imported_chat` knows this name. */
export function archiveOf(conversation: string): string {
  return `python:${conversation}`;
}

/** The audience of a chat whose person is not known yet. The trigger knows this name too. */
export function unclaimed(conversation: string): Audience {
  return `guest:unclaimed:${conversation}`;
}

export function findImported(db: Database, key: string): number | undefined {
  return db.get<{ value: number }>("SELECT value FROM imported WHERE key = ?", key)?.value;
}

export function markImported(db: Database, key: string, value = 0): void {
  db.run("REPLACE INTO imported VALUES (?, ?)", key, value);
}

export function dateConversation(db: Database, id: string, at: number): void {
  db.run("UPDATE conversations SET updated_at = ? WHERE id = ?", at, id);
}

export function copyDatabase(db: Database, path: string): void {
  db.run("VACUUM INTO ?", path);
}
