// Changes to skills that the assistant has drafted, and the turns of the owner's that they are drafted from.
import { channelNames } from "../channels/registry.ts";
import { TERMINAL_CHANNEL } from "../domain/channel.ts";
import type { AnyMessage } from "../domain/messages.ts";
import type { Proposal, ProposalState } from "../domain/proposal.ts";
import { WEB_CHANNEL } from "../domain/web-chat.ts";
import { findCursor, saveCursor } from "./cursors.ts";
import type { Database } from "./database.ts";

/** What accepting writes. `before` is the fingerprint of the file that it replaces, and is absent for a new file. */
export interface ProposedFile {
  path: string;
  text: string;
  before?: string;
}

export interface StoredProposal extends Proposal {
  /** The skill's folder when it was drafted. Absent for a new skill. */
  folder?: string;
  /** Emptied once it is decided. */
  files: ProposedFile[];
}

export type NewProposal = Omit<StoredProposal, "id">;

export function addProposal(db: Database, { conversation, at, state, ...body }: NewProposal): number {
  const sql =
    "INSERT INTO skill_proposals (conversation, at, state, body) SELECT id, ?, ?, ? FROM conversations WHERE id = ?";
  const { changes, id } = db.run(sql, at, state, JSON.stringify(body), conversation);
  // The conversation may have been deleted while the draft was tested.
  return changes > 0 ? id : 0;
}

/** The newest first. */
export function allProposals(db: Database): StoredProposal[] {
  const rows = db.all<Pick<Proposal, "id" | "conversation" | "at" | "state"> & { body: string }>(
    "SELECT id, conversation, at, state, body FROM skill_proposals ORDER BY id DESC",
  );
  return rows.map(({ body, ...row }) => ({ ...(JSON.parse(body) as StoredProposal), ...row }));
}

export function countOpenProposals(db: Database): number {
  return db.get<{ count: number }>("SELECT count(*) AS count FROM skill_proposals WHERE state = 'open'")?.count ?? 0;
}

export function closeProposal(db: Database, id: number, state: ProposalState): void {
  db.run("UPDATE skill_proposals SET state = ?, body = json_set(body, '$.files', json('[]')) WHERE id = ?", state, id);
}

/** The open proposals that have not been put to the owner. */
export function unofferedProposals(db: Database): number[] {
  return db
    .all<{ id: number }>("SELECT id FROM skill_proposals WHERE state = 'open' AND NOT offered")
    .map(({ id }) => id);
}

export function markOffered(db: Database, id: number): void {
  db.run("UPDATE skill_proposals SET offered = 1 WHERE id = ?", id);
}

export function pruneProposals(db: Database, before: number): void {
  db.run("DELETE FROM skill_proposals WHERE state <> 'open' AND at < ?", before);
}

/** Only this many of the latest messages are ever looked at. */
const RECENT_MESSAGES = 2000;
/** A session that the owner has named at a terminal may have no channel in its id. */
const OWN_CHANNELS = ["", ...[TERMINAL_CHANNEL, WEB_CHANNEL, ...channelNames()].map((name) => `${name}:`)];
/** The owner's direct chats and terminals. Background lanes are left out, and so is what programs send, as to a webhook. */
const IN_OWN_CHAT = `audience = 'private' AND instr(conversation, '#') = 0
  AND substr(conversation, 1, instr(conversation, ':')) IN (${OWN_CHANNELS.map((prefix) => `'${prefix}'`).join(", ")})
  AND id > max(?, (SELECT max(id) FROM messages) - ${RECENT_MESSAGES})`;

export interface OwnerTurn {
  /** That of its first message. */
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
