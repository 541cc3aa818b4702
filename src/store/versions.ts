// Stored versions of skills and of persona and memory files. Each file content is stored once, by its hash.
import type { InstallRecord, Tree } from "../domain/versions.ts";
import { NotFoundError } from "../lib/errors.ts";
import type { Database } from "./database.ts";

/** Something that has versions: a skill's folder, or a persona or memory file. It is a row of the table `subjects`. */
export interface TrackedItem {
  path: string;
  kind: "skill" | "file";
  name: string;
  /** Changes when its SKILL.md does. Empty for a file, and for a skill that is no longer found. */
  stamp: string;
}

export interface Version {
  id: number;
  path: string;
  /** Counts from 1 for each tracked item, and is never given out twice. */
  number: number;
  at: number;
  origin: string;
  /** Shared by the versions that one turn, or one tidying of memory, has made. */
  batch?: string | null;
  tree: Tree;
}

/** A path lies under a folder when it sorts between these. "0" is the character after "/". */
const UNDER = "path > ?1 || '/' AND path < ?1 || '0'";

export function findTrackedItem(db: Database, path: string): (TrackedItem & { signature: string }) | undefined {
  return db.get("SELECT path, kind, name, stamp, signature FROM subjects WHERE path = ?", path);
}

/** The stamp and the signature that are stored for each of these paths, in one query. */
export function storedStates(db: Database, paths: string[]): Map<string, [stamp: string, signature: string]> {
  const sql = `SELECT json_group_array(json_array(path, json_array(stamp, signature))) AS states
               FROM subjects WHERE path IN (SELECT value FROM json_each(?))`;
  const states = db.get<{ states: string }>(sql, JSON.stringify(paths))?.states ?? "[]";
  return new Map(JSON.parse(states) as [string, [string, string]][]);
}

export function saveTrackedItem(db: Database, { path, kind, name, stamp }: TrackedItem, signature: string): void {
  const sql = "INSERT INTO subjects VALUES (?, ?, ?, ?4, ?5) ON CONFLICT DO UPDATE SET stamp = ?4, signature = ?5";
  db.run(sql, path, kind, name, stamp, signature);
}

/** The files of a skill that have been seen to behave like data. See versions/skill-data.ts. */
export function learnedDataFiles(db: Database, path: string): Set<string> {
  const rows = db.all<{ file: string }>("SELECT file FROM skill_data WHERE path = ?", path);
  return new Set(rows.map(({ file }) => file));
}

export function addLearnedDataFile(db: Database, path: string, file: string): void {
  db.run("INSERT OR IGNORE INTO skill_data VALUES (?, ?)", path, file);
}

export function removeLearnedDataFile(db: Database, path: string, file: string): void {
  db.run("DELETE FROM skill_data WHERE path = ? AND file = ?", path, file);
}

/** The stamp of each skill under a folder, by path. Skills that were gone at the last snapshot are left out. */
export function skillStamps(db: Database, folder: string): Map<string, string> {
  // One JSON text crosses from the driver several times faster than rows do.
  const sql = `SELECT json_group_array(json_array(path, stamp)) AS pairs FROM subjects WHERE ${UNDER} AND stamp != ''`;
  return new Map(JSON.parse(db.get<{ pairs: string }>(sql, folder)?.pairs ?? "[]") as [string, string][]);
}

/** Every skill under a folder that has versions, including removed ones. */
export function skillsWithHistory(db: Database, folder: string): TrackedItem[] {
  return db.all(`SELECT path, kind, name, stamp FROM subjects WHERE ${UNDER} AND kind = 'skill'`, folder);
}

export function isNameShared(db: Database, { name, path }: TrackedItem): boolean {
  return db.get("SELECT 1 FROM subjects WHERE name = ? AND path != ? LIMIT 1", name, path) !== undefined;
}

function select(db: Database, clause: string, ...values: (string | number)[]): Version[] {
  const sql = `SELECT id, path, number, at, origin, batch, tree FROM versions ${clause}`;
  const rows = db.all<Omit<Version, "tree"> & { tree: string }>(sql, ...values);
  return rows.map((row) => ({ ...row, tree: JSON.parse(row.tree) as Tree }));
}

/** The newest first. */
export function versionsOf(db: Database, path: string): Version[] {
  return select(db, "WHERE path = ? ORDER BY number DESC", path);
}

export function latestVersion(db: Database, path: string, before = Number.MAX_SAFE_INTEGER): Version | undefined {
  return select(db, "WHERE path = ? AND number < ? ORDER BY number DESC LIMIT 1", path, before)[0];
}

export function lastVersionId(db: Database): number {
  return db.get<{ id: number | null }>("SELECT max(id) AS id FROM versions")?.id ?? 0;
}

export function versionsAfter(db: Database, id: number, origin: string): Version[] {
  return select(db, "WHERE id > ? AND origin = ? ORDER BY id", id, origin);
}

/** The latest versions that have any other origin, the newest first. */
export function versionsNotFrom(db: Database, origin: string, limit: number): Omit<Version, "tree">[] {
  const sql = "SELECT id, path, number, at, origin, batch FROM versions WHERE origin != ? ORDER BY id DESC LIMIT ?";
  return db.all(sql, origin, limit);
}

export function setOrigin(db: Database, id: number, origin: string, batch: string | undefined): void {
  db.run("UPDATE versions SET origin = ?, batch = ? WHERE id = ?", origin, batch, id);
}

/** Marks a version as unimportant, such as one that was overwritten within its own turn. Drafts are dropped first. */
export function markDraft(db: Database, id: number): void {
  db.run("UPDATE versions SET draft = 1 WHERE id = ?", id);
}

const IS_LATEST = "number = (SELECT max(number) FROM versions own WHERE own.path = versions.path)";

/** Where the skill in this folder came from, if it was installed. */
export function findInstallRecord(db: Database, path: string): InstallRecord | undefined {
  const sql = `SELECT install FROM versions WHERE path = ? AND install IS NOT NULL AND ${IS_LATEST}`;
  const row = db.get<{ install: string }>(sql, path);
  return row && (JSON.parse(row.install) as InstallRecord);
}

export function installedUnder(db: Database, folder: string): string[] {
  const sql = `SELECT path FROM versions WHERE ${UNDER} AND install IS NOT NULL AND ${IS_LATEST} ORDER BY path`;
  return db.all<{ path: string }>(sql, folder).map(({ path }) => path);
}

export function setInstallRecord(db: Database, path: string, record: InstallRecord): void {
  db.run(`UPDATE versions SET install = ? WHERE path = ? AND ${IS_LATEST}`, JSON.stringify(record), path);
}

/** Gives the latest version of a skill the install record of an earlier one. */
export function copyInstallRecord(db: Database, { id, path }: Version): void {
  const sql = `UPDATE versions SET install = (SELECT install FROM versions WHERE id = ?) WHERE path = ? AND ${IS_LATEST}`;
  db.run(sql, id, path);
}

export function contentOf(db: Database, hash: string): Uint8Array {
  const row = db.get<{ bytes: Uint8Array }>("SELECT bytes FROM contents WHERE hash = ?", hash);
  if (!row) throw new NotFoundError("That version has just been dropped to make room. Choose another.");
  return row.bytes;
}

export function hasContent(db: Database, hash: string): boolean {
  return db.get("SELECT 1 FROM content_uses WHERE hash = ?", hash) !== undefined;
}

/** The bytes that all versions take: their contents and their lists of files. */
export function versionsSize(db: Database): number {
  return db.get<{ bytes: number }>("SELECT bytes FROM versions_size")?.bytes ?? 0;
}

/** `contents` holds the bytes of the tree's files, by hash. Call it in a transaction. */
export function addVersion(db: Database, version: Omit<Version, "id">, contents: Map<string, Uint8Array>): void {
  const { path, number, at, origin, tree } = version;
  const json = JSON.stringify(tree);
  // The install record comes from an earlier version with the same tree, or else from the latest. A removal has none.
  const install = "SELECT install FROM versions WHERE path = ?1 AND ?5 != '[]' ORDER BY tree = ?5 DESC, number DESC";
  db.run(
    `INSERT INTO versions (path, number, at, origin, tree, install) VALUES (?1, ?2, ?3, ?4, ?5, (${install} LIMIT 1))`,
    path,
    number,
    at,
    origin,
    json,
  );
  useContents(db, tree, contents);
}

/** Changes what a version holds, and not its number or its time. Call it in a transaction. */
export function replaceTree(db: Database, version: Version, tree: Tree, contents: Map<string, Uint8Array>): void {
  db.run("UPDATE versions SET tree = ? WHERE id = ?", JSON.stringify(tree), version.id);
  useContents(db, tree, contents);
  releaseContents(db, version.tree);
}

function useContents(db: Database, tree: Tree, contents: Map<string, Uint8Array>): void {
  let size = JSON.stringify(tree).length;
  for (const hash of hashesIn(tree)) {
    if (db.run("UPDATE content_uses SET uses = uses + 1 WHERE hash = ?", hash).changes > 0) continue;
    db.run("INSERT INTO content_uses VALUES (?, 1)", hash);
    // The driver binds an empty array as NULL.
    db.run("INSERT INTO contents VALUES (?, coalesce(?, x''))", hash, contents.get(hash));
    size += contents.get(hash)?.length ?? 0;
  }
  db.run("UPDATE versions_size SET bytes = bytes + ?", size);
}

/** Drops an item's versions beyond `count`: drafts first, and then the oldest. */
export function trimVersions(db: Database, path: string, count: number): void {
  const surplus = "SELECT id FROM versions WHERE path = ? ORDER BY draft, number DESC LIMIT -1 OFFSET ?";
  for (const version of select(db, `WHERE id IN (${surplus})`, path, count)) dropVersion(db, version);
}

/** Drops the oldest version that is not among the last two of its item. Returns whether there was one. */
export function dropOldestVersion(db: Database): boolean {
  const later =
    "SELECT count(*) FROM versions later WHERE later.path = versions.path AND later.number > versions.number";
  const [oldest] = select(db, `WHERE (${later}) >= 2 ORDER BY draft DESC, id LIMIT 1`);
  if (oldest) dropVersion(db, oldest);
  return oldest !== undefined;
}

function dropVersion(db: Database, { id, tree }: Version): void {
  db.run("DELETE FROM versions WHERE id = ?", id);
  releaseContents(db, tree);
}

function releaseContents(db: Database, tree: Tree): void {
  let size = JSON.stringify(tree).length;
  for (const hash of hashesIn(tree)) {
    db.run("UPDATE content_uses SET uses = uses - 1 WHERE hash = ?", hash);
    if (db.run("DELETE FROM content_uses WHERE hash = ? AND uses = 0", hash).changes === 0) continue;
    const sql = "DELETE FROM contents WHERE hash = ? RETURNING length(bytes) AS size";
    size += db.get<{ size: number }>(sql, hash)?.size ?? 0;
  }
  db.run("UPDATE versions_size SET bytes = bytes - ?", size);
}

function hashesIn(tree: Tree): Set<string> {
  return new Set(tree.flatMap((entry) => (entry.kind === "file" ? [entry.hash] : [])));
}
