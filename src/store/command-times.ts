// Records when the agent's commands ran, to tell whether a link on disk may have been made by one of them.
import type { Database } from "./database.ts";

/** File times come from a coarse clock, which lags the real one by up to this much. */
const CLOCK_LAG_MS = 10;
const CLOCK_JUMP_MS = 1000;

/** Records that a command is about to run, and returns what to call when it has ended. */
export function recordCommand(db: Database, timeoutMs: number): () => void {
  const [now, began] = [Date.now(), performance.now()];
  // The deadline is stored as the end for now, in case this process is killed before the command ends.
  const { id } = db.run("INSERT INTO command_times VALUES (?, ?)", now - CLOCK_LAG_MS, Math.ceil(now + timeoutMs));
  return () => {
    const [endedAt, took] = [Date.now(), Math.ceil(performance.now() - began)];
    // If the clock jumped, record the command's duration both before and after the jump, and not the whole time
    // between.
    const jumped = Math.abs(endedAt - now - took) > CLOCK_JUMP_MS;
    db.eventually(() => {
      db.run("UPDATE command_times SET ended_at = ? WHERE rowid = ?", jumped ? now + took : endedAt, id);
      if (jumped) db.run("INSERT INTO command_times VALUES (?, ?)", endedAt - took - CLOCK_LAG_MS, endedAt);
    });
  };
}

/** Whether one of the agent's commands was running at any moment from one time to the other. */
export function commandRanBetween(db: Database, from: number, to: number): boolean {
  const sql = "SELECT 1 FROM command_times WHERE ended_at >= ? AND started_at <= ? LIMIT 1";
  return db.get(sql, Math.floor(from), Math.floor(to)) !== undefined;
}
