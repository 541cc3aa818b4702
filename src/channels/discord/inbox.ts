import { setTimeout as sleep } from "node:timers/promises";
import { type APIChannel, type APIMessage, Routes } from "discord.js";
import { ChannelError, type Input, type Listener } from "../channel.ts";
import type { Call } from "./rest.ts";

const PAGE = 100;
const ATTEMPTS = 5;
/** A cursor is the id of the last message that was stored from a chat, or empty once the chat is gone. */
const KEY = "after:";

export interface Source {
  call: Call;
  /** The message as an input, if it is one. A fetched message comes with its channel. */
  read(message: APIMessage, channel?: APIChannel): Input | undefined;
  /** Whether the bot answers it. Only chats that have had such a message are caught up on. */
  isForBot(input: Input): boolean;
}

export interface Inbox {
  live(message: APIMessage): void;
  /** A new session gets nothing from before its start, so from here on live messages wait for `catchUp`. */
  hold(): void;
  catchUp(): Promise<void>;
}

const byId = (a: string, b: string): number => Number(BigInt(a) - BigInt(b));

/** Hands each chat's messages to the listener in the order in which they were written. */
export function openInbox(listener: Listener, source: Source, signal: AbortSignal): Inbox {
  const stored = Object.entries(listener.cursors()).filter(([key, id]) => key.startsWith(KEY) && id);
  const cursors = new Map(stored.map(([key, id]) => [key.slice(KEY.length), id]));
  const held = new Map<string, APIMessage[]>();

  function move(chat: string, id: string): void {
    listener.saveCursor(KEY + chat, id);
    if (id) cursors.set(chat, id);
    else cursors.delete(chat);
  }

  function deliver(message: APIMessage, channel?: APIChannel): void {
    signal.throwIfAborted();
    const { id, channel_id: chat } = message;
    const input = source.read(message, channel);
    if (!input) return;
    // Should storing a chat's first message fail, this is where the next session finds it.
    if (!cursors.has(chat) && source.isForBot(input)) move(chat, String(BigInt(id) - 1n));
    listener.receive(input);
    if (byId(id, cursors.get(chat) ?? id) > 0) move(chat, id);
  }

  /** A failure here would cost a login, so it is worth a few attempts. */
  async function get<T>(route: `/${string}`, query?: URLSearchParams): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await source.call<T>("get", route, { query });
      } catch (error) {
        const isTemporary = error instanceof ChannelError && (error.fault === "limited" || error.fault === "transient");
        if (!isTemporary || attempt === ATTEMPTS) throw error;
        await sleep(error.retryAfterMs ?? 250 * 2 ** attempt, undefined, { signal });
      }
    }
  }

  /** Returns the id of the last message that it read. */
  async function fetchMissed(chat: string, after: string): Promise<string> {
    let channel: APIChannel | undefined;
    for (let full = true; full;) {
      signal.throwIfAborted();
      const query = new URLSearchParams({ after, limit: String(PAGE) });
      const answer = await get<APIMessage[] | undefined>(Routes.channelMessages(chat), query);
      const page = Array.isArray(answer) ? answer : [];
      for (const message of page.toSorted((a, b) => byId(a.id, b.id))) {
        channel ??= await get<APIChannel>(Routes.channel(chat));
        deliver(message, channel);
        after = message.id;
      }
      full = page.length === PAGE;
    }
    return after;
  }

  async function release(chat: string, cursor: string): Promise<void> {
    const last = await fetchMissed(chat, cursor).catch((error: unknown) => {
      if (!(error instanceof ChannelError) || error.fault !== "rejected") throw error;
      move(chat, "");
      return cursor;
    });
    for (const message of held.get(chat) ?? []) if (byId(message.id, last) > 0) deliver(message);
    held.delete(chat);
  }

  return {
    live(message) {
      const waiting = held.get(message.channel_id);
      if (waiting) waiting.push(message);
      else deliver(message);
    },
    hold() {
      if (held.size) throw new ChannelError("transient", "The connection to Discord was lost while catching up.");
      for (const chat of cursors.keys()) held.set(chat, []);
    },
    async catchUp() {
      const behind = [...cursors].filter(([chat]) => held.has(chat)).toSorted(([, a], [, b]) => byId(a, b));
      while (behind.length) {
        // A chat where someone is waiting goes first, and otherwise the one that was used last.
        const urgent = behind.findLastIndex(([chat]) => held.get(chat)?.length);
        const next = urgent >= 0 ? urgent : behind.length - 1;
        for (const [chat, cursor] of behind.splice(next, 1)) await release(chat, cursor);
      }
    },
  };
}
