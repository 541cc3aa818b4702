// Locks between processes.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fingerprint } from "../lib/text/fingerprint.ts";
import { connect, isBusy } from "./database.ts";

export type Release = () => void;

export const GATEWAY_LOCK = "gateway";

/**
 * Takes a lock, or returns undefined if it is held. This is SQLite's lock on an empty file, so the system releases it
 * however its holder dies: there are no stale locks and no process ids to trust.
 */
export function tryLock(stateFolder: string, name: string): Release | undefined {
  try {
    return acquire(stateFolder, name, 0);
  } catch (error) {
    if (isBusy(error)) return undefined;
    throw error;
  }
}

/** Does synchronous work under a lock. The process stands still while it waits for it. */
export function withLock<T>(stateFolder: string, name: string, work: () => T): T {
  const release = acquire(stateFolder, name);
  try {
    return work();
  } finally {
    release();
  }
}

function acquire(stateFolder: string, name: string, lockWaitMs?: number): Release {
  const file = connect(fileOf(stateFolder, name), { lockWaitMs });
  try {
    file.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => file.close();
  } catch (error) {
    file.close();
    throw error;
  }
}

export async function lock(stateFolder: string, name: string, signal?: AbortSignal): Promise<Release> {
  for (;;) {
    const release = tryLock(stateFolder, name);
    if (release) return release;
    await sleep(25 + Math.random() * 50, undefined, { signal });
  }
}

/**
 * Deletes the file of a lock that is never used again, such as a subagent's lane. Other lock files must stay: one process
 * could open such a file just as another deletes it, and then two would hold the lock.
 */
export function removeLock(stateFolder: string, name: string): void {
  const file = fileOf(stateFolder, name);
  const release = existsSync(file) ? tryLock(stateFolder, name) : undefined;
  if (release) rmSync(file, { force: true });
  release?.();
}

function fileOf(stateFolder: string, name: string): string {
  return join(stateFolder, "locks", fingerprint(name));
}

export function isGatewayRunning(stateFolder: string): boolean {
  const release = tryLock(stateFolder, GATEWAY_LOCK);
  release?.();
  return release === undefined;
}
