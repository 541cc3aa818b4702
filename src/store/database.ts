// The connection to SQLite: queries, transactions and migrations.
import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describeError, UsageError } from "../lib/errors.ts";
import conversations from "./migrations/001-conversations.sql";
import skillIndex from "./migrations/002-skill-index.sql";
import jobs from "./migrations/003-jobs.sql";
import versions from "./migrations/004-versions.sql";
import imports from "./migrations/005-imports.sql";
import userNames from "./migrations/006-user-names.sql";
import readings from "./migrations/007-readings.sql";
import checksAndSkillData from "./migrations/008-checks-and-skill-data.sql";
import models from "./migrations/009-models.sql";
import images from "./migrations/010-images.sql";
import inboxOwners from "./migrations/011-inbox-owners.sql";
import logins from "./migrations/012-logins.sql";
import versionBatches from "./migrations/013-version-batches.sql";
import webChats from "./migrations/014-web-chats.sql";
import said from "./migrations/015-said.sql";
import skillProposals from "./migrations/016-skill-proposals.sql";
import sandboxes from "./migrations/017-sandboxes.sql";
import vectors from "./migrations/018-vectors.sql";
import apiChats from "./migrations/019-api-chats.sql";
import { indexAgain, isIndexEmpty } from "./said.ts";
import { faultOf, isStoreFault, StoreError } from "./store-error.ts";

/** A released migration never changes: add the next number. */
const MIGRATIONS = [
  conversations,
  skillIndex,
  jobs,
  versions,
  imports,
  userNames,
  readings,
  checksAndSkillData,
  models,
  images,
  inboxOwners,
  logins,
  versionBatches,
  webChats,
  said,
  skillProposals,
  sandboxes,
  vectors,
  apiChats,
];

export const LATEST_VERSION: number = MIGRATIONS.length;

export const IN_MEMORY = ":memory:";

/** SQLite keeps files with these endings beside a database. They belong to that one file, and damage any other. */
export const COMPANION_SUFFIXES: string[] = ["-wal", "-shm", "-journal"];

/** How long a command waits for another program's write to end. For the gateway, see `supervised.ts`. */
const LOCK_WAIT_MS = 60_000;

type Value = string | number | Uint8Array | null | undefined;

/** A method throws a `StoreError` when the file is locked, damaged or unwritable, or the disk is full. */
export interface Database {
  path: string;
  /** Told the chat of each message that this connection adds to the outbox, while its transaction is still open. */
  outboxListeners: Set<(chat: string) => void>;
  exec(sql: string): void;
  run(sql: string, ...values: Value[]): { changes: number; id: number };
  get<Row>(sql: string, ...values: Value[]): Row | undefined;
  all<Row>(sql: string, ...values: Value[]): Row[];
  /** All of `work` or none of it survives a kill. Calls may nest. */
  transaction<T>(work: () => T): T;
  /** A transaction that is on the disk when it returns, and so survives a power cut too. */
  durably<T>(work: () => T): T;
  inTransaction(): boolean;
  /**
   * For a write that must not be lost. In the gateway, `work` is tried again for as long as the database is locked or
   * the disk is full, so it must be one statement or one transaction, and safe to try twice.
   */
  whenWritable<T>(work: () => T): Promise<T>;
  /**
   * A transaction that the caller does not wait for. The gateway runs it now if it can, and otherwise retries it later.
   */
  eventually(work: () => unknown): void;
  /** Lets SQL call a function from text to text. */
  defineFunction(name: string, change: (text: string) => string): void;
  /** Turns an error of SQLite's about this database into a `StoreError`, where it is one. */
  explain(error: unknown): unknown;
  /** Also moves the write-ahead log into the main file, unless another process is in the middle of a transaction. */
  close(): void;
}

export interface ConnectOptions {
  lockWaitMs?: number;
  /** What an error tells the user to do when the file is damaged. */
  damageAdvice?(): string;
}

export interface OpenOptions extends ConnectOptions {
  /** Called when a database that has content is about to be migrated. */
  beforeMigration?(db: Database): void;
}

/** How many migrations it has had. */
export function versionOf(db: Database): number {
  return db.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
}

/** Opens a database and brings it to the latest version. A bot's own is opened with `openStore`. */
export function openDatabase(path: string, options: OpenOptions = {}): Database {
  const db = connect(path, options);
  const version = (): number => versionOf(db);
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
  if (version() > 0 && version() < LATEST_VERSION) options.beforeMigration?.(db);
  migrate(db);
  return db;
}

export function migrate(db: Database): void {
  if (versionOf(db) >= LATEST_VERSION) return;
  // The version is read again under the write lock: another process may have migrated meanwhile.
  db.transaction(() => {
    db.exec([...MIGRATIONS.slice(versionOf(db)), `PRAGMA user_version = ${LATEST_VERSION}`].join(";"));
    // SQL cannot make the terms of the search index. A migration that outdates them empties the index.
    if (isIndexEmpty(db)) indexAgain(db);
  });
}

/**
 * Switches to write-ahead logging. SQLite ignores the busy timeout for this, so it is retried if two processes collide.
 */
function enterWal(db: Database, attempts = 200): void {
  try {
    db.exec("PRAGMA journal_mode = WAL");
  } catch (error) {
    if (!isBusy(error) || attempts === 0) throw error;
    sleepSync(5 + Math.random() * 10);
    enterWal(db, attempts - 1);
  }
}

export function isBusy(error: unknown): boolean {
  return isStoreFault(error, "locked");
}

/** A connection with no schema. */
export function connect(path: string, { lockWaitMs = LOCK_WAIT_MS, damageAdvice }: ConnectOptions = {}): Database {
  function explain(error: unknown): unknown {
    const fault = faultOf(error);
    if (!fault) return error;
    return new StoreError(fault, path, describeError(error), fault === "damaged" ? damageAdvice?.() : undefined);
  }
  const explained = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw explain(error);
    }
  };
  const sqlite = explained(() => {
    if (path !== IN_MEMORY) createPrivately(path);
    return new DatabaseSync(path, { timeout: lockWaitMs });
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
    path,
    outboxListeners: new Set(),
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
    inTransaction: () => sqlite.isTransaction,
    whenWritable: async (work) => work(),
    eventually: (work) => void db.transaction(work),
    defineFunction: (name, change) => sqlite.function(name, change),
    explain,
    close() {
      if (!sqlite.isOpen) return;
      try {
        // SQLite empties its write-ahead log at the close, but only once every statement is freed, and the driver
        // leaves that to the garbage collector.
        if (statements.size > 0) sqlite.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
      } catch {
        // The disk is full or the file is damaged. The log stays, and the next start reads it.
      }
      sqlite.close();
    },
  };
  return db;
}

/** Only a new file is opened here: closing any descriptor of a file drops this process's locks on it. */
function createPrivately(path: string): void {
  makeFolder(dirname(path));
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (!describeError(error).includes("EEXIST")) throw error;
  }
}

/** One level at a time: asked for several, Node reports a read-only disk as a missing folder. */
function makeFolder(path: string): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path));
  try {
    mkdirSync(path, { mode: 0o700 });
  } catch (error) {
    if (!existsSync(path)) throw error;
  }
}

/** Blocks the whole process. The driver is synchronous, so its short retries cannot wait on a timer. */
export function sleepSync(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}
