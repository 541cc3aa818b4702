// The browsers that are logged in to the console, and the links that log one in. Only hashes of their keys are stored.
import type { Database } from "./database.ts";

export interface Login {
  id: string;
  /** Such as "Firefox on Linux". */
  browser: string;
  createdAt: number;
  usedAt: number;
}

const COLUMNS = "id, browser, created_at AS createdAt, used_at AS usedAt";

export function addLink(db: Database, hash: string): void {
  db.run("INSERT INTO login_links VALUES (?, ?)", hash, Date.now());
}

/** When the link was made. */
export function findLink(db: Database, hash: string): number | undefined {
  return db.get<{ at: number }>("SELECT created_at AS at FROM login_links WHERE hash = ?", hash)?.at;
}

/** Returns whether the link was there. */
export function removeLink(db: Database, hash: string): boolean {
  return db.run("DELETE FROM login_links WHERE hash = ?", hash).changes > 0;
}

export function addLogin(db: Database, hash: string, { id, browser, createdAt, usedAt }: Login): void {
  db.run("INSERT INTO logins VALUES (?, ?, ?, ?, ?)", id, hash, browser, createdAt, usedAt);
}

export function findLogin(db: Database, hash: string): Login | undefined {
  return db.get(`SELECT ${COLUMNS} FROM logins WHERE hash = ?`, hash);
}

/** The most recently used first. */
export function allLogins(db: Database): Login[] {
  return db.all(`SELECT ${COLUMNS} FROM logins ORDER BY used_at DESC, rowid DESC`);
}

export function markUsed(db: Database, id: string): void {
  db.run("UPDATE logins SET used_at = ? WHERE id = ?", Date.now(), id);
}

export function removeLogin(db: Database, id: string): void {
  db.run("DELETE FROM logins WHERE id = ?", id);
}

/** Removes the links that were made, and the logins that were last used, before these times. */
export function removeOlder(db: Database, { links, logins }: { links: number; logins: number }): void {
  db.run("DELETE FROM login_links WHERE created_at < ?", links);
  db.run("DELETE FROM logins WHERE used_at < ?", logins);
}

export function removeAllLogins(db: Database): void {
  db.exec("DELETE FROM login_links; DELETE FROM logins");
}
