// A cache of parsed SKILL.md files, so that a start does not read the unchanged ones again.
import type { Manifest } from "../domain/skill.ts";
import type { Database } from "./database.ts";

export interface ParsedSkill {
  stamp: string;
  manifest: Manifest;
}

/** What has been parsed under a root, by the path of the SKILL.md. */
export function parsedUnder(db: Database, root: string): Map<string, ParsedSkill> {
  // One JSON text crosses from SQLite several times faster than a row for each skill. "0" is the character after "/".
  const row = db.get<{ entries: string | null }>(
    `SELECT group_concat('[' || json_quote(path) || ',' || parsed || ']') AS entries
     FROM parsed_skills WHERE path > ?1 || '/' AND path < ?1 || '0'`,
    root,
  );
  return new Map(JSON.parse(`[${row?.entries ?? ""}]`) as [string, ParsedSkill][]);
}

export function saveParsed(db: Database, parsed: [path: string, ParsedSkill][], gone: string[]): void {
  db.transaction(() => {
    for (const [path, entry] of parsed) db.run("REPLACE INTO parsed_skills VALUES (?, ?)", path, JSON.stringify(entry));
    for (const path of gone) db.run("DELETE FROM parsed_skills WHERE path = ?", path);
  });
}
