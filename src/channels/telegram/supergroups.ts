// A group gets a new id when Telegram makes it a supergroup, and the old id then takes no messages.
import type { Listener } from "../../domain/channel.ts";

const CURSOR = "supergroup:";

export interface Supergroups {
  /** Loads the upgrades that are on record, and has later ones reported to this listener. */
  attach(listener: Listener): void;
  record(group: number, supergroup: number): void;
  /** Where a message for this chat has to go now. */
  currentId(chat: number): number;
}

export function trackSupergroups(): Supergroups {
  const upgrades = new Map<number, number>();
  let attached: Listener | undefined;
  return {
    attach(listener) {
      attached = listener;
      for (const [key, supergroup] of Object.entries(listener.cursors())) {
        if (key.startsWith(CURSOR)) upgrades.set(Number(key.slice(CURSOR.length)), Number(supergroup));
      }
    },
    record(group, supergroup) {
      if (upgrades.has(group)) return;
      attached?.moved(String(group), String(supergroup));
      attached?.saveCursor(CURSOR + group, String(supergroup));
      upgrades.set(group, supergroup);
    },
    currentId: (chat) => upgrades.get(chat) ?? chat,
  };
}
