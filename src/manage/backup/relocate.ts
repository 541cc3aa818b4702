// Decides where a backup is restored to, and rewrites the absolute paths in it if that is not where it came from.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ConfigOptions } from "../../config/config.ts";
import { configPath, expandPath, isWithin, locate, type Paths } from "../../config/paths.ts";
import { PACKAGE_ROOT } from "../../lib/package-root.ts";
import { isRecord } from "../../lib/text/keys.ts";
import type { Database } from "../../store/database.ts";
import { botIdOf, type Manifest } from "./contents.ts";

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
 * The workspaces that a database has been used with, the latest first. A snapshot has no manifest, so they are found
 * from the kept versions of SOUL.md.
 */
function workspacesIn(db: Database): string[] {
  const sql =
    "SELECT path FROM subjects JOIN versions USING (path) WHERE name = 'SOUL.md' AND kind = 'file' ORDER BY id DESC";
  return db.all<{ path: string }>(sql).map(({ path }) => dirname(path));
}

/**
 * Where to restore when there is no config to say so. The workspace goes back where it was, or to the same place within
 * the new home folder. A backup from elsewhere never takes over an existing folder: its workspace then goes beside the
 * config.
 */
export function pathsWithoutConfig(place: ConfigOptions, manifest: Manifest | undefined): Paths {
  const file = configPath(place.config);
  const usual = locate(file, place.workspace && expandPath(place.workspace), undefined);
  if (place.workspace || !manifest) return usual;
  const { home, config, workspace } = manifest.places;
  if (config === usual.config && manifest.botId === botIdOf(usual.state)) return locate(file, workspace, undefined);
  if (isWithin(workspace, dirname(config)) || !isWithin(workspace, home)) return usual;
  const moved = join(usual.home, workspace.slice(home.length));
  return isWithin(moved, usual.home) && !existsSync(moved) ? locate(file, moved, undefined) : usual;
}

export function movesOf({ places }: Manifest, paths: Paths): Moves {
  return {
    own: [
      [places.workspace, paths.workspace],
      [places.state, paths.state],
    ],
    others: [
      [places.home, paths.home],
      [places.program, PACKAGE_ROOT],
    ],
  };
}

export function movesOfSnapshot(db: Database, file: string, { state, workspace }: Paths): Moves {
  const known = workspacesIn(db);
  const [latest = workspace] = known;
  // This bot's own snapshot may be of a workspace that was chosen with --workspace, and is still there.
  const isInPlace = known.includes(workspace) || (isWithin(file, state) && existsSync(latest));
  return { own: isInPlace ? [] : [[latest, workspace]], others: [] };
}
