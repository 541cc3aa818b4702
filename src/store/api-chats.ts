// Which stored conversation an API client's history stands for.
import type { Database } from "./database.ts";

/** Takes the conversation that has this history, so that no second request goes on with it at the same time. */
export function takeApiChat(db: Database, history: string): string | undefined {
  const sql = `UPDATE api_chats SET history = NULL, used_at = ?2
               WHERE rowid = (SELECT max(rowid) FROM api_chats WHERE history = ?1) RETURNING conversation`;
  return db.get<{ conversation: string }>(sql, history, Date.now())?.conversation;
}

/** Without a history, no request goes on with the conversation. Nothing is saved for one that was never stored. */
export function saveApiChat(db: Database, conversation: string, history: string | undefined): void {
  db.run("REPLACE INTO api_chats SELECT id, ?, ? FROM conversations WHERE id = ?", history, Date.now(), conversation);
}

export function idleApiChats(db: Database, before: number): string[] {
  const sql = "SELECT conversation FROM api_chats WHERE used_at < ?";
  return db.all<{ conversation: string }>(sql, before).map(({ conversation }) => conversation);
}

/** Deletes a conversation's copy of the client's history. The turns that were taken in it stay. */
export function closeApiChat(db: Database, conversation: string): void {
  db.run("DELETE FROM messages WHERE conversation = ? AND body ->> 'copied'", conversation);
  db.run("DELETE FROM api_chats WHERE conversation = ?", conversation);
}
