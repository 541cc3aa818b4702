import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { isWithin } from "../../config/paths.ts";
import { textOf } from "../../domain/messages.ts";
import { follow } from "../../sandbox/disk.ts";
import { atPath } from "../../sandbox/files.ts";
import type { Database } from "../../store/database.ts";
import { archiveOf } from "../../store/imports.ts";
import { lock, tryLock, type Release } from "../../store/lock.ts";
import { deleteSession, lanesOf, streamMessages } from "../../store/sessions.ts";
import { savedOutputsIn } from "../../tools/bind.ts";
import { removeFromHistory } from "../terminal-history.ts";

/**
 * Removes a conversation, its lanes, its files and what was imported of it, once no turn is running in any of them.
 * `onWait` is told of each lane that is busy.
 */
export async function deleteConversation(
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
      // A turn that was waited for may have started work in a new lane.
      const removed = db.transaction(() => (unlocked().length === 0 ? remove() : undefined));
      if (removed) return removed;
    }
  } finally {
    for (const release of held.values()) release();
  }
}

/** Its saved tool output, and its lines in the terminal's history. Only its messages tell which those are. */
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
    // It may have been pruned, or a command may have put a link on the way to it.
    if (isWithin(path, join(stateFolder, "audiences")) && follow(path, [])?.real === path) {
      atPath(path, (pinned) => rmSync(pinned, { recursive: true }));
    }
  }
}
