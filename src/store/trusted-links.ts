// Symbolic links that are known to be the user's own, and so may be followed to a skill.
import type { Database } from "./database.ts";

export function isTrusted(db: Database, link: string): boolean {
  return db.get("SELECT 1 FROM trusted_links WHERE link = ?", link) !== undefined;
}

export function trust(db: Database, link: string): void {
  db.run("INSERT OR IGNORE INTO trusted_links VALUES (?)", link);
}
