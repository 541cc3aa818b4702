// A group that its platform gives a new id keeps the old one here. Its history, memory, files and jobs then stay
// together, even in the middle of a turn, and the paths in them stay true. The channel sends to the new id.
import { findCursor, saveCursor } from "./cursors.ts";
import type { Database } from "./database.ts";

/** Moves are stored in the `cursors` table, under this channel name. */
const MOVED = "moved-chats";

/** If the new id already has a history of its own, that is the more recent one, and it stays in use. */
export function recordMove(db: Database, channel: string, from: string, to: string): void {
  const first = firstIdOf(db, channel, from);
  if (isInUse(db, channel, first) && !isInUse(db, channel, to)) saveCursor(db, MOVED, `${channel}:${to}`, first);
}

/** The id under which a chat's things are stored. */
export function firstIdOf(db: Database, channel: string, chat: string): string {
  return findCursor(db, MOVED, `${channel}:${chat}`) ?? chat;
}

function isInUse(db: Database, channel: string, chat: string): boolean {
  const sql = `SELECT 1 FROM conversations WHERE audience = ?1
               UNION ALL SELECT 1 FROM inbox WHERE work ->> '$.origin.audience' = ?1
               UNION ALL SELECT 1 FROM jobs WHERE job ->> '$.origin.audience' = ?1 LIMIT 1`;
  return db.get(sql, `group:${channel}:${chat}`) !== undefined;
}
