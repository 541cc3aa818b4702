// Decides when a memory file is due for tidying: when it is large, and has grown since it was last tidied.
import { basename } from "node:path";
import type { Config } from "../../config/config.ts";
import { MEMORY_FILES } from "../../config/workspace-files.ts";
import type { Work } from "../../domain/work.ts";
import { knownModel } from "../../models/limits.ts";
import { findCursor, saveCursor } from "../../store/cursors.ts";
import type { Database } from "../../store/database.ts";
import { latestVersion, versionsOf, type TrackedItem, type Version } from "../../store/versions.ts";
import { BY_BOT, restoredBy } from "../../versions/snapshot.ts";
import { trackedFiles } from "../../versions/tracked-items.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { presetOf } from "../turn/context.ts";

/** About 2,000 tokens. */
const LARGE_BYTES = 8000;
/** With a small context window, a file is tidied well before the prompt has to leave out its middle. */
const LARGE_BYTES_PER_WINDOW_TOKEN = 0.25;
const GROWTH = 1.25;
/** The name under which the `cursors` table holds each file's last attempt. */
const ATTEMPTS = "memory-tidying";

/** The version of the file after the last attempt to tidy it. */
interface Attempt {
  number: number;
  size: number;
}

export function trackedMemoryFiles(config: Config): TrackedItem[] {
  return trackedFiles(config).filter(({ name }) => MEMORY_FILES.some((file) => basename(file) === name));
}

/** 0 if the version does not hold the file, as for a link. Such a file is never tidied, since that could not be undone. */
export function fileSizeOf(version: Version | undefined): number {
  return version?.tree[0]?.kind === "file" ? version.tree[0].size : 0;
}

/**
 * Call it when a turn has been answered. It queues a tidying of each file that is due. A
 * large file that the owner wrote is left alone until the bot next saves memory.
 */
export function tidyIfDue({ config, db }: Assistant, sink: WorkSink, { kind, origin }: Work): void {
  // Only the owner's files have versions.
  if (origin.audience !== "private") return;
  for (const { path, name } of trackedMemoryFiles(config)) {
    const latest = latestVersion(db, path);
    if (!latest || (kind !== "memory" && latest.origin !== BY_BOT)) continue;
    const { contextWindow } = knownModel(config, db, presetOf(config, db, origin.conversation));
    if (fileSizeOf(latest) < Math.min(LARGE_BYTES, contextWindow * LARGE_BYTES_PER_WINDOW_TOKEN)) continue;
    if (fileSizeOf(latest) < GROWTH * sizeAtLastAttempt(db, latest)) continue;
    db.eventually(() => {
      recordAttempt(db, latest);
      sink.submit({ kind: "memory", origin, text: "", tidies: name });
    });
  }
}

/** After an undo, this is the size of the restored file. Otherwise the undone tidying would be repeated at once. */
function sizeAtLastAttempt(db: Database, { path }: Version): number {
  const stored = findCursor(db, ATTEMPTS, basename(path));
  if (!stored) return 0;
  const attempt = JSON.parse(stored) as Attempt;
  const since = versionsOf(db, path).filter(({ number }) => number > attempt.number);
  const undo = since.find((version) => restoredBy(version) !== undefined);
  // If the owner has shortened the file, it counts from there.
  const later = since.filter(({ number }) => number > (undo?.number ?? 0));
  return Math.min(undo ? fileSizeOf(undo) : attempt.size, ...later.map(fileSizeOf));
}

export function recordAttempt(db: Database, version: Version): void {
  const attempt: Attempt = { number: version.number, size: fileSizeOf(version) };
  saveCursor(db, ATTEMPTS, basename(version.path), JSON.stringify(attempt));
}
