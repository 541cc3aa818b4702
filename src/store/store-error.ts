// The ways in which the database fails for reasons outside nanobot, each with what the user can do about it.
import type { StoreFault } from "../domain/health.ts";
import { describeError } from "../lib/errors.ts";

export class StoreError extends Error {
  readonly fault: StoreFault;

  constructor(fault: StoreFault, path: string, cause: string, fix: string = FIXES[fault]) {
    super(`Cannot use the database ${path}: ${cause}. ${fix}`);
    this.fault = fault;
  }
}

const CAUSES: [RegExp, StoreFault][] = [
  [/database is locked/, "locked"],
  [/disk is full|ENOSPC|EDQUOT|disk I\/O/, "full"],
  [/readonly|EROFS|EACCES|EPERM|unable to open/, "unwritable"],
  [/not a database|disk image is malformed|malformed database schema|fts5: corrupt/, "damaged"],
];

const FIXES: Record<StoreFault, string> = {
  locked: "Another program is writing to it. Wait for it, or close it.",
  full: "Free some space on that disk.",
  unwritable: "Make the file and its folder writable for this user.",
  damaged: "Restore it from a backup, or move it away to start afresh.",
};

/** Which fault an error of the driver or of the file system stands for, if any. */
export function faultOf(error: unknown): StoreFault | undefined {
  const message = describeError(error);
  return CAUSES.find(([pattern]) => pattern.test(message))?.[1];
}

export function isStoreFault(error: unknown, ...faults: StoreFault[]): error is StoreError {
  return error instanceof StoreError && faults.includes(error.fault);
}
