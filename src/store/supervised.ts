// The gateway's connection to the database. The driver is synchronous, so while it waits for a lock the whole process
// stands still. Here it waits only for a moment. A write that cannot be made yet, because another program holds the
// lock or the disk is full, is kept in memory and tried again on a timer, and everything else goes on meanwhile.
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { versionOf, type Database } from "./database.ts";
import { isStoreFault, type StoreError } from "./store-error.ts";

/**
 * Long enough for the writes of nanobot's own commands. After a lock has been held longer, writes stop blocking at all.
 */
const LOCK_WAIT_MS = 500;
const RETRY_MS = 200;

export interface WriteProblem {
  error: StoreError;
  /** By `performance.now()`. */
  since: number;
}

export interface SupervisedDatabase extends Database {
  /** Why the database cannot be written at present, if so. */
  trouble(): WriteProblem | undefined;
  /** Resolves at the first sign of damage, whichever query meets it. */
  damaged: Promise<StoreError>;
  /** Call at shutdown: waiting writes fail, and later ones no longer wait. The next start resumes their work. */
  stopWaiting(): void;
}

interface WaitingWrite {
  attempt(): void;
  fail(error: unknown): void;
}

export function supervise(db: Database, log: Logger): SupervisedDatabase {
  let waiting: WaitingWrite[] = [];
  let trouble: WriteProblem | undefined;
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;
  let reportDamage: (error: StoreError) => void;
  const damaged = new Promise<StoreError>((resolve) => (reportDamage = resolve));
  db.exec(`PRAGMA busy_timeout = ${LOCK_WAIT_MS}`);

  function recordFailure(error: unknown): void {
    if (isStoreFault(error, "damaged")) reportDamage(error);
    if (!isStoreFault(error, "locked", "full") || stopped) return;
    if (error.fault !== trouble?.error.fault) {
      log.error({}, `Work is waiting. ${error.message}`);
      db.exec("PRAGMA busy_timeout = 0");
      trouble = { error, since: performance.now() };
    }
    timer ??= setInterval(retry, RETRY_MS);
  }

  function watched<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      recordFailure(error);
      throw error;
    }
  }

  /** Returns true if the write succeeded or failed for good, and false if it must be tried again. */
  function tryWrite(write: WaitingWrite): boolean {
    try {
      watched(write.attempt);
    } catch (error) {
      if (!stopped && isStoreFault(error, "locked", "full")) return false;
      write.fail(error);
    }
    return true;
  }

  /** Tries the waiting writes in their order. One that is too large for the disk does not hold up the others. */
  function retry(): void {
    const due = waiting;
    waiting = [];
    const left = due.filter((write) => !tryWrite(write));
    waiting = [...left, ...waiting];
    if (waiting.length > 0 || stopped || !tryWrite(probe)) return;
    clearInterval(timer);
    [timer, trouble] = [undefined, undefined];
    db.exec(`PRAGMA busy_timeout = ${LOCK_WAIT_MS}`);
    log.info({}, "The database can be written again.");
  }

  /** A write that changes nothing. */
  const probe: WaitingWrite = {
    attempt: () => db.transaction(() => db.exec(`PRAGMA user_version = ${versionOf(db)}`)),
    fail() {},
  };

  function whenWritable<T>(work: () => T): Promise<T> {
    return new Promise((resolve, fail) => {
      const write = { attempt: () => resolve(work()), fail };
      if (waiting.length > 0 || !tryWrite(write)) waiting.push(write);
    });
  }

  function stopWaiting(): void {
    stopped = true;
    clearInterval(timer);
    retry();
  }

  return {
    ...db,
    exec: (sql) => watched(() => db.exec(sql)),
    run: (sql, ...values) => watched(() => db.run(sql, ...values)),
    get: (sql, ...values) => watched(() => db.get(sql, ...values)),
    all: (sql, ...values) => watched(() => db.all(sql, ...values)),
    transaction: (work) => watched(() => db.transaction(work)),
    durably: (work) => watched(() => db.durably(work)),
    whenWritable,
    eventually(work) {
      if (db.inTransaction()) return void work();
      whenWritable(() => db.transaction(work)).catch((error: unknown) => log.error({}, describeError(error)));
    },
    close() {
      stopWaiting();
      db.close();
    },
    trouble: () => trouble,
    damaged,
    stopWaiting,
  };
}
