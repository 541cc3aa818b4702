// The inbox: work that has been accepted and is not finished yet. Also the receipts that keep out repeats.
import { laneOf, type Audience, type Work } from "../domain/work.ts";
import type { Database } from "./database.ts";

export const GATEWAY = "gateway";
/**
 * Owns the notes that a terminal has left behind, and postponed memory saves, until someone writes in their conversation.
 * Also a hook's runs, while they wait for an outage to end.
 */
export const NOBODY = "nobody";

/** Whose queue runs an entry. */
export type Owner = typeof GATEWAY | typeof NOBODY | `terminal-${number}`;

export interface InboxEntry {
  id: number;
  owner: Owner;
  work: Work;
  at: number;
  /** How often it has been started without getting anywhere. */
  attempts: number;
  /** Set once its message is in the history. */
  turn: number | undefined;
}

type Row = Omit<InboxEntry, "work" | "turn"> & { work: string; turn: number | null };

function select(db: Database, condition: string, ...values: (string | number)[]): InboxEntry[] {
  return db
    .all<Row>(`SELECT id, owner, work, at, attempts, turn FROM inbox WHERE ${condition}`, ...values)
    .map((row) => ({ ...row, work: JSON.parse(row.work) as Work, turn: row.turn ?? undefined }));
}

export function addEntry(db: Database, work: Work, owner: Owner = GATEWAY): number {
  const sql = "INSERT INTO inbox (lane, owner, work, at) VALUES (?, ?, ?, ?)";
  return db.run(sql, laneOf(work), owner, JSON.stringify(work), Date.now()).id;
}

export function firstEntry(db: Database, lane: string, owner: Owner): InboxEntry | undefined {
  return select(db, "lane = ? AND owner = ? ORDER BY id LIMIT 1", lane, owner)[0];
}

/** The latest entry that the gateway has in a lane. */
export function lastEntry(db: Database, lane: string): InboxEntry | undefined {
  return select(db, "lane = ? AND owner = ? ORDER BY id DESC LIMIT 1", lane, GATEWAY)[0];
}

/** The entries that wait behind this one, in its lane and its owner's queue. */
export function entriesAfter(db: Database, { id, owner, work }: InboxEntry, limit: number): InboxEntry[] {
  return select(db, "lane = ? AND owner = ? AND id > ? ORDER BY id LIMIT ?", laneOf(work), owner, id, limit);
}

/** Every owner's work in a conversation and in the lanes beside it. "$" is the character after "#". */
export function entriesOf(db: Database, conversation: string): InboxEntry[] {
  return select(db, "lane = ?1 OR (lane > ?1 || '#' AND lane < ?1 || '$') ORDER BY id", conversation);
}

/** The work that has been started, in every conversation. It is running, if its owner is. */
export function startedEntries(db: Database): InboxEntry[] {
  return select(db, "attempts > 0 ORDER BY id");
}

/** A job has one lane, beside whichever conversation it delivers to. */
export function entryOfJob(db: Database, job: string): InboxEntry | undefined {
  return select(db, "id IN (SELECT id FROM inbox WHERE substr(lane, -length(?1)) = ?1) LIMIT 1", `#job-${job}`)[0];
}

/** The condition of the index that leaves out the gateway's entries, of which there may be thousands. */
const NOT_GATEWAY = "owner != 'gateway'";

export function entriesOwnedBy(db: Database, terminal: Owner): InboxEntry[] {
  return select(db, `${NOT_GATEWAY} AND owner = ? ORDER BY id`, terminal);
}

/** The terminals that have work in the inbox. */
export function terminalOwners(db: Database): Owner[] {
  const sql = `SELECT DISTINCT owner FROM inbox WHERE ${NOT_GATEWAY} AND owner != ?`;
  return db.all<{ owner: Owner }>(sql, NOBODY).map((row) => row.owner);
}

export function transferEntries(
  db: Database,
  { from, to, lane, audience }: { from: Owner; to: Owner; lane: string; audience: Audience },
): void {
  const sql = "UPDATE inbox SET owner = ? WHERE lane = ? AND owner = ? AND work ->> '$.origin.audience' = ?";
  db.run(sql, to, lane, from, audience);
}

export function waitingLanes(db: Database, owner: Owner): string[] {
  const sql = "SELECT lane FROM inbox WHERE owner = ? GROUP BY lane ORDER BY min(id)";
  return db.all<{ lane: string }>(sql, owner).map((row) => row.lane);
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

export function hasReceipt(db: Database, key: string): boolean {
  return db.get("SELECT 1 FROM receipts WHERE key = ?", key) !== undefined;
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
