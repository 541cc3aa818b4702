// For each name under `skills.entries`, the source of the skill that its secrets were given to.
import type { Database } from "./database.ts";

export function grantOwner(db: Database, name: string): string | undefined {
  return db.get<{ source: string }>("SELECT source FROM grant_owners WHERE name = ?", name)?.source;
}

export function setGrantOwner(db: Database, name: string, source: string): void {
  db.run("INSERT OR REPLACE INTO grant_owners VALUES (?, ?)", name, source);
}
