// Rewrites the absolute paths in a database, after the bot's folders have moved or a backup was restored elsewhere.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Paths } from "../config/paths.ts";
import { isRecord } from "../lib/text/keys.ts";
import type { Database } from "./database.ts";

export type Move = [from: string, to: string];

export interface Moves {
  /** The bot's own folders: the workspace and the state folder. */
  own: Move[];
  others: Move[];
}

/** Caches that are filled again from the files. */
const CACHES = ["parsed_skills", "indexed_skills"];

/** Returns a function that replaces each whole path in a text. The longest match wins. */
export function pathRewriter(moves: Move[]): (text: string) => string {
  const targets = new Map(moves.filter(([from]) => from.length > 1));
  if ([...targets].every(([from, to]) => from === to)) return (text) => text;
  const escaped = [...targets.keys()]
    .toSorted((a, b) => b.length - a.length)
    .map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}_.~-])(?:${escaped.join("|")})(?!\\.?[\\p{L}\\p{N}_-])`, "gu");
  return (text) => text.replace(pattern, (from) => targets.get(from) ?? from);
}

/**
 * Rewrites paths in every text column of every table, so that a table which is added later cannot be forgotten. In
 * messages only the `own` folders are rewritten, because the model may open those files again. Base64 is left alone,
 * since it can look like a path by chance.
 */
export function relocateDatabase(db: Database, { own, others }: Moves): void {
  const moved = [...own, ...others].filter(([from, to]) => from !== to).map(([from]) => from);
  if (moved.length === 0) return;
  const [rewriteOwn, rewriteAll] = [pathRewriter(own), pathRewriter([...others, ...own])];
  db.defineFunction("rewrite_own", (text) => rewriteText(text, rewriteOwn));
  db.defineFunction("rewrite_all", (text) => rewriteText(text, rewriteAll));
  const columns = db.all<{ table: string; column: string }>(
    `SELECT t.name AS "table", c.name AS "column" FROM pragma_table_list t, pragma_table_info(t.name) c
     WHERE t.schema = 'main' AND t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND c.type = 'TEXT' AND c.name != 'base64'`,
  );
  db.transaction(() => {
    db.exec("PRAGMA defer_foreign_keys = ON");
    for (const table of CACHES) db.exec(`DELETE FROM ${table}`);
    // A path is found both as it is and as JSON writes it.
    const spellings = JSON.stringify(moved.flatMap((path) => [path, JSON.stringify(path).slice(1, -1)]));
    for (const { table, column } of columns) {
      db.run(
        `UPDATE OR IGNORE "${table}" AS row SET "${column}" = ${table === "messages" ? "rewrite_own" : "rewrite_all"}("${column}")
         WHERE EXISTS (SELECT 1 FROM json_each(?) path WHERE instr(row."${column}", path.value))`,
        spellings,
      );
    }
  });
}

function rewriteText(text: string, rewrite: (text: string) => string): string {
  const inValue = (value: unknown): unknown => {
    if (typeof value === "string") return rewrite(value);
    if (Array.isArray(value)) return value.map(inValue);
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [rewrite(key), inValue(each)]));
  };
  try {
    return JSON.stringify(inValue(JSON.parse(text)));
  } catch {
    return rewrite(text);
  }
}

/**
 * The workspaces that a database has been used with, the latest first. They are found from the kept versions of SOUL.md.
 */
export function workspacesIn(db: Database): string[] {
  const sql =
    "SELECT path FROM subjects JOIN versions USING (path) WHERE name = 'SOUL.md' AND kind = 'file' ORDER BY id DESC";
  return db.all<{ path: string }>(sql).map(({ path }) => dirname(path));
}

/** If the user has moved or copied the bot's whole folder, makes the database speak of the new place. */
export function followMove(db: Database, paths: Paths): void {
  if (!earlierPlace(db, paths)) return;
  db.transaction(() => {
    // Another process may have done it while we waited for the write lock.
    const from = earlierPlace(db, paths);
    if (!from) return;
    const own = [paths.workspace, paths.state].map((path): Move => [join(from, basename(path)), path]);
    relocateDatabase(db, { own, others: [] });
  });
}

/** The folder that held this database and the workspace beside it, if that was another than now. */
function earlierPlace(db: Database, { database, workspace }: Paths): string | undefined {
  const isKnown = db.get("SELECT 1 FROM subjects WHERE path = ?", join(workspace, "SOUL.md")) !== undefined;
  if (isKnown || dirname(workspace) !== dirname(database) || !existsSync(workspace)) return undefined;
  const [latest] = workspacesIn(db);
  if (!latest || basename(latest) !== basename(workspace)) return undefined;
  const folder = dirname(latest);
  // A workspace that is still there, with no database beside it, is just another one that this bot has used.
  return !existsSync(latest) || existsSync(join(folder, basename(database))) ? folder : undefined;
}
