// Checking and copying the database. Both read all of it, and neither keeps other connections from writing.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { PACKAGE_ROOT } from "../lib/package-root.ts";
import { oneLine } from "../lib/text/clip.ts";
import type { Database } from "./database.ts";

/** Up to this size, reading it all takes less time than starting a process. */
const SMALL_BYTES = 4 * 2 ** 20;

/** Runs one statement, and prints its rows or its error. */
const QUERY_PROGRAM = `
  const [path, sql, ...values] = process.argv.slice(1);
  try {
    const db = new (require("@photostructure/sqlite").DatabaseSync)(path, { timeout: 60000 });
    console.log(JSON.stringify({ rows: db.prepare(sql).all(...values) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }`;

/** The bytes in use, those in the write-ahead log included. */
export function sizeOf(db: Database): number {
  const sql = `SELECT (page_count - freelist_count) * page_size AS bytes
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
  return db.get<{ bytes: number }>(sql)?.bytes ?? 0;
}

/** SQLite's quick check. Throws a `StoreError` if the database is damaged. */
export async function checkForDamage(db: Database, signal?: AbortSignal): Promise<void> {
  const [row] = await query<{ quick_check: string }>(db, "PRAGMA quick_check(1)", [], signal);
  const finding = oneLine(row?.quick_check.replace(/^\*\*\*.*\n/, "") ?? "");
  if (finding !== "ok") throw db.explain(new Error(`database disk image is malformed (${finding})`));
}

/** Writes the database as it is at one moment into a new file that only its user can read. */
export async function copyTo(db: Database, file: string, signal?: AbortSignal): Promise<void> {
  writeFileSync(file, "", { flag: "wx", mode: 0o600 });
  await query(db, "VACUUM INTO ?", [file], signal);
}

/** The driver is synchronous, so a large database is read by a process of its own. */
async function query<Row>(db: Database, sql: string, values: string[], signal?: AbortSignal): Promise<Row[]> {
  if (sizeOf(db) <= SMALL_BYTES) return db.all<Row>(sql, ...values);
  const args = ["-e", QUERY_PROGRAM, db.path, sql, ...values];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: PACKAGE_ROOT, env: {}, signal });
  const { rows = [], error } = JSON.parse(stdout) as { rows?: Row[]; error?: string };
  if (error !== undefined) throw db.explain(new Error(error));
  return rows;
}
