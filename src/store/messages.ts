// The messages of all conversations, with their images.
import type { Message, Content, ImageInfo } from "../domain/messages.ts";
import type { Audience } from "../domain/work.ts";
import type { Database } from "./database.ts";
import { indexMessages } from "./said.ts";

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

export function appendMessage(db: Database, added: NewMessage): StoredMessage {
  return db.transaction(() => {
    const stored = insertMessage(db, added);
    indexMessages(db, [{ ...added, id: stored.id }]);
    return stored;
  });
}

/** Appends many messages, which is quicker than one by one. Each user's message begins a turn. Returns the last id. */
export function appendTranscript(
  db: Database,
  { conversation, audience }: Pick<NewMessage, "conversation" | "audience">,
  transcript: Pick<NewMessage, "at" | "message">[],
): number {
  return db.transaction(() => {
    let last = lastMessage(db, conversation);
    const rows = transcript.map(({ at, message }) => {
      const added = { conversation, audience, turn: message.role === "user" ? undefined : last?.turn, at, message };
      last = insertMessage(db, added);
      return { ...added, id: last.id };
    });
    indexMessages(db, rows);
    return last?.id ?? 0;
  });
}

function insertMessage(db: Database, { conversation, audience, turn, at, message }: NewMessage): StoredMessage {
  const sql = "INSERT INTO messages (conversation, audience, turn, at, body) VALUES (?, ?, ?, ?, ?)";
  const lean = withoutImageData(message);
  const { id } = db.run(sql, conversation, audience, turn, at, JSON.stringify(lean));
  for (const [position, block] of message.content.entries()) {
    if (block.type === "image") db.run("INSERT INTO images VALUES (?, ?, ?)", id, position, block.base64);
  }
  return { id, turn: turn ?? id, at, message: lean };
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
  // Every turn reads its whole context. One JSON text crosses from the driver several times faster than rows do.
  const found = db.get<{ list: string | null }>(
    `SELECT group_concat('{"id":' || id || ',"turn":' || turn || ',"at":' || at || ',"message":' || body || '}') AS list
     FROM (SELECT id, coalesce(turn, id) AS turn, at, body FROM messages
           WHERE conversation = ? AND id >= ? ORDER BY id LIMIT ?)`,
    conversation,
    firstId,
    limit,
  );
  return (JSON.parse(`[${found?.list ?? ""}]`) as StoredMessage[]).toSorted((a, b) => a.id - b.id);
}

export function lastMessage(db: Database, conversation: string): { id: number; turn: number } | undefined {
  const sql = "SELECT id, coalesce(turn, id) AS turn FROM messages WHERE conversation = ? ORDER BY id DESC LIMIT 1";
  return db.get(sql, conversation);
}
