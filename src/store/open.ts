// Opens a bot's own database: creates it, notices that it has been emptied, and keeps a snapshot before a migration.
import { existsSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { commandFor, type Config } from "../config/config.ts";
import { ConflictError } from "../lib/errors.ts";
import { localTime } from "../lib/text/time.ts";
import { COMPANION_SUFFIXES, connect, LATEST_VERSION, openDatabase, versionOf, type Database } from "./database.ts";
import { isGatewayRunning, withLock } from "./lock.ts";
import { followMove } from "./relocate.ts";
import { beginSnapshot, finishSnapshot, listSnapshots, removeUnfinished, SNAPSHOTS_LOCK } from "./snapshots.ts";
import { StoreError } from "./store-error.ts";

const OLDER_GATEWAY =
  "A gateway of an older version of nanobot is running, and could not use the database once this version has upgraded it. Restart the gateway, and then run this again.";

/** `asGateway` says that the caller holds the gateway's lock. */
export function openStore(config: Config, { asGateway = false } = {}): Database {
  const { database: path, state } = config.paths;
  const damageAdvice = (): string => adviceOnDamage(config);
  if (!existsSync(path)) withLock(state, "new-database", () => create(path));
  // SQLite would take an empty file for a new database.
  if (statSync(path).size === 0) throw new StoreError("damaged", path, "the file is empty", damageAdvice());
  const db = openDatabase(path, {
    damageAdvice,
    beforeMigration(old) {
      if (!asGateway && isGatewayRunning(state)) throw new ConflictError(OLDER_GATEWAY);
      snapshotBeforeMigration(state, old);
    },
  });
  followMove(db, config.paths);

  // However the command ends, the file is complete afterwards.
  process.once("exit", db.close);
  return {
    ...db,
    close() {
      process.off("exit", db.close);
      db.close();
    },
  };
}

/** The file gets its name only once it has content, so an empty one is always damage. */
function create(path: string): void {
  if (existsSync(path)) return;
  const draft = connect(`${path}.new`);
  try {
    draft.exec("PRAGMA journal_mode = WAL");
  } finally {
    draft.close();
  }
  // These would belong to a database that has been moved away.
  for (const suffix of COMPANION_SUFFIXES) rmSync(path + suffix, { force: true });
  renameSync(draft.path, path);
}

function snapshotBeforeMigration(state: string, db: Database): void {
  withLock(state, SNAPSHOTS_LOCK, () => {
    // Another process may have migrated while we waited for the lock.
    if (versionOf(db) === LATEST_VERSION) return;
    const copy = beginSnapshot(state, "before-upgrade");
    try {
      writeFileSync(copy, "", { mode: 0o600 });
      db.run("VACUUM INTO ?", copy);
      finishSnapshot(state, copy);
    } finally {
      removeUnfinished(state);
    }
  });
}

function adviceOnDamage(config: Config): string {
  const [newest] = listSnapshots(config.paths.state);
  if (!newest) {
    const restore = commandFor(config, "restore FILE");
    return `It is damaged, and there is no snapshot. Restore a backup with \`${restore}\`, or move it away to start afresh.`;
  }
  const file = /^[\w./-]+$/.test(newest.path) ? newest.path : `'${newest.path.replaceAll("'", `'\\''`)}'`;
  const restore = commandFor(config, `restore ${file}`);
  return `It is damaged. To go back to the snapshot of ${localTime(newest.takenAt)}, stop the gateway and run: \`${restore}\``;
}
