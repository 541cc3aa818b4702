// Reads the owner's latest turns for the review that drafts proposals, and keeps how far that review has got.
import { channelNames } from "../channels/registry.ts";
import { TERMINAL_CHANNEL } from "../domain/channel.ts";
import type { AnyMessage } from "../domain/messages.ts";
import { WEB_CHANNEL } from "../domain/web-chat.ts";
import { findCursor, saveCursor } from "./cursors.ts";
import type { Database } from "./database.ts";

/** Only this many of the latest messages are ever looked at. */
const RECENT_MESSAGES = 2000;

/** A session that the owner has named at a terminal may have no channel in its id. */
const OWN_CHANNELS = ["", ...[TERMINAL_CHANNEL, WEB_CHANNEL, ...channelNames()].map((name) => `${name}:`)];

/** The owner's direct chats and terminals. Background lanes are left out, and so is what programs send, as to a webhook. */
const IN_OWN_CHAT = `audience = 'private' AND instr(conversation, '#') = 0
  AND substr(conversation, 1, instr(conversation, ':')) IN (${OWN_CHANNELS.map((prefix) => `'${prefix}'`).join(", ")})
  AND id > max(?, (SELECT max(id) FROM messages) - ${RECENT_MESSAGES})`;

export interface OwnerTurn {
  /** The id of its first message. */
  id: number;
  conversation: string;
  at: number;
  messages: AnyMessage[];
}

/** The turns that began after a message, in order. */
export function ownerTurnsAfter(db: Database, messageId: number): OwnerTurn[] {
  const sql = `SELECT id, conversation, turn, at, body FROM messages NOT INDEXED WHERE ${IN_OWN_CHAT} ORDER BY id`;
  const turns = new Map<number, OwnerTurn>();
  type Row = Omit<OwnerTurn, "messages"> & { turn: number | null; body: string };
  for (const { turn, body, ...start } of db.all<Row>(sql, messageId)) {
    if (turn === null) turns.set(start.id, { ...start, messages: [] });
    turns.get(turn ?? start.id)?.messages.push(JSON.parse(body) as AnyMessage);
  }
  return [...turns.values()];
}

/** The id of the turn before that one in its conversation. */
export function turnBefore(db: Database, { conversation, id }: OwnerTurn): number | undefined {
  const sql =
    "SELECT coalesce(turn, id) AS turn FROM messages WHERE conversation = ? AND id < ? AND audience = 'private' ORDER BY id DESC LIMIT 1";
  return db.get<{ turn: number }>(sql, conversation, id)?.turn;
}

/** The latest loads of skills in a conversation, up to and in that turn, the latest first. */
export function loadsUpTo(db: Database, { conversation, id }: OwnerTurn): { turn: number; path: string }[] {
  return db.all(
    "SELECT turn, path FROM skill_loads WHERE conversation = ? AND turn <= ? ORDER BY id DESC LIMIT 20",
    conversation,
    id,
  );
}

/** The id of the last message that a review has seen. */
export function reviewedUpTo(db: Database): number {
  return Number(findCursor(db, "proposals", "reviewed") ?? 0);
}

export function setReviewedUpTo(db: Database, messageId: number): void {
  saveCursor(db, "proposals", "reviewed", String(messageId));
}

/** The last message in the owner's chats, unless a review has seen it. */
export function lastUnreviewed(db: Database): { id: number; at: number } | undefined {
  return db.get(
    `SELECT id, at FROM messages NOT INDEXED WHERE ${IN_OWN_CHAT} ORDER BY id DESC LIMIT 1`,
    reviewedUpTo(db),
  );
}

/** Whether a message of the owner's is still being answered. */
export function isOwnerWaiting(db: Database): boolean {
  const sql =
    "SELECT 1 FROM inbox WHERE work ->> 'kind' = 'message' AND work ->> '$.origin.audience' = 'private' LIMIT 1";
  return db.get(sql) !== undefined;
}
