// Carries over into a restored database what must not go back in time: who has been revoked, which messages have been
// answered, and which links the agent may have made. It is read from the database that is being replaced, if possible.
import { lstatSync, readlinkSync, statSync } from "node:fs";
import { CHANNELS } from "../../channels/registry.ts";
import type { Paths } from "../../config/paths.ts";
import { isMissing } from "../../lib/errors.ts";
import { recordAllWritable } from "../../store/command-times.ts";
import type { Database } from "../../store/database.ts";
import { removeAllLogins } from "../../store/logins.ts";
import { allPeople, setRole, type Role } from "../../store/people.ts";
import { everRevoked } from "../../store/revoked.ts";
import { trust } from "../../store/trusted-links.ts";

const TABLES = [
  "people",
  "pairing_codes",
  "user_names",
  "receipts",
  "cursors",
  "command_times",
  "trusted_links",
  "logins",
];

/** Somebody whom the backup lets in, and who has been revoked since. */
export interface RevokedPerson {
  name: string;
  /** What let them in: their `channel:id` if they were paired, the config key that listed them, or their kind of caller. */
  admittedAs: string;
}

/** Returns the people who lose the role that the backup gave them. */
export function carryOver(db: Database, paths: Paths): RevokedPerson[] {
  const known = copyPresentTables(db, paths.database);
  const has = (table: string): boolean => known.includes(table);
  return db.transaction(() => {
    for (const { name, dropCursorsOnRestore } of CHANNELS) {
      if (dropCursorsOnRestore) db.run("DELETE FROM cursors WHERE channel = ?", name);
    }
    // A pairing code in the backup may have been used since.
    db.exec("DELETE FROM pairing_codes");
    // A login in the backup may have been revoked since.
    removeAllLogins(db);
    if (has("logins")) db.exec("INSERT INTO logins SELECT * FROM present_logins");
    for (const table of ["user_names", "receipts", "cursors", "trusted_links"].filter(has)) {
      db.exec(`REPLACE INTO ${table} SELECT * FROM present_${table}`);
    }
    recordAllWritable(db);
    if (has("command_times")) {
      db.exec("INSERT INTO command_times SELECT * FROM present_command_times EXCEPT SELECT * FROM command_times");
    } else {
      db.run("INSERT INTO command_times SELECT coalesce(max(at), 0), ? FROM messages", Date.now());
    }
    return keepRevoked(db, paths.state, has("people") && has("pairing_codes"));
  });
}

/**
 * Copies each readable table of the present database to `present_NAME`, and returns their names. Returns none if the
 * present database is older than the backup, since it then knows nothing newer.
 */
function copyPresentTables(db: Database, present: string): string[] {
  const succeeds = (step: () => unknown): boolean => {
    try {
      step();
      return true;
    } catch {
      return false;
    }
  };
  if (!statSync(present, { throwIfNoEntry: false })?.size || !succeeds(() => db.run("ATTACH ? AS present", present))) {
    return [];
  }
  const copied = TABLES.filter((table) =>
    succeeds(() => db.exec(`CREATE TEMP TABLE present_${table} AS SELECT * FROM present.${table}`)),
  );
  db.exec("DETACH present");
  const lastMessageIn = (table: string): number =>
    db.get<{ at: number | null }>(`SELECT max(at) AS at FROM ${table}`)?.at ?? 0;
  return copied.includes("receipts") && lastMessageIn("present_receipts") < lastMessageIn("receipts") ? [] : copied;
}

function keepRevoked(db: Database, stateFolder: string, knowsPresent: boolean): RevokedPerson[] {
  const revoked = new Set(everRevoked(stateFolder));
  const sql = `SELECT role, id IN (SELECT person FROM present_pairing_codes) AS isAsking FROM present_people
               WHERE channel = ? AND id = ?`;
  return allPeople(db).flatMap(({ channel, sender: { id, name }, role }) => {
    const now = knowsPresent ? db.get<{ role: Role | null; isAsking: number | null }>(sql, channel, id) : undefined;
    // Having no role now means revoked, unless the person is asking to be paired. Then the present database may simply
    // have been started afresh.
    const wasRevoked = revoked.has(`${channel}:${id}`) || (now?.role === null && !now.isAsking);
    if (!role || !wasRevoked || now?.role === "owner" || now?.role === role) return [];
    setRole(db, channel, id, now?.role ?? undefined);
    return { name, admittedAs: `${channel}:${id}` };
  });
}

/**
 * nanobot tells the user's links from the agent's by whether they were made while a command ran. Unpacking has made
 * every link anew. So the time of the restore is recorded as a command's, which makes them all untrusted, and then
 * those that were trusted before are trusted again.
 */
export function renewLinkTrust(db: Database, restoreBeganAt: number): void {
  db.transaction(() => {
    db.run("INSERT INTO command_times VALUES (?, ?)", restoreBeganAt, Date.now());
    for (const { link } of db.all<{ link: string }>("SELECT link FROM trusted_links")) {
      const [path, target] = JSON.parse(link) as [string, string];
      try {
        const stats = lstatSync(path);
        if (stats.isSymbolicLink() && readlinkSync(path) === target) {
          trust(db, JSON.stringify([path, target, stats.ctimeMs]));
        }
      } catch (error) {
        if (!isMissing(error)) throw error;
      }
    }
  });
}
