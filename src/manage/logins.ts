// Who may use the console. A one-time link is traded for a key, which a browser keeps until it is revoked or unused.
import { randomBytes } from "node:crypto";
import { hashOfKey, newKey } from "../lib/credentials.ts";
import { DAY_MS, MINUTE_MS } from "../lib/durations.ts";
import { ConflictError, NotFoundError } from "../lib/errors.ts";
import type { Database } from "../store/database.ts";
import * as stored from "../store/logins.ts";
import type { Login } from "../store/logins.ts";

export type { Login };

export const LINK_MINUTES = 10;
const LINK_MS = LINK_MINUTES * MINUTE_MS;
/** A login ends when it has not been used for this long. */
const UNUSED_MS = 30 * DAY_MS;
/** The time of use is written at most this often, so that reading costs no write. */
const USE_PRECISION_MS = 60_000;

/** A time that lies far ahead was written by a wrong clock, and must not make anything last longer. */
const isRecent = (at: number, ms: number): boolean => Math.abs(Date.now() - at) < ms;

/** Returns the link's code. */
export function createLoginLink(db: Database): string {
  const code = newKey();
  db.transaction(() => {
    stored.removeOlder(db, { links: Date.now() - LINK_MS, logins: Date.now() - UNUSED_MS });
    stored.addLink(db, hashOfKey(code));
  });
  return code;
}

/** The code is in the fragment, which a browser sends to no server, so it is in no proxy's log. */
export function loginUrl(origin: string, code: string): string {
  return `${new URL(origin).origin}/#login=${code}`;
}

export function isLoginLink(db: Database, code: string): boolean {
  const madeAt = stored.findLink(db, hashOfKey(code));
  return madeAt !== undefined && isRecent(madeAt, LINK_MS);
}

/** Uses a link up, and returns the browser's key. */
export function logIn(db: Database, code: string, userAgent: string): string {
  const key = newKey();
  const now = Date.now();
  const login = { id: randomBytes(4).toString("hex"), browser: browserOf(userAgent), createdAt: now, usedAt: now };
  db.durably(() => {
    const isUnused = isLoginLink(db, code) && stored.removeLink(db, hashOfKey(code));
    if (!isUnused) throw new ConflictError("This link has just been used.");
    stored.addLogin(db, hashOfKey(key), login);
  });
  return key;
}

/** The login that a key belongs to, if it is still good. This counts as a use. */
export function useLogin(db: Database, key: string): Login | undefined {
  const login = stored.findLogin(db, hashOfKey(key));
  if (!login || !isRecent(login.usedAt, UNUSED_MS)) return undefined;
  if (!isRecent(login.usedAt, USE_PRECISION_MS)) db.eventually(() => stored.markUsed(db, login.id));
  return login;
}

export function listLogins(db: Database): Login[] {
  return stored.allLogins(db).filter(({ usedAt }) => isRecent(usedAt, UNUSED_MS));
}

export function revokeLogin(db: Database, id: string): Login {
  const login = stored.allLogins(db).find((each) => each.id === id.trim().toLowerCase());
  if (!login) throw new NotFoundError(`There is no login ${id}. To see them, run: nanobot console list`);
  db.durably(() => stored.removeLogin(db, login.id));
  return login;
}

/** Links that have not been used go too. Returns how many logins there were. */
export function revokeAllLogins(db: Database): number {
  const { length } = listLogins(db);
  db.durably(() => stored.removeAllLogins(db));
  return length;
}

// Browsers also name those that they descend from, so the order matters.
const BROWSERS = {
  Edge: /Edg\w*\//,
  Opera: /OPR\//,
  Firefox: /Firefox|FxiOS/,
  Chrome: /Chrome|CriOS/,
  Safari: /Safari/,
};
const SYSTEMS = { iOS: /iPhone|iPad/, Android: /Android/, Windows: /Windows/, macOS: /Mac OS/, Linux: /Linux|X11/ };

function browserOf(userAgent: string): string {
  const first = (names: Record<string, RegExp>): string | undefined =>
    Object.entries(names).find(([, pattern]) => pattern.test(userAgent))?.[0];
  return [first(BROWSERS) ?? "A program", first(SYSTEMS)].filter(Boolean).join(" on ");
}
