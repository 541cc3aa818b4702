// Limits what versions may store: they have a total budget, and they never take the last of the disk.
import { statfsSync } from "node:fs";
import type { TreeEntry, Tree } from "../domain/versions.ts";
import { formatSize } from "../lib/text/format.ts";
import { IN_MEMORY, type Database } from "../store/database.ts";
import { dropOldestVersion, hasContent, versionsSize } from "../store/versions.ts";
import { isSkillFile, type Capture } from "./tree.ts";

export const MAX_STORE_BYTES: number = 2 ** 30;
const DISK_IS_FULL = "the disk is nearly full";

/** The disk space that is left free for conversations and for the user. */
const RESERVE_BYTES = 64 * 2 ** 20;
/** With less than the reserve free, a snapshot may still add this much, which is enough for instructions. */
const SMALL_BYTES = 64 * 2 ** 10;
/** With less than this free, nothing is stored. */
const FLOOR_BYTES = 3 * 2 ** 20;

/** How many bytes of new content one snapshot may add, going by the free space on the database's disk. */
export function spareDiskBytes(db: Database): number {
  if (db.path === IN_MEMORY) return Infinity;
  const { bavail, bsize, blocks } = statfsSync(db.path);
  // Some network and virtual file systems report no size at all.
  if (blocks === 0) return Infinity;
  const free = bavail * bsize;
  // Content is written twice: to SQLite's log, and then to the database.
  return free < FLOOR_BYTES ? 0 : Math.max((free - RESERVE_BYTES) / 2, SMALL_BYTES);
}

/**
 * Drops old versions to make room for a snapshot. Returns its tree, with the files that still do not fit as `unkept`.
 */
export function fitToBudget(db: Database, { tree, contents }: Capture): Tree {
  const newBytes = (entry: TreeEntry): number =>
    entry.kind === "file" && !hasContent(db, entry.hash) ? entry.size : 0;
  const leaveOut = (entries: Set<TreeEntry>, from: Tree, reason: string): Tree =>
    from.map((entry) => (entries.has(entry) ? { path: entry.path, kind: "unkept", reason } : entry));

  // SKILL.md comes first, and then the smallest files.
  const rank = (entry: TreeEntry): number => (entry.kind === "file" && !isSkillFile(entry.path) ? entry.size : 0);
  let room = spareDiskBytes(db);
  const tooLarge = new Set<TreeEntry>();
  for (const entry of tree.toSorted((a, b) => rank(a) - rank(b))) {
    if (newBytes(entry) > room) tooLarge.add(entry);
    else room -= newBytes(entry);
  }
  const fitting = leaveOut(tooLarge, tree, DISK_IS_FULL);

  const hashes = new Set(fitting.flatMap((entry) => (entry.kind === "file" ? entry.hash : [])));
  const needed = (): number =>
    [...hashes].reduce((sum, hash) => sum + (hasContent(db, hash) ? 0 : (contents.get(hash)?.length ?? 0)), 0);
  while (versionsSize(db) + needed() > MAX_STORE_BYTES) {
    if (dropOldestVersion(db)) continue;
    const fresh = new Set(fitting.filter((entry) => newBytes(entry) > 0));
    return leaveOut(fresh, fitting, `the versions have filled their ${formatSize(MAX_STORE_BYTES)}`);
  }
  return fitting;
}

export function lacksDiskSpace(entry: TreeEntry | undefined): boolean {
  return entry?.kind === "unkept" && entry.reason === DISK_IS_FULL;
}
