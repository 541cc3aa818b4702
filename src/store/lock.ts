import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fingerprint } from "../text/fingerprint.ts";
import { connect, isBusy } from "./database.ts";

export type Release = () => void;

export const GATEWAY_LOCK = "gateway";

/**
 * A lock between processes. It is SQLite's lock on an empty file, so the system releases it however its holder dies:
 * there are no stale locks and no process ids to trust.
 */
export function tryLock(stateFolder: string, name: string): Release | undefined {
  const file = connect(join(stateFolder, "locks", fingerprint(name)), 0);
  try {
    file.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => file.close();
  } catch (error) {
    file.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
}

export async function lock(stateFolder: string, name: string, signal: AbortSignal): Promise<Release> {
  for (;;) {
    const release = tryLock(stateFolder, name);
    if (release) return release;
    await sleep(25 + Math.random() * 50, undefined, { signal });
  }
}

export function isGatewayRunning(stateFolder: string): boolean {
  const release = tryLock(stateFolder, GATEWAY_LOCK);
  release?.();
  return release === undefined;
}
