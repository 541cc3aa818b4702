// The outbox: replies wait here until their platform has accepted them, so that a crash or an outage loses none.
import { randomBytes } from "node:crypto";
import { conversationAt, type Address, type Button, type TextFormat } from "../domain/channel.ts";
import { formatOf, type Reply } from "../domain/work.ts";
import { findCursor, saveCursor } from "./cursors.ts";
import type { Database } from "./database.ts";

/** How a message is to be treated, beyond what it says. */
interface Handling {
  /** The inbox entry whose preview this replaces. */
  closes?: number;
  /** An owner asked for it. */
  byOwner?: boolean;
  /**
   * What to do if its chat refuses it. By default the owner is told. This is set when the message is itself such a
   * report, or when the owner has already been told.
   */
  onRefusal?: "retry" | "retry-then-log" | "log";
}

/** The JSON in the `letter` column. */
interface Stored extends Handling {
  address: Address;
  text: string;
  /** Markdown, if absent. */
  format?: TextFormat;
  /** It says why a turn failed. */
  failed?: true;
  run?: number;
  fileName?: string;
  buttons?: Button[];
  /** Lets a platform tell a repeated send from a new one. */
  nonce: string;
}

export interface OutboxMessage extends Stored {
  id: number;
  file: Uint8Array | null;
  partsSent: number;
}

/** Rate limits are per chat, whatever the topic. */
export function chatOf({ channel, chat }: Address): string {
  return `${channel}:${chat}`;
}

/** The one way into the outbox. In the gateway it also starts the delivery. Another process has to wake the gateway. */
export function addToOutbox(db: Database, address: Address, reply: Reply, handling: Handling = {}): void {
  const { text, run, file, buttons } = reply;
  const stored: Stored = {
    address,
    text,
    format: formatOf(reply),
    failed: reply.kind === "failure" || undefined,
    run,
    fileName: file?.name,
    buttons,
    nonce: newNonce(),
    ...handling,
  };
  const sql = "INSERT INTO outbox (chat, conversation, letter, file) VALUES (?, ?, ?, ?)";
  db.run(sql, chatOf(address), conversationAt(address), JSON.stringify(stored), file?.bytes);
  for (const listener of db.outboxListeners) listener(chatOf(address));
}

export function nextInOutbox(db: Database, chat: string): OutboxMessage | undefined {
  const sql = "SELECT id, letter, file, parts_sent AS partsSent FROM outbox WHERE chat = ? ORDER BY id LIMIT 1";
  const row = db.get<{ id: number; letter: string; file: Uint8Array | null; partsSent: number }>(sql, chat);
  return row && { ...(JSON.parse(row.letter) as Stored), id: row.id, file: row.file, partsSent: row.partsSent };
}

export function waitingChats(db: Database): string[] {
  return db.all<{ chat: string }>("SELECT DISTINCT chat FROM outbox").map((row) => row.chat);
}

export function setPartsSent(db: Database, id: number, count: number): void {
  db.run("UPDATE outbox SET parts_sent = ? WHERE id = ?", count, id);
}

export function markReported(db: Database, id: number): void {
  db.run("UPDATE outbox SET letter = json_set(letter, '$.onRefusal', 'log') WHERE id = ?", id);
}

export function removeFromOutbox(db: Database, { id, closes, address }: OutboxMessage): void {
  db.transaction(() => {
    db.run("DELETE FROM outbox WHERE id = ?", id);
    forgetUnconfirmed(db, address);
    db.run("DELETE FROM previews WHERE entry = ?", closes);
    db.run("UPDATE previews SET overtaken = 1 WHERE conversation = ?", conversationAt(address));
  });
}

/** A send that has begun, and is not known to have failed. A chat sends one thing at a time, so it has at most one. */
export interface UnconfirmedSend {
  nonce: string;
  at: number;
  /** The message that a text's second copy is edited into. */
  placeholder?: string;
  /** A file's second copy has been tried too. */
  repeated?: boolean;
}

/**
 * These are stored in the `cursors` table, under this channel name. In the outbox row, each update would rewrite the
 * message's whole text or file.
 */
const UNCONFIRMED = "unconfirmed-sends";

export function findUnconfirmed(db: Database, address: Address, nonce: string): UnconfirmedSend | undefined {
  const stored = findCursor(db, UNCONFIRMED, chatOf(address));
  const send = stored ? (JSON.parse(stored) as UnconfirmedSend) : undefined;
  return send?.nonce === nonce ? send : undefined;
}

export function saveUnconfirmed(db: Database, address: Address, send: UnconfirmedSend): void {
  saveCursor(db, UNCONFIRMED, chatOf(address), JSON.stringify(send));
}

export function forgetUnconfirmed(db: Database, address: Address): void {
  saveCursor(db, UNCONFIRMED, chatOf(address), "");
}

export interface StoredPreview {
  nonce: string;
  message: string | null;
}

export function savePreview(db: Database, entry: number, address: Address, { nonce, message }: StoredPreview): void {
  const sql =
    "INSERT INTO previews (entry, conversation, nonce, message) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET message = excluded.message";
  db.run(sql, entry, conversationAt(address), nonce, message);
}

/** A preview is `overtaken` once another message has been sent below it. */
export function findPreview(
  db: Database,
  entry: number | undefined,
): (StoredPreview & { overtaken: number }) | undefined {
  return db.get("SELECT nonce, message, overtaken FROM previews WHERE entry = ?", entry);
}

export function newNonce(): string {
  return randomBytes(9).toString("hex");
}
