// Deletes conversations for good: from the database, its snapshots, saved tool output and the terminal's history.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { isWithin } from "../../config/paths.ts";
import { textOf } from "../../domain/messages.ts";
import { ConflictError, UsageError } from "../../lib/errors.ts";
import { follow } from "../../sandbox/disk.ts";
import { atPath } from "../../sandbox/files.ts";
import type { Database } from "../../store/database.ts";
import { archiveOf } from "../../store/imports.ts";
import { lock, tryLock, type Release } from "../../store/lock.ts";
import { scrub, deleteSession, lanesOf, streamMessages } from "../../store/sessions.ts";
import { savedOutputsIn } from "../../tools/bind.ts";
import { deleteFromCopies } from "../backup/forget.ts";
import { removeFromHistory } from "../terminal/history.ts";
import { requireLanes } from "./sessions.ts";

export interface DeletionPlan {
  /** Each exists, and is named once. */
  conversations: string[];
}

/** Checks that each id names a whole conversation. Nothing is changed. */
export function planDeletion(db: Database, ids: string[]): DeletionPlan {
  for (const id of ids) {
    if (id.includes("#")) throw new UsageError(`${id} is a part of ${id.split("#")[0]}, and is deleted with it.`);
    requireLanes(db, id);
  }
  return { conversations: [...new Set(ids)] };
}

/** What happens during a deletion, as it happens. A later step can fail after earlier ones have taken effect. */
export type DeletionEvent =
  /** A turn is running in this lane, and the deletion waits for it to end. */
  | { kind: "waiting"; lane: string }
  /** `jobs` counts the conversation's scheduled jobs, which are kept. */
  | { kind: "deleted"; conversation: string; messages: number; jobs: number }
  /** A snapshot or another kept copy could not be rewritten without the conversations, so it was deleted whole. */
  | { kind: "copyDeleted"; file: string };

/** Deletes the conversations from the database and from nanobot's own copies of it, and leaves no trace in the files. */
export async function applyDeletion(
  config: Config,
  db: Database,
  { conversations }: DeletionPlan,
  onEvent: (event: DeletionEvent) => void,
): Promise<void> {
  for (const conversation of conversations) {
    const counts = await deleteConversation(config, db, conversation, (lane) => onEvent({ kind: "waiting", lane }));
    onEvent({ kind: "deleted", conversation, ...counts });
  }
  for (const file of await deleteFromCopies(config.paths.state, conversations)) onEvent({ kind: "copyDeleted", file });
  if (!scrub(db)) {
    const log = `${config.paths.database}-wal`;
    throw new ConflictError(
      `Traces remain in ${log}, which another program is reading. They go when nanobot and it have stopped.`,
    );
  }
}

/**
 * Removes a conversation, its lanes, its files and what was imported of it, once no turn is running in any of them.
 * `onWait` is told of each lane that is busy.
 */
async function deleteConversation(
  { paths }: Config,
  db: Database,
  id: string,
  onWait: (lane: string) => void,
): Promise<{ messages: number; jobs: number }> {
  const held = new Map<string, Release>();
  const unlocked = (): string[] => [...new Set([id, ...lanesOf(db, id)])].filter((lane) => !held.has(lane));
  const remove = (): { messages: number; jobs: number } => {
    deleteFilesOf(paths.state, db, id);
    const { messages, jobs } = deleteSession(db, id);
    return { messages: messages + deleteSession(db, archiveOf(id)).messages, jobs };
  };
  try {
    for (;;) {
      for (const lane of unlocked()) {
        const release = tryLock(paths.state, lane);
        if (!release) onWait(lane);
        held.set(lane, release ?? (await lock(paths.state, lane, new AbortController().signal)));
      }
      // A turn that we waited for may have started work in a new lane. If so, go round again and lock that too.
      const removed = db.transaction(() => (unlocked().length === 0 ? remove() : undefined));
      if (removed) return removed;
    }
  } finally {
    for (const release of held.values()) release();
  }
}

/**
 * Deletes a conversation's saved tool output and its lines in the terminal's history. Call it before the messages are
 * deleted, because only they tell which files and lines those are.
 */
function deleteFilesOf(stateFolder: string, db: Database, id: string): void {
  const said = new Set<string>();
  for (const lane of lanesOf(db, id)) {
    for (const { message } of streamMessages(db, lane)) {
      if (message.role === "tool") savedOutputsIn(textOf(message)).forEach(deleteSavedOutput);
      if (message.role !== "user") continue;
      for (const block of message.content) if (block.type === "text") said.add(block.text.trim());
    }
  }
  removeFromHistory(stateFolder, id, said);

  function deleteSavedOutput(path: string): void {
    // The file may be gone already, or a command may have put a link in its path, which must not be followed.
    if (isWithin(path, join(stateFolder, "audiences")) && follow(path, [])?.real === path) {
      atPath(path, (pinned) => rmSync(pinned, { recursive: true }));
    }
  }
}
