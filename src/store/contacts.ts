// The record of the hosts that commands have reached, and of the keys that were sent there.
import type { Database } from "./database.ts";

export interface StoredContact {
  conversation: string;
  turn: number | undefined;
  /** The id of the message that holds the command's call. */
  message: number | undefined;
  command: string;
  /** The skill that the key is granted to, or else the one that was loaded last. */
  skill: string | undefined;
  host: string;
  /** The variable whose real value was sent. */
  key: string | undefined;
  refused: boolean;
}

export function recordContact(db: Database, contact: StoredContact): void {
  const { conversation, turn, message, command, skill, host, key, refused } = contact;
  const sql = `INSERT INTO contacts (conversation, turn, message, at, command, skill, host, key, refused)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`;
  db.run(sql, conversation, turn, message, Date.now(), JSON.stringify(command), skill, host, key, Number(refused));
}

/** One host, with the keys that went there. It is `refused` if no connection to it was let through. */
export interface HostUse {
  host: string;
  keys: string[];
  refused: boolean;
}

const HOST_USE = `host, json_group_array(DISTINCT key) FILTER (WHERE key IS NOT NULL) AS keys, min(refused) AS refused`;
type HostRow = { host: string; keys: string; refused: number };

function hostUseOf({ host, keys, refused }: HostRow): HostUse {
  return { host, keys: JSON.parse(keys) as string[], refused: refused === 1 };
}

/** For each command of a turn. */
export function hostsOfCommands(
  db: Database,
  conversation: string,
  turn: number,
): (HostUse & { message: number | null; command: string })[] {
  const sql = `SELECT message, command, ${HOST_USE} FROM contacts WHERE conversation = ? AND turn = ?
               GROUP BY message, command, host ORDER BY min(rowid)`;
  return db
    .all<HostRow & { message: number | null; command: string }>(sql, conversation, turn)
    .map((row) => ({ ...hostUseOf(row), message: row.message, command: JSON.parse(row.command) as string }));
}

/** For each skill, with the number of commands that went there, the most used first. */
export function hostsOfSkills(db: Database): (HostUse & { skill: string; commands: number })[] {
  const sql = `SELECT skill, ${HOST_USE}, count(*) FILTER (WHERE key IS NULL) AS commands FROM contacts
               WHERE skill IS NOT NULL GROUP BY skill, host ORDER BY commands DESC, host`;
  return db
    .all<HostRow & { skill: string; commands: number }>(sql)
    .map((row) => ({ ...hostUseOf(row), skill: row.skill, commands: Math.max(1, row.commands) }));
}
