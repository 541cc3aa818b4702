// The people who have written to the bot, their roles, and pairing codes.
import type { Sender } from "../domain/channel.ts";
import { HOUR_MS } from "../lib/durations.ts";
import type { Database } from "./database.ts";

export type Role = "owner" | "guest";

export interface Person {
  channel: string;
  sender: Sender;
  /** Their direct chat, once they have written there. */
  chat: string | undefined;
  /** What pairing made them. The config's `allowFrom` is not recorded here. */
  role: Role | undefined;
}

export interface PairingCode {
  code: string;
  channel: string;
  /** The id of the person who asked to pair. Null for an invitation, which anyone who has the code can use. */
  person: string | null;
  denied: number;
  expiresAt: number;
}

interface Row {
  channel: string;
  sender: string;
  chat: string | null;
  role: Role | null;
}

function toPerson({ channel, sender, chat, role }: Row): Person {
  return { channel, sender: JSON.parse(sender) as Sender, chat: chat ?? undefined, role: role ?? undefined };
}

export function savePerson(db: Database, channel: string, sender: Sender, chat: string | undefined): void {
  db.run(
    `INSERT INTO people VALUES (?1, ?2, ?3, ?4, NULL, ?5)
     ON CONFLICT DO UPDATE SET sender = ?3, chat = coalesce(?4, chat), seen_at = ?5`,
    channel,
    sender.id,
    JSON.stringify(sender),
    chat,
    Date.now(),
  );
}

export function findPerson(db: Database, channel: string, id: string): Person | undefined {
  const row = db.get<Row>("SELECT * FROM people WHERE channel = ? AND id = ?", channel, id);
  return row && toPerson(row);
}

/** The most recently seen first. */
export function allPeople(db: Database): Person[] {
  return db.all<Row>("SELECT * FROM people ORDER BY seen_at DESC").map(toPerson);
}

export function setRole(db: Database, channel: string, id: string, role: Role | undefined): void {
  db.run("UPDATE people SET role = ? WHERE channel = ? AND id = ?", role, channel, id);
}

/** The id that a user name has been tied to. */
export function tiedId(db: Database, channel: string, name: string): string | undefined {
  return db.get<{ id: string }>("SELECT id FROM user_names WHERE channel = ? AND name = ?", channel, name)?.id;
}

export function tieName(db: Database, channel: string, name: string, id: string): void {
  db.run("INSERT OR IGNORE INTO user_names VALUES (?, ?, ?)", channel, name, id);
}

/** Of the people who had this user name when they last wrote, the id of the one who was recorded first. */
export function firstIdNamed(db: Database, channel: string, name: string): string | undefined {
  const sql = "SELECT id FROM people WHERE channel = ? AND lower(sender ->> 'username') = ? ORDER BY rowid LIMIT 1";
  return db.get<{ id: string }>(sql, channel, name)?.id;
}

/** A code that would last for longer than this was made by a clock that was ahead, and does not count. */
const LONGEST_CODE_MS = 2 * HOUR_MS;

export function liveCodes(db: Database): PairingCode[] {
  const sql =
    "SELECT code, channel, person, denied, expires_at AS expiresAt FROM pairing_codes WHERE expires_at > ? AND expires_at < ? ORDER BY expires_at";
  return db.all(sql, Date.now(), Date.now() + LONGEST_CODE_MS);
}

export function saveCode(db: Database, { code, channel, person, denied, expiresAt }: PairingCode): void {
  db.run("DELETE FROM pairing_codes WHERE expires_at <= ?", Date.now());
  db.run("REPLACE INTO pairing_codes VALUES (?, ?, ?, ?, ?)", code, channel, person, denied, expiresAt);
}

export function removeCode(db: Database, code: string): void {
  db.run("DELETE FROM pairing_codes WHERE code = ?", code);
}
