import { textOf, type Message } from "../domain/messages.ts";
import type { Audience } from "../domain/work.ts";
import type { Database } from "./database.ts";
import { spaced } from "./messages.ts";

export interface Recollection {
  conversation: string;
  at: number;
  role: Message["role"];
  text: string;
}

/** What was said before an audience that has any of the words, the best match first. */
export function searchMessages(db: Database, audience: Audience, words: string[], limit: number): Recollection[] {
  // In quotes a word is a phrase, and never an operator.
  const query = words.map((word) => `"${spaced(word).replaceAll('"', " ")}"`).join(" OR ");
  const rows = db.all<{ conversation: string; at: number; body: string }>(
    `SELECT conversation, at, body FROM (
       SELECT id, bm25(message_words) AS score FROM message_words JOIN messages ON id = message_words.rowid
       WHERE message_words MATCH ? AND audience = ? ORDER BY score, id DESC LIMIT ?
     ) AS best JOIN messages USING (id) ORDER BY score, id DESC`,
    query,
    audience,
    limit,
  );
  return rows.map(({ conversation, at, body }) => {
    const message = JSON.parse(body) as Message;
    return { conversation, at, role: message.role, text: textOf(message) };
  });
}
