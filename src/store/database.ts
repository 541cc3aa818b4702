import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describeError, UsageError } from "../errors.ts";
import conversations from "./migrations/001-conversations.sql";
import skillIndex from "./migrations/002-skill-index.sql";
import jobs from "./migrations/003-jobs.sql";
import versions from "./migrations/004-versions.sql";
import imports from "./migrations/005-imports.sql";
import userNames from "./migrations/006-user-names.sql";

/** A released migration never changes: add the next number. */
const MIGRATIONS = [conversations, skillIndex, jobs, versions, imports, userNames];

export const IN_MEMORY = ":memory:";

type Value = string | number | Uint8Array | null | undefined;

export interface Database {
  exec(sql: string): void;
  run(sql: string, ...values: Value[]): { changes: number; id: number };
  get<Row>(sql: string, ...values: Value[]): Row | undefined;
  all<Row>(sql: string, ...values: Value[]): Row[];
  /** All of `work` or none of it survives a kill. Calls may nest. */
  transaction<T>(work: () => T): T;
  /** A transaction that is on the disk when it returns, and so survives a power cut too. */
  durably<T>(work: () => T): T;
  close(): void;
}

export function openDatabase(path: string): Database {
  const db = connect(path);
  const version = (): number => db.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
  if (version() > MIGRATIONS.length) {
    db.close();
    throw new UsageError(
      `${path} was written by a newer version of nanobot and has been left as it is. Upgrade nanobot.`,
    );
  }
  enterWal(db);
  db.exec(
    "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY",
  );
  if (version() < MIGRATIONS.length) {
    // The version is read again under the write lock: another process may have migrated meanwhile.
    db.transaction(() =>
      db.exec([...MIGRATIONS.slice(version()), `PRAGMA user_version = ${MIGRATIONS.length}`].join(";")),
    );
  }
  return db;
}

/** SQLite does not wait its turn for this switch, so two first starts at once can each find the other in the way. */
function enterWal(db: Database, attempts = 200): void {
  try {
    db.exec("PRAGMA journal_mode = WAL");
  } catch (error) {
    if (!isBusy(error) || attempts === 0) throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5 + Math.random() * 10);
    enterWal(db, attempts - 1);
  }
}

export function isBusy(error: unknown): boolean {
  return describeError(error).includes("database is locked");
}

/** A connection with no schema. */
export function connect(path: string, waitMs = 15_000): Database {
  const explained = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw explain(error, path);
    }
  };
  const sqlite = explained(() => {
    if (path !== IN_MEMORY) createPrivately(path);
    return new DatabaseSync(path, { timeout: waitMs });
  });
  type Statement = ReturnType<typeof sqlite.prepare>;
  const statements = new Map<string, Statement>();
  const prepare = (sql: string): Statement => {
    const statement = statements.get(sql) ?? sqlite.prepare(sql);
    statements.set(sql, statement);
    return statement;
  };
  const bind = (values: Value[]): Exclude<Value, undefined>[] => values.map((value) => value ?? null);

  const db: Database = {
    exec: (sql) => explained(() => sqlite.exec(sql)),
    run(sql, ...values) {
      const { changes, lastInsertRowid } = explained(() => prepare(sql).run(...bind(values)));
      return { changes: Number(changes), id: Number(lastInsertRowid) };
    },
    // Reading every row also ends the statement, which would otherwise hold on to an old snapshot.
    get: <Row>(sql: string, ...values: Value[]) => db.all<Row>(sql, ...values)[0],
    all: <Row>(sql: string, ...values: Value[]) => explained(() => prepare(sql).all(...bind(values)) as Row[]),
    transaction(work) {
      if (sqlite.isTransaction) return work();
      db.exec("BEGIN IMMEDIATE");
      try {
        const result = work();
        db.exec("COMMIT");
        return result;
      } finally {
        if (sqlite.isTransaction) db.exec("ROLLBACK");
      }
    },
    durably(work) {
      if (sqlite.isTransaction) return work();
      db.exec("PRAGMA synchronous = FULL");
      try {
        return db.transaction(work);
      } finally {
        db.exec("PRAGMA synchronous = NORMAL");
      }
    },
    close: () => sqlite.close(),
  };
  return db;
}

/** Only a new file is opened here: closing any descriptor of a file drops this process's locks on it. */
function createPrivately(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (!describeError(error).includes("EEXIST")) throw error;
  }
}

const FIXES: [cause: RegExp, fix: string][] = [
  [/disk is full|ENOSPC|EDQUOT|disk I\/O/, "Free some space on that disk"],
  [/readonly|EROFS|EACCES|EPERM|unable to open/, "Make the file and its folder writable for this user"],
  [/not a database|malformed/, "Restore it from a backup, or move it away to start afresh"],
];

function explain(error: unknown, path: string): unknown {
  const cause = describeError(error);
  const fix = FIXES.find(([pattern]) => pattern.test(cause))?.[1];
  return fix ? new Error(`Cannot use the database ${path}: ${cause}. ${fix}.`) : error;
}
