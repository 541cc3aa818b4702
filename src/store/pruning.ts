// What the store can forget. A terminal has an inbox of its own, so the lasting one is named as `main.inbox`.
import type { Database } from "./database.ts";

const IDLE_LANE = "id LIKE '%#%' AND id NOT IN (SELECT lane FROM main.inbox)";

/** Counted back from the newest, so that a gateway that was off for long still knows its last messages. */
export function pruneReceipts(db: Database, keptMs: number): void {
  db.run("DELETE FROM receipts WHERE at < (SELECT min(max(at), ?) FROM receipts) - ?", Date.now(), keptMs);
}

export function finishedTaskLanes(db: Database, before: number): string[] {
  const sql = `SELECT id FROM conversations WHERE ${IDLE_LANE} AND id LIKE '%#task-%' AND updated_at < ?`;
  return db.all<{ id: string }>(sql, before).map(({ id }) => id);
}

/** Lanes beside a chat that have fallen out of use, and the earlier runs in those that go on. */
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

/** Without its reading, a conversation has to read a file again before it overwrites it. */
export function pruneReadings(db: Database, before: number): void {
  db.run("DELETE FROM readings WHERE conversation IN (SELECT id FROM conversations WHERE updated_at < ?)", before);
}

/**
 * Only times that lie within another go. The rest must stay: a command may have left a link in any folder where the
 * terminal was ever used, and forgetting its time would make that link the user's.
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
