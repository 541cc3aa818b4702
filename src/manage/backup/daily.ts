// The gateway's daily snapshot of the database.
import { statfsSync } from "node:fs";
import type { Config } from "../../config/config.ts";
import { DAY_MS } from "../../lib/durations.ts";
import { OperationError } from "../../lib/errors.ts";
import { formatSize } from "../../lib/text/format.ts";
import type { Database } from "../../store/database.ts";
import { lock } from "../../store/lock.ts";
import {
  beginSnapshot,
  finishSnapshot,
  listSnapshots,
  removeUnfinished,
  SNAPSHOTS_LOCK,
} from "../../store/snapshots.ts";
import { checkForDamage, copyTo, sizeOf } from "../../store/whole-file.ts";

/** A snapshot must leave this much of the disk free for the bot's own work. */
const RESERVE_BYTES = 64 * 2 ** 20;

/** A snapshot dated more than a day ahead was taken by a wrong clock, and does not count as recent. */
export function isSnapshotDue({ paths }: Config, now: number): boolean {
  return !listSnapshots(paths.state).some(({ kind, takenAt }) => kind === "daily" && Math.abs(now - takenAt) < DAY_MS);
}

/** Checks the database first, so that a damaged one never takes the place of a good snapshot. */
export async function takeDailySnapshot(
  { paths: { state } }: Config,
  db: Database,
  signal: AbortSignal,
): Promise<void> {
  await checkForDamage(db, signal);
  const release = await lock(state, SNAPSHOTS_LOCK, signal);
  try {
    const copy = beginSnapshot(state, "daily");
    const { bavail, bsize } = statfsSync(state);
    const needed = sizeOf(db) + RESERVE_BYTES;
    if (bavail * bsize < needed) throw new OperationError(`It needs ${formatSize(needed)} free in ${state}.`);
    await copyTo(db, copy, signal);
    finishSnapshot(state, copy);
  } finally {
    removeUnfinished(state);
    release();
  }
}
