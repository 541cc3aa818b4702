import type { Config } from "../config/config.ts";
import type { Database } from "../store/database.ts";
import { archiveOf } from "../store/imports.ts";
import { lock, tryLock, type Release } from "../store/lock.ts";
import { deleteSession, lanesOf } from "../store/sessions.ts";

/**
 * Removes a conversation, its lanes and what was imported of it, once no turn is running in any of them.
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
