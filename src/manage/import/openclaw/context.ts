// What the parts of an import from OpenClaw share, and the rule by which nothing that the user has edited is replaced.
import { describeError } from "../../../lib/errors.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { findImported, markImported } from "../../../store/imports.ts";
import { StoreError } from "../../../store/store-error.ts";
import type { ImportContext, ImportReport } from "../context.ts";
import type { LeaveOut, OpenClawHome } from "./home.ts";

export interface OpenClawReport extends ImportReport {
  /** Relative to the workspace. */
  files: string[];
  skills: string[];
  /** Config keys, without their values. */
  settings: string[];
  /** OpenClaw does not say where a skill's key may go, so the owner is asked when each of these is first used. */
  keysWithoutHosts: { skill: string; variable: string }[];
}

export interface OpenClawContext extends ImportContext {
  home: OpenClawHome;
  report: OpenClawReport;
  leaveOut: LeaveOut;
  /** The workspace is not written to. The config and the database are then copies. */
  dryRun: boolean;
}

/** Imports one thing. If that fails, it is reported and the import goes on, unless the fault is the database's. */
export async function importOrLeaveOut(context: OpenClawContext, what: string, take: () => unknown): Promise<void> {
  context.signal.throwIfAborted();
  try {
    await take();
  } catch (error) {
    context.signal.throwIfAborted();
    if (error instanceof StoreError) throw error;
    context.leaveOut(what, describeError(error));
  }
}

/**
 * What to do with a file, skill or setting. `theirs` is OpenClaw's content, and `ours` is what is here, if anything.
 * Something is replaced only while it is exactly as an earlier import wrote it, and what was removed stays removed.
 */
export function decideImport(
  { db }: ImportContext,
  item: string,
  theirs: string,
  ours: string | undefined,
): "write" | "have" | "edited" {
  const wasWritten = (content?: string): boolean => findImported(db, keyOf(item, content)) !== undefined;
  if (theirs === ours || wasWritten(theirs)) return "have";
  return (ours === undefined ? !wasWritten() : wasWritten(ours)) ? "write" : "edited";
}

export function recordImported({ db }: ImportContext, item: string, content: string): void {
  db.transaction(() => [keyOf(item), keyOf(item, content)].forEach((key) => markImported(db, key)));
}

export function wasImported({ db }: ImportContext, item: string): boolean {
  return findImported(db, keyOf(item)) !== undefined;
}

function keyOf(item: string, content?: string): string {
  return `openclaw:${item}${content === undefined ? "" : `:${fingerprint(content)}`}`;
}
