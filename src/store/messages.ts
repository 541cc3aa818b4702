// The messages of all conversations, with their images and a full-text index.
import { textOf, type Message, type Content, type ImageInfo } from "../domain/messages.ts";
import type { Audience } from "../domain/work.ts";
import { spaceOutCharacters } from "../lib/text/unspaced.ts";
import type { Database } from "./database.ts";

export interface StoredImage extends ImageInfo {
  /** The length of its data, in base64. */
  size: number;
}

export interface StoredMessage {
  id: number;
  turn: number;
  at: number;
  /** `withImages` adds the images' data. */
  message: Message<StoredImage>;
}

export interface NewMessage {
  conversation: string;
  audience: Audience;
  /** Absent for the message that begins a turn. */
  turn?: number;
  at: number;
  message: Message;
}

export function appendMessage(db: Database, { conversation, audience, turn, at, message }: NewMessage): StoredMessage {
  return db.transaction(() => {
    const sql = "INSERT INTO messages (conversation, audience, turn, at, body) VALUES (?, ?, ?, ?, ?)";
    const lean = withoutImageData(message);
    const { id } = db.run(sql, conversation, audience, turn, at, JSON.stringify(lean));
    for (const [position, block] of message.content.entries()) {
      if (block.type === "image") db.run("INSERT INTO images VALUES (?, ?, ?)", id, position, block.base64);
    }
    // Only what was said in a chat is indexed. Tool output and background lanes (with "#" in their id) are not.
    const said = message.role === "tool" || conversation.includes("#") ? "" : textOf(message);
    if (said) db.run("INSERT INTO message_words (rowid, words) VALUES (?, ?)", id, indexForm(said));
    return { id, turn: turn ?? id, at, message: lean };
  });
}

function withoutImageData(message: Message): Message<StoredImage> {
  if (message.role === "assistant") return message;
  const content = message.content.map((block) =>
    block.type === "image" ? { type: block.type, mediaType: block.mediaType, size: block.base64.length } : block,
  );
  return { ...message, content };
}

/** The message as it was given to `appendMessage`. */
export function withImages(db: Database, { id, message }: Pick<StoredMessage, "id" | "message">): Message {
  if (message.role === "assistant") return message;
  const sql = "SELECT base64 FROM images WHERE message = ? AND position = ?";
  const content = message.content.map((block, position): Content => {
    if (block.type === "text") return block;
    return {
      type: "image",
      mediaType: block.mediaType,
      base64: db.get<{ base64: string }>(sql, id, position)?.base64 ?? "",
    };
  });
  return { ...message, content };
}

/** A conversation's messages from `firstId` on, in order. A `limit` of -1 means all of them. */
export function messagesFrom(db: Database, conversation: string, firstId: number, limit = -1): StoredMessage[] {
  const sql =
    "SELECT id, coalesce(turn, id) AS turn, at, body FROM messages WHERE conversation = ? AND id >= ? ORDER BY id LIMIT ?";
  const rows = db.all<{ id: number; turn: number; at: number; body: string }>(sql, conversation, firstId, limit);
  return rows.map(({ id, turn, at, body }) => ({ id, turn, at, message: JSON.parse(body) as Message<StoredImage> }));
}

export function lastMessage(db: Database, conversation: string): { id: number; turn: number } | undefined {
  const sql = "SELECT id, coalesce(turn, id) AS turn FROM messages WHERE conversation = ? ORDER BY id DESC LIMIT 1";
  return db.get(sql, conversation);
}

/** Text as the search index holds it. A query must be put in the same form. */
function indexForm(text: string): string {
  return spaceOutCharacters(text).replaceAll("\0", " ");
}

export interface FoundMessage {
  conversation: string;
  at: number;
  role: Message["role"];
  text: string;
}

/** The messages of one audience that contain any of the words, the best match first. */
export function searchMessages(db: Database, audience: Audience, words: string[], limit: number): FoundMessage[] {
  // In quotes a word is a phrase, and never an operator.
  const query = words.map((word) => `"${indexForm(word).replaceAll('"', " ")}"`).join(" OR ");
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
