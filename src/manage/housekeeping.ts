// Once a day, deletes what nanobot no longer needs: old temp files, an overgrown log, unused locks and stale rows.
import { lstatSync, rmdirSync, truncateSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.ts";
import { DAY_MS, HOUR_MS } from "../lib/durations.ts";
import { entriesOf, inspect } from "../sandbox/disk.ts";
import { atPath, listResolved } from "../sandbox/files.ts";
import { closeApiChat, idleApiChats } from "../store/api-chats.ts";
import { cursorsOf, saveCursor } from "../store/cursors.ts";
import type { Database } from "../store/database.ts";
import { removeLock } from "../store/lock.ts";
import { finishedTaskLanes, pruneCommandTimes, pruneLanes, pruneReadings, pruneReceipts } from "../store/pruning.ts";
import { LOG_FILE } from "./service/launchd.ts";

/** A little under a day, so that a timer that fires daily always finds it due. */
const INTERVAL = 23 * HOUR_MS;

/**
 * Limits for each audience's temp folder. Over `TEMP_BYTES` the oldest files are deleted first, but never one younger
 * than `IN_USE`, which a running turn may need.
 */
const TEMP_AGE = 7 * DAY_MS;
const TEMP_BYTES = 2 ** 29;
const IN_USE = HOUR_MS;
/** Longer than any platform goes on offering a message that it has already delivered. */
const RECEIPT_AGE = 7 * DAY_MS;
const IDLE_AGE = 30 * DAY_MS;
/** After this, an API client's chat goes on from the history that the client sends. */
const API_CHAT_AGE = 7 * DAY_MS;
const MAX_LOG_BYTES = 50 * 2 ** 20;

/**
 * Deletes nanobot's own leftovers, and never what a person sent or saved. Within a day of the last time it costs one
 * query.
 */
export function pruneOldData(config: Config, db: Database): void {
  const now = Date.now();
  const since = now - Number(cursorsOf(db, "housekeeping").last ?? 0);
  if (since >= 0 && since < INTERVAL) return;

  // Delete files first. On a full disk, that makes the room which the database needs for its own deletions.
  const { state } = config.paths;
  for (const [audience] of entriesOf(join(state, "audiences"))) pruneTempFolder(join(audience, "tmp"));
  const log = join(state, LOG_FILE);
  if ((inspect(log)?.size ?? 0) > MAX_LOG_BYTES) truncateSync(log);
  const apiChats = idleApiChats(db, now - API_CHAT_AGE);
  for (const lane of [...finishedTaskLanes(db, now - HOUR_MS), ...apiChats]) removeLock(state, lane);

  db.transaction(() => {
    for (const conversation of apiChats) closeApiChat(db, conversation);
    pruneReceipts(db, RECEIPT_AGE);
    pruneLanes(db, now - IDLE_AGE);
    pruneReadings(db, now - IDLE_AGE);
    pruneCommandTimes(db, now - DAY_MS);
    saveCursor(db, "housekeeping", "last", String(now));
  });
}

interface TempEntry {
  path: string;
  isFolder: boolean;
  bytes: number;
  touchedAt: number;
}

/** What is in a folder, each folder after its content. A link is an entry like a file, and is never followed. */
function listFiles(folder: string, depth = 64): TempEntry[] {
  try {
    if (!lstatSync(folder).isDirectory()) return [];
    return listResolved(folder).flatMap(({ name }) => {
      const path = join(folder, name);
      const stats = inspect(path);
      if (!stats) return [];
      // An unpacked file has the date that its archive gave it, but a change time of today.
      const touchedAt = Math.max(stats.mtimeMs, stats.ctimeMs);
      const own = { path, isFolder: stats.isDirectory(), bytes: stats.isFile() ? stats.size : 0, touchedAt };
      return own.isFolder && depth > 0 ? [...listFiles(path, depth - 1), own] : [own];
    });
  } catch {
    // It is missing, closed to us, or has just been swapped for a link.
    return [];
  }
}

function pruneTempFolder(folder: string): void {
  const found = listFiles(folder);
  const now = Date.now();
  let total = 0;
  for (const file of found.filter(({ isFolder }) => !isFolder).toSorted((a, b) => b.touchedAt - a.touchedAt)) {
    total += file.bytes;
    if (now - file.touchedAt > (total > TEMP_BYTES ? IN_USE : TEMP_AGE)) remove(file.path, unlinkSync);
  }
  for (const { path, isFolder, touchedAt } of found) {
    if (isFolder && now - touchedAt > TEMP_AGE) remove(path, rmdirSync);
  }
}

function remove(path: string, how: (path: string) => void): void {
  try {
    atPath(path, how);
  } catch {
    // A folder that still holds something stays, and so does what a command has changed meanwhile.
  }
}
