// How much may be kept: versions have a budget of their own, and never take the last of the disk.
import { statfsSync } from "node:fs";
import type { Item, Tree } from "../domain/versions.ts";
import { formatSize } from "../lib/text/format.ts";
import { IN_MEMORY, type Database } from "../store/database.ts";
import { dropOldestVersion, hasContent, versionsSize } from "../store/versions.ts";
import { isSkillFile, type Capture } from "./tree.ts";

export const MAX_STORE_BYTES: number = 2 ** 30;
export const DISK_IS_FULL = "the disk is nearly full";

/** What is left free for conversations and for the user. */
const RESERVE_BYTES = 64 * 2 ** 20;
/** Within the reserve, this much of a state is still kept, which is enough for instructions. Down to the floor. */
const SMALL_BYTES = 64 * 2 ** 10;
const FLOOR_BYTES = 3 * 2 ** 20;

/** How many bytes of new content one state may add, going by the free space on the database's disk. */
export function roomOnDisk(db: Database): number {
  if (db.path === IN_MEMORY) return Infinity;
  const { bavail, bsize, blocks } = statfsSync(db.path);
  // Some network and virtual file systems report no size at all.
  if (blocks === 0) return Infinity;
  const free = bavail * bsize;
  // Content is written twice: to SQLite's log, and then to the database.
  return free < FLOOR_BYTES ? 0 : Math.max((free - RESERVE_BYTES) / 2, SMALL_BYTES);
}

/** Makes room for a state. Where there is none to make, new files are marked as not kept. */
export function withinRoom(db: Database, { tree, contents }: Capture): Tree {
  const newBytes = (item: Item): number => (item.kind === "file" && !hasContent(db, item.hash) ? item.size : 0);
  const leaveOut = (items: Set<Item>, from: Tree, reason: string): Tree =>
    from.map((item) => (items.has(item) ? { path: item.path, kind: "unkept", reason } : item));

  // SKILL.md comes first, and then the smallest files.
  const rank = (item: Item): number => (item.kind === "file" && !isSkillFile(item.path) ? item.size : 0);
  let room = roomOnDisk(db);
  const tooLarge = new Set<Item>();
  for (const item of tree.toSorted((a, b) => rank(a) - rank(b))) {
    if (newBytes(item) > room) tooLarge.add(item);
    else room -= newBytes(item);
  }
  const fitting = leaveOut(tooLarge, tree, DISK_IS_FULL);

  const hashes = new Set(fitting.flatMap((item) => (item.kind === "file" ? item.hash : [])));
  const needed = (): number =>
    [...hashes].reduce((sum, hash) => sum + (hasContent(db, hash) ? 0 : (contents.get(hash)?.length ?? 0)), 0);
  while (versionsSize(db) + needed() > MAX_STORE_BYTES) {
    if (dropOldestVersion(db)) continue;
    const fresh = new Set(fitting.filter((item) => newBytes(item) > 0));
    return leaveOut(fresh, fitting, `the versions have filled their ${formatSize(MAX_STORE_BYTES)}`);
  }
  return fitting;
}

export function lacksDiskSpace(item: Item | undefined): boolean {
  return item?.kind === "unkept" && item.reason === DISK_IS_FULL;
}
