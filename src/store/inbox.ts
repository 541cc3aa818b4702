import { laneOf, type Work } from "../domain/work.ts";
import type { Database } from "./database.ts";

export interface InboxEntry {
  id: number;
  work: Work;
  at: number;
  /** How often it has been started without getting anywhere. */
  attempts: number;
  /** Set once its message is in the history. */
  turn: number | undefined;
}

interface Row {
  id: number;
  work: string;
  at: number;
  attempts: number;
  turn: number | null;
}

function toEntry({ id, work, at, attempts, turn }: Row): InboxEntry {
  return { id, work: JSON.parse(work) as Work, at, attempts, turn: turn ?? undefined };
}

/**
 * Gives this connection an inbox that ends with it: a temporary table hides the lasting one. A terminal's work is not
 * for the gateway to resume, nor the gateway's for a terminal.
 */
export function useOwnInbox(db: Database): void {
  const schema = db.get<{ sql: string }>("SELECT sql FROM sqlite_schema WHERE name = 'inbox'")?.sql ?? "";
  db.exec(schema.replace("CREATE TABLE", "CREATE TEMP TABLE IF NOT EXISTS"));
}

export function addEntry(db: Database, work: Work): number {
  return db.run("INSERT INTO inbox (lane, work, at) VALUES (?, ?, ?)", laneOf(work), JSON.stringify(work), Date.now())
    .id;
}

export function entryAfter(db: Database, lane: string, id: number): InboxEntry | undefined {
  const row = db.get<Row>("SELECT * FROM inbox WHERE lane = ? AND id > ? ORDER BY id LIMIT 1", lane, id);
  return row && toEntry(row);
}

export function entriesAfter(db: Database, lane: string, id: number, limit: number): InboxEntry[] {
  return db.all<Row>("SELECT * FROM inbox WHERE lane = ? AND id > ? ORDER BY id LIMIT ?", lane, id, limit).map(toEntry);
}

export function lastEntry(db: Database, lane: string): InboxEntry | undefined {
  const row = db.get<Row>("SELECT * FROM inbox WHERE lane = ? ORDER BY id DESC LIMIT 1", lane);
  return row && toEntry(row);
}

/** The work of a conversation, and of the lanes beside it. "$" is the character after "#". */
export function entriesOf(db: Database, conversation: string): InboxEntry[] {
  const sql = "SELECT * FROM inbox WHERE lane = ?1 OR (lane > ?1 || '#' AND lane < ?1 || '$') ORDER BY id";
  return db.all<Row>(sql, conversation).map(toEntry);
}

export function waitingLanes(db: Database): string[] {
  return db.all<{ lane: string }>("SELECT lane FROM inbox GROUP BY lane ORDER BY min(id)").map((row) => row.lane);
}

export function countWaiting(db: Database, lane: string): number {
  return db.get<{ count: number }>("SELECT count(*) AS count FROM inbox WHERE lane = ?", lane)?.count ?? 0;
}

/** Returns whether the entry is still there. */
export function setAttempts(db: Database, id: number, attempts: number): boolean {
  return db.run("UPDATE inbox SET attempts = ? WHERE id = ?", attempts, id).changes > 0;
}

export function setTurn(db: Database, id: number, turn: number): void {
  db.run("UPDATE inbox SET turn = ? WHERE id = ?", turn, id);
}

/** Returns whether the entry was there. */
export function removeEntry(db: Database, id: number): boolean {
  return db.run("DELETE FROM inbox WHERE id = ?", id).changes > 0;
}

/** Whether this is the first time that the key is seen. */
export function takeReceipt(db: Database, key: string): boolean {
  return db.run("INSERT OR IGNORE INTO receipts VALUES (?, ?)", key, Date.now()).changes > 0;
}

/** Whether this version of something differs from the one seen last. "$" is the character after "#". */
export function takeVersionReceipt(db: Database, name: string, version: string): boolean {
  const key = `${name}#${version}`;
  db.run("DELETE FROM receipts WHERE key > ?1 || '#' AND key < ?1 || '$' AND key != ?2", name, key);
  return takeReceipt(db, key);
}
