import type { Database } from "./database.ts";

export function isTrusted(db: Database, link: string): boolean {
  return db.get("SELECT 1 FROM trusted_links WHERE link = ?", link) !== undefined;
}

export function trust(db: Database, link: string): void {
  db.run("INSERT OR IGNORE INTO trusted_links VALUES (?)", link);
}
