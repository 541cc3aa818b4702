// Remembers the threads in which the bot has been spoken to, for a platform whose history of a chat leaves out replies.
import { cursorsUnder, type Listener } from "../domain/channel.ts";

const CURSOR = "thread:";
const MAX_KEPT = 500;
/** Each thread costs a request at every catch-up. */
const MAX_FETCHED = 20;

export interface KnownThread {
  chat: string;
  id: string;
  /** The time of the last message there that was for the bot. */
  at: number;
  /** The bot began it, or it began with a message for the bot. Replies there need no mention. */
  isOwn: boolean;
}

export interface Threads {
  find(chat: string, id: string): KnownThread | undefined;
  save(thread: KnownThread): void;
  /** The ids of the chat's threads that were used last. */
  latestIn(chat: string): string[];
}

export function openThreads(listener: Listener): Threads {
  const known = new Map(
    cursorsUnder(listener.cursors(), CURSOR).map(([name, json]) => [CURSOR + name, JSON.parse(json) as KnownThread]),
  );
  const keyOf = (chat: string, id: string): string => `${CURSOR}${chat}:${id}`;
  const latestFirst = (): KnownThread[] => [...known.values()].toSorted((a, b) => b.at - a.at);

  return {
    find: (chat, id) => known.get(keyOf(chat, id)),
    save(thread) {
      const key = keyOf(thread.chat, thread.id);
      known.set(key, thread);
      listener.saveCursor(key, JSON.stringify(thread));
      for (const { chat, id } of latestFirst().slice(MAX_KEPT)) {
        known.delete(keyOf(chat, id));
        listener.saveCursor(keyOf(chat, id), "");
      }
    },
    latestIn: (chat) =>
      latestFirst()
        .filter((thread) => thread.chat === chat)
        .slice(0, MAX_FETCHED)
        .map(({ id }) => id),
  };
}
