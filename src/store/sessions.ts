// Queries for the `sessions` commands: listing, reading and deleting conversations.
import type { Via } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import { sleepSync, type Database } from "./database.ts";
import { messagesFrom, type StoredMessage } from "./messages.ts";
import { COST_COLUMNS, type Totals } from "./requests.ts";

const PAGE = 100;
/** What the requests of a deleted conversation are charged to. */
const DELETED = "(deleted)";

/** Matches the conversation ?1 and the lanes beside it. "$" is the character after "#". */
const within = (column: string): string => `(${column} = ?1 OR (${column} > ?1 || '#' AND ${column} < ?1 || '$'))`;

export interface Session {
  id: string;
  audience: Audience;
  messages: number;
  updatedAt: number;
}

/** Conversations and lanes, the latest first. */
export function allSessions(db: Database): Session[] {
  return db.all(
    `SELECT id, audience, (SELECT count(*) FROM messages WHERE conversation = c.id) AS messages,
       coalesce((SELECT at FROM messages WHERE conversation = c.id ORDER BY id DESC LIMIT 1), updated_at) AS updatedAt
     FROM conversations c ORDER BY updatedAt DESC, id`,
  );
}

/** Every history and every queue of a conversation, its own first. */
export function lanesOf(db: Database, id: string): string[] {
  const sql = `SELECT id FROM conversations WHERE ${within("id")} UNION SELECT lane FROM inbox WHERE ${within("lane")}
               UNION SELECT conversation FROM outbox WHERE conversation = ?1 ORDER BY 1`;
  return db.all<{ id: string }>(sql, id).map((row) => row.id);
}

/** The ids of the last `count` turns before a message's id, the oldest first. Both may be Infinity. */
export function turnsBefore(db: Database, conversation: string, id: number, count: number): number[] {
  const sql = "SELECT id FROM messages WHERE conversation = ? AND turn IS NULL AND id < ? ORDER BY id DESC LIMIT ?";
  return db
    .all<{ id: number }>(sql, conversation, id, Number.isFinite(count) ? count : -1)
    .map((row) => row.id)
    .toReversed();
}

/** The ids of the first `count` turns from a message's id on. */
export function turnsFrom(db: Database, conversation: string, id: number, count: number): number[] {
  const sql = "SELECT id FROM messages WHERE conversation = ? AND turn IS NULL AND id >= ? ORDER BY id LIMIT ?";
  return db.all<{ id: number }>(sql, conversation, id, count).map((row) => row.id);
}

/** A page at a time, so that a long conversation is never in memory at once. */
export function* streamMessages(
  db: Database,
  conversation: string,
  firstId = 0,
  page = PAGE,
): Generator<StoredMessage> {
  for (let from = firstId; ;) {
    const messages = messagesFrom(db, conversation, from, page);
    yield* messages;
    const last = messages.at(-1);
    if (!last || messages.length < page) return;
    from = last.id + 1;
  }
}

export function loadsInTurn(db: Database, conversation: string, turn: number): { name: string; via: Via }[] {
  const sql = "SELECT skill AS name, via FROM skill_loads WHERE conversation = ? AND turn = ? ORDER BY id";
  return db.all(sql, conversation, turn);
}

/** For each model that the turn used. */
export function spendInTurn(db: Database, turn: number): (Totals & { ms: number })[] {
  return db.all(
    `SELECT model AS name, sum(input) AS input, sum(output) AS output, sum(cache_read) AS cacheRead,
       sum(cache_write) AS cacheWrite, ${COST_COLUMNS}, sum(ms) AS ms
     FROM requests WHERE turn = ? GROUP BY model ORDER BY min(at)`,
    turn,
  );
}

/**
 * The caller must hold the locks of all its lanes. Returns how many messages it had, and how many of its jobs remain.
 */
export function deleteSession(db: Database, id: string): { messages: number; jobs: number } {
  const count = (sql: string): number => db.get<{ count: number }>(`SELECT count(*) AS count ${sql}`, id)?.count ?? 0;
  const jobs = "FROM jobs WHERE jobs.job ->> '$.origin.conversation' = ?1";
  return db.transaction(() => {
    // A one-off job that has fired would be removed when its run ends. That run is deleted below, so remove the job
    // now.
    db.run(
      `DELETE FROM jobs WHERE due_at IS NULL AND job ->> 'paused' IS NULL AND job ->> '$.timing.kind' = 'at'
         AND (job ->> '$.origin.conversation' = ?1 OR ?1 || '#job-' || id IN (SELECT lane FROM inbox))`,
      id,
    );
    const counts = { messages: count(`FROM messages WHERE ${within("conversation")}`), jobs: count(jobs) };
    for (const sql of [
      `DELETE FROM previews WHERE entry IN (SELECT id FROM inbox WHERE ${within("lane")}
         UNION SELECT letter ->> 'closes' FROM outbox WHERE conversation = ?1)`,
      `DELETE FROM inbox WHERE ${within("lane")}`,
      "DELETE FROM outbox WHERE conversation = ?1",
      `DELETE FROM job_runs WHERE job IN (SELECT jobs.id ${jobs})`,
      `UPDATE requests SET conversation = '${DELETED}', turn = NULL WHERE ${within("conversation")}`,
      // Its messages, their words in the index, its skill loads and its readings go with it.
      `DELETE FROM conversations WHERE ${within("id")}`,
    ]) {
      db.run(sql, id);
    }
    return counts;
  });
}

/**
 * Erases deleted data from the files on disk. The search index keeps deleted words until it is merged, pages keep old
 * copies of moved rows, and the write-ahead log keeps old pages. Returns whether that log could be emptied.
 */
export function scrub(db: Database): boolean {
  db.exec("INSERT INTO message_words (message_words) VALUES ('optimize')");
  // The copy that this makes is as large as the database.
  db.exec("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY");
  // A checkpoint that meets another one gives up at once.
  for (let attempt = 0; attempt < 3; attempt++) {
    if (db.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")?.busy === 0) return true;
    sleepSync(300);
  }
  return false;
}
