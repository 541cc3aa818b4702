// Records when the agent's commands ran, to tell whether a link on disk may have been made by one of them.
import type { Database } from "./database.ts";

/** File times come from a coarse clock, which lags the real one by up to this much. */
const CLOCK_LAG_MS = 10;
const CLOCK_JUMP_MS = 1000;

/** A time range is stored as ending this far ahead, in case this process is killed before it can store the real end. */
const LEASE_MS = 30_000;

/** Records that the agent's processes may be running from now on, and returns what to call when none is left. */
export function recordActivity(db: Database): () => void {
  let [since, began] = [Date.now(), performance.now()];
  let row = 0;
  const insert = (from: number, to: number): void =>
    void (row = db.run("INSERT INTO command_times VALUES (?, ?)", from - CLOCK_LAG_MS, to).id);
  const start = since;
  db.eventually(() => insert(start, start + LEASE_MS));

  function extend(aheadMs: number): void {
    const [before, now, took] = [since, Date.now(), Math.ceil(performance.now() - began)];
    [since, began] = [now, performance.now()];
    // If the clock jumped, record the time that passed both before and after the jump, and not all that lies between.
    const jumped = Math.abs(now - before - took) > CLOCK_JUMP_MS;
    db.eventually(() => {
      db.run("UPDATE command_times SET ended_at = ? WHERE rowid = ?", jumped ? before + took : now + aheadMs, row);
      if (jumped) insert(now - took, now + aheadMs);
    });
  }
  const renewal = setInterval(extend, LEASE_MS / 3, LEASE_MS).unref();
  return () => {
    clearInterval(renewal);
    extend(0);
  };
}

/** Whether one of the agent's commands was running at any moment from one time to the other. */
export function commandRanBetween(db: Database, from: number, to: number): boolean {
  const sql = "SELECT 1 FROM command_times WHERE ended_at >= ? AND started_at <= ? LIMIT 1";
  return db.get(sql, Math.floor(from), Math.floor(to)) !== undefined;
}

/** Records that commands can write in these folders. */
export function recordWritable(db: Database, folders: string[]): void {
  for (const folder of folders) db.run("INSERT OR IGNORE INTO command_folders VALUES (?, NULL)", folder);
}

/** Records that up to now, commands may have been able to write anywhere. */
export function recordAllWritable(db: Database): void {
  db.run("REPLACE INTO command_folders VALUES ('/', ?)", Date.now());
}

/** The folders that a command may have been able to write at that time. */
export function foldersWritableAt(db: Database, time: number): string[] {
  const sql = "SELECT folder FROM command_folders WHERE until IS NULL OR until >= ?";
  return db.all<{ folder: string }>(sql, Math.floor(time)).map(({ folder }) => folder);
}
