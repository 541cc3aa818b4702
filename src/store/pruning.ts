// Deletes old rows that are no longer needed.
import type { Database } from "./database.ts";

const IDLE_LANE = "id LIKE '%#%' AND id NOT IN (SELECT lane FROM inbox)";

/**
 * Deletes old receipts. Age counts from the newest one, so a gateway that was off for long still recognises repeats.
 */
export function pruneReceipts(db: Database, keptMs: number): void {
  db.run("DELETE FROM receipts WHERE at < (SELECT min(max(at), ?) FROM receipts) - ?", Date.now(), keptMs);
}

export function finishedTaskLanes(db: Database, before: number): string[] {
  const sql = `SELECT id FROM conversations WHERE ${IDLE_LANE} AND id LIKE '%#task-%' AND updated_at < ?`;
  return db.all<{ id: string }>(sql, before).map(({ id }) => id);
}

/** Deletes background lanes that are no longer used, and the messages of old runs in those that still are. */
export function pruneLanes(db: Database, before: number): void {
  db.run(`DELETE FROM conversations WHERE ${IDLE_LANE} AND updated_at < ?`, before);
  db.run(
    `DELETE FROM messages WHERE id IN (
       SELECT messages.id FROM conversations CROSS JOIN messages ON conversation = conversations.id
       WHERE conversations.id LIKE '%#%' AND messages.id < state ->> 'opened' AND at < ?
     )`,
    before,
  );
}

/** Deletes the record of which files idle conversations have read. They then must read a file again to overwrite it. */
export function pruneReadings(db: Database, before: number): void {
  db.run("DELETE FROM readings WHERE conversation IN (SELECT id FROM conversations WHERE updated_at < ?)", before);
}

/**
 * Deletes time ranges that another range already contains. The rest must stay: a command may have left a link in any
 * folder where the terminal was ever used, and without its time range that link would be trusted as the user's own.
 */
export function pruneCommandTimes(db: Database, before: number): void {
  db.run(
    `DELETE FROM command_times WHERE rowid IN (
       SELECT rowid FROM (
         SELECT rowid, ended_at, max(ended_at) OVER (
           ORDER BY started_at, ended_at DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
         ) AS covered FROM command_times WHERE ended_at < ?
       ) WHERE ended_at <= covered
     )`,
    before,
  );
}
