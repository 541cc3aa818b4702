// Writes the file that config/callers.ts reads, and keeps in the database when each caller last called.
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { CALLERS_FILE, readCallers, type Callers } from "../config/callers.ts";
import { findCursor, saveCursor } from "./cursors.ts";
import type { Database } from "./database.ts";
import { withLock } from "./lock.ts";

/** Saves what `change` does to the lists, unless it throws. */
export function changeCallers<T>(state: string, change: (callers: Callers) => T): T {
  return withLock(state, CALLERS_FILE, () => {
    const callers = readCallers(state);
    const result = change(callers);
    writeCallers(state, callers);
    return result;
  });
}

export function writeCallers(state: string, callers: Callers): void {
  writeFileAtomic.sync(join(state, CALLERS_FILE), JSON.stringify(callers, null, 2), { mode: 0o600 });
}

export interface LastUse {
  at: number;
  /** Why a hook's run failed, if it did. */
  failure?: string;
  /** Set while a hook's runs wait for an outage to end. */
  retry?: { at: number; attempts: number };
}

/** The name under which the `cursors` table holds each caller's `LastUse`. */
const LAST_USE = "callers";

export function lastUseOf(db: Database, caller: string): LastUse | undefined {
  const stored = findCursor(db, LAST_USE, caller);
  return stored ? (JSON.parse(stored) as LastUse) : undefined;
}

export function saveLastUse(db: Database, caller: string, use: LastUse): void {
  saveCursor(db, LAST_USE, caller, JSON.stringify(use));
}
