// For a platform that repeats a missed event only for a while: fetches what each chat wrote while the bot was away, and
// hands that and the chat's live messages to the listener, in order.
import { cursorsUnder, type Input, type Listener } from "../domain/channel.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { ignoreRefusal } from "./faults.ts";
import { retryUnlessExplained } from "./retry.ts";
import type { KnownThread, Threads } from "./threads.ts";

/** A chat's cursor is the time of the last message that was dealt with there. */
const CHAT_CURSOR = "after:";
/** A time up to which everything has been dealt with, in all chats. */
const SEEN_CURSOR = "seen";
/** The events of different chats can come a little out of order. */
const OUT_OF_ORDER_MS = 60_000;
/** How many messages are remembered, so that one which is both fetched and announced is read once. */
const REMEMBERED = 1000;

export interface ReadMessage {
  input: Input;
  /** What to remember of its thread, once it is stored and if its sender is let in. */
  thread?: KnownThread;
}

/** A person's message, or an edit of one. */
export interface FeedItem {
  /** The same however it arrives. */
  key: string;
  /** By the platform's clock, in milliseconds. */
  at: number;
  /** It may ask the platform for names and quoted text, but does without them if that fails. */
  read(): Promise<ReadMessage | undefined>;
}

/** Makes a request for the catch-up, with a few attempts. It gives undefined if the platform does not allow it. */
export type TryRequest = <T>(request: () => Promise<T>) => Promise<T | undefined>;

export interface FeedSource {
  /** When the channel was opened. At the very first start, this is how far back chats are read. */
  startedAt: number;
  threads: Threads;
  /** The chats that the bot is in, as far as the platform tells. */
  chats(tryRequest: TryRequest): Promise<string[]>;
  /** What a chat has had after `since`, in any order. */
  missed(chat: string, since: number, tryRequest: TryRequest, isFirstStart: boolean): Promise<FeedItem[]>;
}

export interface Feed {
  /** Resolves once the message is stored, and the platform may be told. */
  live(chat: string, item: FeedItem): Promise<void>;
  /** Call it once the connection is up, so that nothing falls between the two. */
  catchUp(): Promise<void>;
}

/** A failure aborts `stop`, and nothing is passed on after that. The next feed fetches it again, in its place. */
export function openFeed(listener: Listener, source: FeedSource, stop: AbortController, log: Logger): Feed {
  const stored = listener.cursors();
  const cursors = new Map(cursorsUnder(stored, CHAT_CURSOR).map(([chat, at]) => [chat, Number(at)]));
  const isFirstStart = !stored[SEEN_CURSOR];
  let seen = Math.min(Number(stored[SEEN_CURSOR] ?? source.startedAt), Date.now());
  let newest = 0;
  let isCaughtUp = false;
  const fetched = new Set<string>();
  const recent = new Set<string>();
  /** By chat, the end of the work that is under way there. */
  const lanes = new Map<string, Promise<void>>();

  const tryRequest: TryRequest = (request) => {
    stop.signal.throwIfAborted();
    return retryUnlessExplained(request, stop.signal).catch(ignoreRefusal);
  };

  async function deliver(chat: string, { key, at, read }: FeedItem): Promise<void> {
    if (recent.has(key)) return;
    const message = await read().catch((error: unknown) => {
      // It would be fetched again after each new connection, and so hold up its chat for good.
      log.error({ chat, cause: describeError(error) }, "A message could not be read");
    });
    stop.signal.throwIfAborted();
    if (message) listener.receive(message.input);
    if (message?.thread && listener.admits(message.input.sender)) source.threads.save(message.thread);
    recent.add(key);
    if (recent.size > REMEMBERED) recent.delete(recent.values().next().value ?? key);
    newest = Math.max(newest, at);
    if (at <= (cursors.get(chat) ?? 0)) return;
    cursors.set(chat, at);
    listener.saveCursor(CHAT_CURSOR + chat, String(at));
  }

  async function fetchMissed(chat: string): Promise<void> {
    if (isCaughtUp || fetched.has(chat)) return;
    fetched.add(chat);
    const since = Math.max(cursors.get(chat) ?? 0, seen);
    const items = await source.missed(chat, since, tryRequest, isFirstStart && !cursors.has(chat));
    for (const item of items.toSorted((a, b) => a.at - b.at)) await deliver(chat, item);
  }

  function saveProgress(): void {
    if (!isCaughtUp || lanes.size > 0 || newest - seen < 2 * OUT_OF_ORDER_MS) return;
    seen = newest - OUT_OF_ORDER_MS;
    listener.saveCursor(SEEN_CURSOR, String(seen));
  }

  /** A chat where someone writes is caught up at once, and does not wait for the others. */
  async function inOrder(chat: string, item?: FeedItem): Promise<void> {
    const work = (lanes.get(chat) ?? Promise.resolve()).then(async () => {
      stop.signal.throwIfAborted();
      await fetchMissed(chat);
      if (item) await deliver(chat, item);
    });
    lanes.set(chat, work);
    try {
      await work;
      if (lanes.get(chat) === work) lanes.delete(chat);
      saveProgress();
    } catch (error) {
      stop.abort(error);
      throw error;
    }
  }

  return {
    live: inOrder,
    async catchUp() {
      const lastUsedFirst = [...cursors].toSorted(([, a], [, b]) => b - a).map(([chat]) => chat);
      const direct = listener.people().flatMap(({ chat }) => chat ?? []);
      for (const chat of [...lastUsedFirst, ...direct]) await inOrder(chat);
      for (const chat of await source.chats(tryRequest)) await inOrder(chat);
      isCaughtUp = true;
      if (isFirstStart) listener.saveCursor(SEEN_CURSOR, String(seen));
      saveProgress();
    },
  };
}
