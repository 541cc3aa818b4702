// The console's chats: what each shows, and copies of its files.
import { randomUUID } from "node:crypto";
import type { Button, TextFormat } from "../domain/channel.ts";
import { callsOf } from "../domain/messages.ts";
import type { DiffEvent } from "../domain/tool.ts";
import { DAY_MS } from "../lib/durations.ts";
import { findConversation, saveConversation } from "./conversations.ts";
import type { Database } from "./database.ts";
import { streamMessages } from "./sessions.ts";

export interface WebFile {
  id: string;
  name: string;
  size: number;
}

/** One thing that a chat shows. It is stored as JSON, so a field can be renamed only through a migration. */
export type WebItemBody =
  | { kind: "user"; text: string; files: WebFile[] }
  | { kind: "reply"; text: string; format: TextFormat; failed?: boolean; buttons?: Button[] }
  | { kind: "file"; file: WebFile; path: string }
  /** The id of a message in the history that calls tools, or holds a tool's result. */
  | { kind: "step"; message: number }
  | ({ kind: "diff" } & Omit<DiffEvent, "type">);

export interface WebItem {
  id: number;
  key: string | undefined;
  at: number;
  body: WebItemBody;
}

export interface WebChatRow {
  conversation: string;
  title: string | undefined;
  updatedAt: number;
  unread: boolean;
}

/** Returns false if an item with this key is there already. The chat is created by its first item. */
export function addWebItem(db: Database, conversation: string, body: WebItemBody, key?: string): boolean {
  return db.transaction(() => {
    if (key !== undefined && db.get("SELECT 1 FROM web_items WHERE key = ?", key)) return false;
    if (!findConversation(db, conversation)) {
      saveConversation(db, { id: conversation, audience: "private", state: { opened: 0, start: 0 } });
    }
    db.run("INSERT OR IGNORE INTO web_chats (conversation) VALUES (?)", conversation);
    addNewSteps(db, conversation);
    insertItem(db, conversation, body, Date.now(), key);
    return true;
  });
}

function insertItem(db: Database, conversation: string, body: WebItemBody, at: number, key?: string): void {
  const sql = "INSERT INTO web_items (conversation, key, at, body) VALUES (?, ?, ?, ?)";
  db.run(sql, conversation, key, at, JSON.stringify(body));
}

/** Catches up with the history's tool calls and results. So a crash just after one was stored loses nothing here. */
export function addNewSteps(db: Database, conversation: string): void {
  const chat = db.get<{ last: number }>("SELECT steps_to AS last FROM web_chats WHERE conversation = ?", conversation);
  if (!chat) return;
  let { last } = chat;
  for (const { id, at, message } of streamMessages(db, conversation, last + 1)) {
    const isStep = message.role === "tool" || callsOf(message).length > 0;
    if (isStep) insertItem(db, conversation, { kind: "step", message: id }, at);
    last = id;
  }
  db.run("UPDATE web_chats SET steps_to = ? WHERE conversation = ?", last, conversation);
}

/** The latest `limit` items between two ids, the oldest first. */
export function webItemsBetween(
  db: Database,
  conversation: string,
  { after = 0, before = Number.MAX_SAFE_INTEGER, limit }: { after?: number; before?: number; limit: number },
): WebItem[] {
  const sql =
    "SELECT id, key, at, body FROM web_items WHERE conversation = ? AND id > ? AND id < ? ORDER BY id DESC LIMIT ?";
  return db
    .all<{ id: number; key: string | null; at: number; body: string }>(sql, conversation, after, before, limit)
    .map(({ id, key, at, body }) => ({ id, key: key ?? undefined, at, body: JSON.parse(body) as WebItemBody }))
    .toReversed();
}

/** The most recently active first. */
export function allWebChats(db: Database): WebChatRow[] {
  const rows = db.all<{ conversation: string; title: string | null; updatedAt: number; unread: number }>(
    `SELECT chat.conversation, title, at AS updatedAt, id > read_to AS unread FROM web_chats AS chat
     JOIN web_items ON id = (SELECT max(id) FROM web_items WHERE conversation = chat.conversation) ORDER BY id DESC`,
  );
  return rows.map((row) => ({
    ...row,
    title: row.title === null ? undefined : (JSON.parse(row.title) as string),
    unread: row.unread === 1,
  }));
}

/** Returns whether the title was set. */
export function setWebTitle(
  db: Database,
  conversation: string,
  title: string,
  { replace }: { replace: boolean },
): boolean {
  const sql = "UPDATE web_chats SET title = ? WHERE conversation = ? AND (? OR title IS NULL)";
  return db.run(sql, JSON.stringify(title), conversation, Number(replace)).changes > 0;
}

export function markWebChatRead(db: Database, conversation: string, item: number): void {
  db.run("UPDATE web_chats SET read_to = max(read_to, ?) WHERE conversation = ?", item, conversation);
}

/** The originals are in the workspace, so beyond this size the oldest copies go. */
const KEPT_BYTES = 256 * 2 ** 20;

export function addWebFile(db: Database, name: string, bytes: Uint8Array): WebFile {
  const id = randomUUID();
  db.transaction(() => {
    // Nothing goes while a message that may need it still waits.
    db.run(
      `DELETE FROM web_files WHERE at < ?1 AND coalesce(conversation, '') NOT IN (SELECT lane FROM inbox) AND (
         conversation IS NULL OR id IN (
           SELECT id FROM (SELECT id, sum(length(bytes)) OVER (ORDER BY at DESC) AS total FROM web_files) WHERE total > ?2))`,
      Date.now() - DAY_MS,
      KEPT_BYTES,
    );
    db.run("INSERT INTO web_files VALUES (?, NULL, ?, ?, ?)", id, Date.now(), JSON.stringify(name), bytes);
  });
  return { id, name, size: bytes.length };
}

/** From now on the file is kept with the chat, and deleted with it. */
export function attachWebFile(db: Database, id: string, conversation: string): void {
  db.run("UPDATE web_files SET conversation = ? WHERE id = ? AND conversation IS NULL", conversation, id);
}

export function findWebFile(db: Database, id: string): WebFile | undefined {
  const row = db.get<WebFile>("SELECT id, name, length(bytes) AS size FROM web_files WHERE id = ?", id);
  return row && { ...row, name: JSON.parse(row.name) as string };
}

export function webFileBytes(db: Database, id: string): Uint8Array | undefined {
  return db.get<{ bytes: Uint8Array }>("SELECT bytes FROM web_files WHERE id = ?", id)?.bytes;
}
